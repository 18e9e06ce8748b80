#pragma once

#include <optional>
#include <string_view>

#include "isa/io/file.hpp"
#include "isa/io/json.hpp"
#include "sim/cli/options.hpp"

namespace tpusim {

/// The --json flag.
Option json_option();

/// Where a command's report goes. Make it before the work, so that a bad path is refused early.
class ReportOutput {
public:
    explicit ReportOutput(const Arguments& arguments);

    /// Prints `text`, unless standard output is to hold the JSON.
    void emit(std::string_view text, const Json& json);

private:
    std::optional<OutputFile> json_file_;
};

}  // namespace tpusim
