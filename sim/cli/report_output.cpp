#include "sim/cli/report_output.hpp"

#include <algorithm>
#include <array>

#include "isa/base/error.hpp"
#include "sim/html/command.hpp"

namespace tpusim {
namespace {

constexpr std::array kReportFlags = {"json",       "html",       "trace",       "vcd",
                                     "flit-trace", "dram-trace", "mapped-trace"};

}  // namespace

Option json_option() { return {"json", "PATH", "write the report as JSON; - is standard output"}; }

Option html_option() { return {"html", "PATH", "write the report as one page with charts"}; }

ReportOutput::ReportOutput(const Arguments& arguments, html::Page page)
    : arguments_(arguments),
      page_(page),
      prints_text_(std::ranges::none_of(
          kReportFlags, [&](const char* flag) { return arguments.text(flag) == "-"; })) {
    if (const auto path = arguments.text("json")) json_file_.emplace(*path);
    if (const auto path = arguments.text("html")) html_file_.emplace(*path);
}

void ReportOutput::emit(std::string_view text, const Json& json, const Json& page_extras) {
    if (json_file_) {
        json_file_->write(json.pretty());
        json_file_->commit();
    }
    emit_page(json, page_extras);
    if (prints_text_) write_file("-", text);
}

void ReportOutput::emit_page(const Json& json, const Json& page_extras) {
    if (!html_file_) return;
    html_file_->write(html::page_text(page_, json, html::with_command(page_extras, arguments_)));
    html_file_->commit();
}

}  // namespace tpusim
