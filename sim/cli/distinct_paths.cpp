#include "sim/cli/distinct_paths.hpp"

#include <filesystem>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {

std::map<std::string, std::string> named_paths(const Arguments& arguments,
                                               const std::string& flag) {
    std::map<std::string, std::string> paths;
    for (const std::string& given : arguments.all(flag)) {
        const std::size_t equals = given.find('=');
        if (equals == 0 || equals == std::string::npos || equals + 1 == given.size()) {
            refuse("--{} {}: expected NAME=FILE", flag, excerpt(given));
        }
        if (!paths.emplace(lowercase(given.substr(0, equals)), given.substr(equals + 1)).second) {
            refuse("--{} {} is given twice; keep one", flag, excerpt(given.substr(0, equals)));
        }
    }
    return paths;
}

void require_distinct_paths(const Arguments& arguments) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const auto resolved = [&](const std::string& path) {
        return path == "-" ? fs::path(path)
                           : fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    };
    std::map<fs::path, std::string> taken;
    for (const std::vector<std::string>& inputs :
         {arguments.positional, arguments.all("config"), arguments.all("second-config"),
          arguments.all("measurements")}) {
        for (const std::string& input : inputs) {
            if (fs::is_regular_file(input, ignored)) taken.emplace(resolved(input), "an input");
        }
    }
    for (const std::string flag : {"input", "replace"}) {
        for (const auto& [name, path] : named_paths(arguments, flag))
            taken.emplace(resolved(path), "an input");
    }
    const auto take = [&](const std::string& flag, const std::string& path) {
        if (resolved(path).empty() || fs::is_character_file(path, ignored)) return;
        const auto [other, fresh] = taken.emplace(resolved(path), "where --" + flag + " writes");
        if (!fresh) refuse("--{} {}: that is {}; choose another path", flag, path, other->second);
    };
    for (const auto& [name, path] : named_paths(arguments, "save")) take("save", path);
    for (const std::string flag : {"output", "table", "json", "html", "trace", "vcd", "flit-trace",
                                   "dram-trace", "mapped-trace"}) {
        if (const auto path = arguments.text(flag)) take(flag, *path);
    }
}

}  // namespace tpusim
