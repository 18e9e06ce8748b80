#include "sim/cli/report_output.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "isa/base/error.hpp"

namespace tpusim {
namespace {

constexpr std::array kReportFlags = {"json", "html", "trace", "vcd", "flit-trace"};

/// No report may replace an input or another report.
void require_distinct_reports(const Arguments& arguments) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const auto resolved = [&](const std::string& path) {
        return path == "-" ? fs::path(path)
                           : fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    };
    std::vector<std::string> inputs = arguments.all("config");
    inputs.insert(inputs.end(), arguments.positional.begin(), arguments.positional.end());
    std::map<fs::path, std::string> taken;
    for (const std::string& input : inputs) {
        if (fs::is_regular_file(input, ignored)) taken.emplace(resolved(input), "an input");
    }
    for (const std::string flag : kReportFlags) {
        const auto path = arguments.text(flag);
        if (!path || resolved(*path).empty() || fs::is_character_file(*path, ignored)) continue;
        const auto [other, fresh] = taken.emplace(resolved(*path), "where --" + flag + " writes");
        if (!fresh) refuse("--{} {}: that is {}; choose another path", flag, *path, other->second);
    }
}

}  // namespace

Option json_option() { return {"json", "PATH", "write the report as JSON; - is standard output"}; }

Option html_option() { return {"html", "PATH", "write the report as one page with charts"}; }

ReportOutput::ReportOutput(const Arguments& arguments, html::Page page)
    : page_(page), prints_text_(std::ranges::none_of(kReportFlags, [&](const char* flag) {
          return arguments.text(flag) == "-";
      })) {
    require_distinct_reports(arguments);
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
    html_file_->write(html::page_text(page_, json, page_extras));
    html_file_->commit();
}

}  // namespace tpusim
