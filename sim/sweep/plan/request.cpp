#include "sim/sweep/plan/request.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "isa/io/yaml.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/compile/flags.hpp"
#include "sim/sweep/table/table.hpp"
#include "workloads/graph/kernel.hpp"

namespace tpusim::sweep {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored) && !fs::is_directory(path, ignored);
}

bool is_sweep_file(const std::string& name) {
    if (find_kernel(name) != nullptr || !is_file(name)) return false;
    const std::string text = read_text(name);
    const std::vector<std::string_view> lines = split(text, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        const std::size_t colon = line.find(':');
        if (colon == std::string_view::npos || line.starts_with(' ')) return false;
        const std::string key = lowercase(trim(line.substr(0, colon)));
        return key == "vary" || key == kConfigKey || key == kProgramKey;
    });
}

Count simulated_count(const std::string& text) {
    if (lowercase(trim(text)) == "all") return kMostPoints;
    const std::optional<Count> count = parse_integer(trim(text));
    if (!count || *count < 0) refuse("'{}' is neither a number of points nor 'all'", excerpt(text));
    return std::min(*count, kMostPoints);
}

/// A list inside a value is the rows of a layout, or a set of formats.
std::string value_text(const Yaml& value, const std::string& key) {
    if (value.kind != Yaml::Kind::list) return value.scalar(key);
    std::vector<std::string> parts;
    parts.reserve(value.items.size());
    for (const Yaml& item : value.items) parts.push_back(item.scalar(key));
    return join(parts, lowercase(key) == "mesh.layout" ? " / " : " ");
}

/// Visits the values of nested maps, with their keys joined by points.
template <typename Visit>
void for_each_key(const Yaml& map, const std::string& prefix, const Visit& visit) {
    if (map.kind != Yaml::Kind::map && map.kind != Yaml::Kind::null) {
        refuse("{}: expected keys with values, one a line", map.place);
    }
    for (std::size_t i = 0; i < map.keys.size(); ++i) {
        if (map.items[i].kind == Yaml::Kind::map) {
            for_each_key(map.items[i], prefix + map.keys[i] + ".", visit);
        } else {
            visit(prefix + map.keys[i], map.items[i]);
        }
    }
}

/// Adds what one source says, a file or the flags, over what the plan holds.
class PlanEditor {
public:
    /// Relative paths start at `folder`.
    PlanEditor(Plan& plan, fs::path folder) : plan_(plan), folder_(std::move(folder)) {}

    void read_file(const Yaml& file) {
        file.allow_only({"version", "config", "program", "set", "dims", "options", "compile",
                         "vary", "simulate", "simulate_seconds", "rank_by", "compile_once",
                         "max_cycles"});
        if (const Yaml* version = file.find("version");
            version != nullptr && version->integer("version") != kSweepFormatVersion) {
            refuse("{}: this tpusim reads sweep files of version {}", version->place,
                   kSweepFormatVersion);
        }
        const auto fix_value = [&](const std::string& key, const Yaml& value) {
            const std::string text = value_text(value, key);
            refusing_at([&] { return value.place; }, [&] { fix(key, text); });
        };
        for (const char* key : {kConfigKey, kProgramKey}) {
            if (const Yaml* value = file.find(key)) {
                if (value->kind == Yaml::Kind::list) {
                    refuse("{}: to try several, move {} under vary", value->place, key);
                }
                fix_value(key, *value);
            }
        }
        const std::map<std::string, std::string_view> sections = {{"set", ""},
                                                                  {"dims", kDimPrefix},
                                                                  {"options", kOptionPrefix},
                                                                  {"compile", kCompilePrefix}};
        for (const auto& [name, prefix] : sections) {
            if (const Yaml* map = file.find(name)) {
                for_each_key(*map, std::string(prefix), fix_value);
            }
        }
        if (const Yaml* map = file.find("vary")) {
            for_each_key(*map, "", [&](const auto& name, const Yaml& list) { vary(name, list); });
        }
        read_choices(file);
    }

    void read_flags(const Arguments& arguments) {
        if (const auto config = arguments.text("config")) fix(kConfigKey, *config);
        const auto fix_pair = [&](std::string_view prefix) {
            return [this, prefix](std::string_view key, std::string_view value) {
                fix(fmt::format("{}{}", prefix, trim(key)), std::string(trim(value)));
            };
        };
        for_each_pair(arguments, "set", '\0', fix_pair(""));
        for_each_pair(arguments, "dim", ',', fix_pair(kDimPrefix));
        for_each_pair(arguments, "option", ',', fix_pair(kOptionPrefix));
        for (const std::string& flag : compile_keys()) {
            if (!arguments.has(flag)) continue;
            fix_pair(kCompilePrefix)(flag,
                                     flag == "ignore-fit" ? "yes" : join(arguments.all(flag), ","));
        }
        for_each_pair(arguments, "vary", '\0', [&](std::string_view name, std::string_view list) {
            vary(parse_axis(name, list));
        });
        plan_.compile_once = plan_.compile_once || arguments.has("compile-once");
        if (const auto limit = arguments.integer("max-cycles", 1, kLongestRun)) {
            plan_.cycle_limit = Cycles(*limit);
        }
    }

    /// Takes the key off any axis of an earlier source.
    void fix(const std::string& written, const std::string& value) {
        const std::string key = canonical_key(written);
        if (trim(value).empty()) refuse("{} has no value; give one", excerpt(key));
        if (!fixed_.insert(key).second) refuse("{} is given twice; keep one", excerpt(key));
        for (Axis& axis : plan_.axes) std::erase(axis.keys, key);
        plan_.fixed[key] = value;
        locate(key, value);
    }

private:
    static constexpr Count kLongestRun = std::numeric_limits<Count>::max() / 2;

    template <typename Visit>
    static void for_each_pair(const Arguments& arguments, const std::string& flag, char separator,
                              const Visit& visit) {
        for (const std::string& list : arguments.all(flag)) {
            for (const std::string_view pair : split(list, separator)) {
                const std::size_t equals = pair.find('=');
                if (equals == std::string_view::npos) {
                    refuse("--{} {}: expected NAME=VALUE", flag, excerpt(list));
                }
                refusing_at([&] { return "--" + flag; },
                            [&] { visit(pair.substr(0, equals), pair.substr(equals + 1)); });
            }
        }
    }

    void vary(const std::string& name, const Yaml& list) {
        std::vector<std::string> items;
        items.reserve(list.items.size());
        for (const Yaml& item : list.items) items.push_back(value_text(item, name));
        const bool listed = list.kind == Yaml::Kind::list;
        refusing_at([&] { return list.place; },
                    [&] { vary(listed ? make_axis(name, items) : parse_axis(name, list.text)); });
    }

    void vary(Axis axis) {
        for (const std::string& key : axis.keys) {
            if (!varied_.insert(key).second) refuse("{} is varied twice; keep one", excerpt(key));
            for (Axis& earlier : plan_.axes) std::erase(earlier.keys, key);
            for (const std::string& value : axis.values) locate(key, value);
        }
        plan_.axes.push_back(std::move(axis));
    }

    void read_choices(const Yaml& file) {
        if (const Yaml* count = file.find("simulate")) {
            const std::string& text = count->scalar("simulate");
            plan_.simulate = refusing_at([&] { return count->place + ": simulate"; },
                                         [&] { return simulated_count(text); });
            plan_.simulate_seconds.reset();
        }
        if (const Yaml* seconds = file.find("simulate_seconds")) {
            const Count limit = seconds->integer("simulate_seconds");
            if (limit < 0 || real(limit) > kMostSimulateSeconds) {
                refuse("{}: simulate_seconds must be from 0 to {}", seconds->place,
                       kMostSimulateSeconds);
            }
            plan_.simulate_seconds = real(limit);
        }
        if (const Yaml* figure = file.find("rank_by")) {
            const std::string& text = figure->scalar("rank_by");
            plan_.rank_by = refusing_at([&] { return figure->place + ": rank_by"; },
                                        [&] { return canonical_figure(text); });
        }
        if (const Yaml* once = file.find("compile_once")) {
            plan_.compile_once = once->boolean("compile_once");
        }
        if (const Yaml* limit = file.find("max_cycles")) {
            plan_.cycle_limit = Cycles(std::min(limit->integer("max_cycles"), kLongestRun));
            if (plan_.cycle_limit < 1_cy) refuse("{}: max_cycles must be 1 or more", limit->place);
        }
    }

    void locate(const std::string& key, const std::string& name) {
        const fs::path path = (folder_ / name).lexically_normal();
        if (key == kConfigKey) {
            plan_.configs[name].location = is_file(path) ? path.string() : name;
        } else if (key == kProgramKey) {
            const bool kernel = find_kernel(name) != nullptr;
            if (!kernel && !is_file(path)) {
                refuse("{}: no such kernel or file; {}", excerpt(name),
                       suggest(name, kernel_names()));
            }
            plan_.programs[name].location = kernel ? name : path.string();
        }
    }

    Plan& plan_;
    fs::path folder_;
    std::set<std::string> fixed_;
    std::set<std::string> varied_;
};

/// Drops what a later source overrode, and refuses a plan that lacks a part.
void finish_plan(Plan& plan) {
    std::erase_if(plan.axes, [](const Axis& axis) { return axis.keys.empty(); });
    const auto keep_used = [&](const char* key, std::map<std::string, Input>& inputs) {
        std::vector<std::string> used = plan.values_of(key);
        if (plan.fixed.contains(key)) used.push_back(plan.fixed.at(key));
        std::erase_if(inputs, [&](const auto& input) {
            return std::count(used.begin(), used.end(), input.first) == 0;
        });
    };
    keep_used(kConfigKey, plan.configs);
    keep_used(kProgramKey, plan.programs);
    if (plan.programs.empty()) refuse("PROGRAM is missing; name a program, a kernel or a file");
    if (plan.configs.empty()) {
        refuse("--config is missing; name a YAML file or one of {}",
               join(Config::bundled_names(), ", "));
    }
    if (plan.axes.empty()) refuse("nothing varies; add --vary KEY=VALUES, as in dim.m=64,128");
    static_cast<void>(plan.point_count());
    plan.take_fingerprints();
}

}  // namespace

std::vector<Option> point_flags() {
    std::vector<Option> flags = {
        {"vary", "KEY=VALUES",
         "an axis: a config key, dim.NAME, option.NAME, compile.FLAG, config or program, and a "
         "list or a range (1,2,4  1..8  8..64:8cycles  1..64:x2MiB); repeatable",
         true}};
    const std::vector<std::string> keys = compile_keys();
    for (const Option& flag : compile_flags()) {
        if (flag.repeatable || std::count(keys.begin(), keys.end(), flag.name) > 0) {
            flags.push_back(flag);
        }
    }
    flags.push_back({"compile-once", "", "compile for the unvaried machine, not for each point's"});
    flags.push_back({"max-cycles", "N", "fail a simulation that passes this many cycles"});
    return with_machine_options(flags);
}

std::vector<Option> selection_flags() {
    return {{"simulate", "N|all",
             "simulate the N points that are predicted best (default: 3, for up to 10 seconds)"},
            {"simulate-seconds", "S", "drop the simulations that have not ended after so long"},
            {"rank-by", "FIGURE",
             "best is least of this: time_ns (default), cycles, energy_pj, total_energy_pj, "
             "power_w, area_mm2, ttft_ns, tpot_ns, joules_per_token or a counter; or most of "
             "tokens_per_s"}};
}

Plan plan_from(const Arguments& arguments) {
    Plan plan;
    PlanEditor flags(plan, fs::current_path());
    if (!arguments.positional.empty()) {
        const std::string& name = arguments.only("PROGRAM or sweep file");
        if (is_sweep_file(name)) {
            PlanEditor(plan, fs::absolute(name).parent_path()).read_file(Yaml::load(name));
        } else {
            flags.fix(kProgramKey, name);
        }
    }
    flags.read_flags(arguments);
    apply_selection(arguments, plan);
    finish_plan(plan);
    return plan;
}

void apply_selection(const Arguments& arguments, Plan& plan) {
    if (const auto count = arguments.text("simulate")) {
        plan.simulate =
            refusing_at([] { return "--simulate"; }, [&] { return simulated_count(*count); });
        plan.simulate_seconds.reset();
    }
    if (const auto seconds = arguments.real("simulate-seconds", 0, kMostSimulateSeconds)) {
        plan.simulate_seconds = seconds;
    }
    if (const auto figure = arguments.text("rank-by")) {
        plan.rank_by =
            refusing_at([] { return "--rank-by"; }, [&] { return canonical_figure(*figure); });
    }
}

}  // namespace tpusim::sweep
