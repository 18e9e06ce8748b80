#include "sim/cli/report_output.hpp"

namespace tpusim {

Option json_option() { return {"json", "PATH", "write the report as JSON; - is standard output"}; }

ReportOutput::ReportOutput(const Arguments& arguments) {
    if (const auto path = arguments.text("json")) json_file_.emplace(*path);
}

void ReportOutput::emit(std::string_view text, const Json& json) {
    if (json_file_) {
        json_file_->write(json.pretty());
        json_file_->commit();
    }
    if (!json_file_ || !json_file_->is_standard_output()) write_file("-", text);
}

}  // namespace tpusim
