#pragma once

#include <optional>
#include <string_view>

#include "isa/io/file.hpp"
#include "isa/io/json.hpp"
#include "sim/cli/options.hpp"
#include "sim/html/page.hpp"

namespace tpusim {

/// The --json flag.
Option json_option();
/// The --html flag.
Option html_option();

/// Where a command's report goes. Make it before the work, so that a bad path is refused early.
class ReportOutput {
public:
    /// `page` is what --html draws, for a command that has that flag.
    explicit ReportOutput(const Arguments& arguments, html::Page page = html::Page::run);

    [[nodiscard]] bool needs_json() const { return json_file_ || html_file_; }
    /// Writes the files, and prints `text` unless standard output is to hold one of them.
    void emit(std::string_view text, const Json& json, const Json& page_extras = {});
    /// Writes the page alone.
    void emit_page(const Json& json, const Json& page_extras);

private:
    Arguments arguments_;
    html::Page page_;
    bool prints_text_;
    std::optional<OutputFile> json_file_;
    std::optional<OutputFile> html_file_;
};

}  // namespace tpusim
