#include "sim/html/command.hpp"

#include <algorithm>
#include <array>

namespace tpusim::html {
namespace {

/// Those that name an output, and those that mean nothing without one.
bool is_about_files(std::string_view flag) {
    constexpr std::array<std::string_view, 10> kFlags = {
        "json", "html",    "vcd",   "output",      "table",
        "save", "restart", "slurm", "slurm-tasks", "sbatch"};
    return std::ranges::count(kFlags, flag) > 0 || flag.starts_with("trace") ||
           flag.ends_with("-trace");
}

}  // namespace

Json with_command(Json extras, const Arguments& arguments) {
    Json flags = Json::array();
    for (const auto& [flag, values] : arguments.flags) {
        if (is_about_files(flag)) continue;
        for (const std::string& value : values) flags.push(Json::array().push(flag).push(value));
    }
    Json positional = Json::array();
    for (const std::string& word : arguments.positional) positional.push(word);
    if (extras.is_null()) extras = Json::object();
    extras.set("command", Json::object()
                              .set("name", arguments.command)
                              .set("flags", std::move(flags))
                              .set("positional", std::move(positional)));
    return extras;
}

}  // namespace tpusim::html
