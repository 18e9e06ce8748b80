#include "sim/sweep/plan/request.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "isa/io/yaml.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/compile/flags.hpp"
#include "sim/sweep/formula/formula.hpp"
#include "sim/sweep/plan/scoring_request.hpp"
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
        return key == "vary" || key == "workloads" || key == kConfigKey || key == kProgramKey;
    });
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

/// Visits the dims, the options and the compiler's choices of a file, or of one of its workloads.
template <typename Visit>
void for_each_compiler_key(const Yaml& holder, const Visit& visit) {
    const std::pair<const char*, std::string_view> sections[] = {
        {"compile", kCompilePrefix}, {"dims", kDimPrefix}, {"options", kOptionPrefix}};
    for (const auto& [name, prefix] : sections) {
        if (const Yaml* map = holder.find(name)) for_each_key(*map, std::string(prefix), visit);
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
                         "max_cycles", "workloads", "together", "derived", "constraints",
                         "advice"});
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
        if (const Yaml* map = file.find("set")) for_each_key(*map, "", fix_value);
        for_each_compiler_key(file, fix_value);
        if (const Yaml* map = file.find("vary")) {
            for_each_key(*map, "", [&](const auto& name, const Yaml& list) { vary(name, list); });
        }
        if (const Yaml* map = file.find("workloads")) read_workloads(*map);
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
            const std::string items = join(arguments.all(flag), std::string(1, kItemSeparator));
            fix_pair(kCompilePrefix)(flag, flag == "ignore-fit" ? "yes" : items);
        }
        for_each_pair(arguments, "vary", '\0', [&](std::string_view name, std::string_view list) {
            vary(parse_axis(name, list));
        });
        if (arguments.has("workload")) drop_workloads();
        for (const std::string& text : arguments.all("workload")) {
            refusing_at([&] { return "--workload " + excerpt(text); },
                        [&] { read_workload(text); });
        }
        plan_.advises = plan_.advises || arguments.has("advice");
        plan_.compile_once = plan_.compile_once || arguments.has("compile-once");
        if (const auto limit = arguments.integer("max-cycles", 1, kLongestRun)) {
            plan_.cycle_limit = Cycles(*limit);
        }
    }

    /// Takes the key off any axis or workload of an earlier source.
    void fix(const std::string& written, const std::string& value) {
        const std::string key = canonical_key(written);
        if (trim(value).empty()) refuse("{} has no value; give one", excerpt(key));
        if (!fixed_.insert(key).second) refuse("{} is given twice; keep one", excerpt(key));
        take_over(key);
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
            take_over(key);
            for (const std::string& value : axis.values) locate(key, value);
        }
        plan_.axes.push_back(std::move(axis));
    }

    void take_over(const std::string& key) {
        if (key == kWorkloadKey) refuse("name each workload with --workload, or under workloads");
        for (Axis& axis : plan_.axes) std::erase(axis.keys, key);
        for (auto& entry : plan_.workloads) entry.second.keys.erase(key);
    }

    void drop_workloads() {
        plan_.workloads.clear();
        for (Axis& axis : plan_.axes) std::erase(axis.keys, kWorkloadKey);
    }

    /// Their axis comes first, so that neighbouring points share a workload that is read once.
    NamedWorkload& add_workload(std::string_view written) {
        const std::string name = lowercase(trim(written));
        if (!is_formula_name(name))
            refuse("'{}' cannot name a workload; use letters, digits and _", excerpt(name));
        if (plan_.workloads.contains(name)) refuse("{} is given twice; keep one", name);
        if (plan_.workloads.empty()) plan_.axes.insert(plan_.axes.begin(), Axis{{kWorkloadKey}});
        plan_.axes.front().values.push_back(name);
        return plan_.workloads[name];
    }

    void give(NamedWorkload& workload, const std::string& written, const std::string& value) {
        constexpr double kLargestWeight = 1e12;
        if (lowercase(trim(written)) == "weight") {
            workload.weight = parse_real(trim(value)).value_or(0);
            if (workload.weight > 0 && workload.weight <= kLargestWeight) return;
            refuse("weight: '{}' is no number over 0 and up to 1e12", excerpt(value));
        }
        const std::string key = canonical_key(written);
        if (key != kProgramKey && !is_compiler_key(key))
            refuse("{}: the workloads share one machine; set it for the whole sweep", key);
        if (varied_.contains(key)) refuse("{} is varied too; keep one", excerpt(key));
        if (trim(value).empty()) refuse("{} has no value; give one", excerpt(key));
        if (!workload.keys.emplace(key, value).second)
            refuse("{} is given twice; keep one", excerpt(key));
        locate(key, value);
    }

    void read_workloads(const Yaml& map) {
        if (map.kind != Yaml::Kind::map) {
            refuse("{}: workloads: give each a name, as in decode: {{program: config.json}}",
                   map.place);
        }
        for (std::size_t i = 0; i < map.keys.size(); ++i) {
            const Yaml& entry = map.items[i];
            NamedWorkload* workload = refusing_at([&] { return entry.place; },
                                                  [&] { return &add_workload(map.keys[i]); });
            const auto give_value = [&](const std::string& key, const Yaml& value) {
                const std::string text = value_text(value, key);
                refusing_at([&] { return value.place; }, [&] { give(*workload, key, text); });
            };
            if (entry.kind != Yaml::Kind::map) {
                give_value(kProgramKey, entry);
                continue;
            }
            entry.allow_only({"program", "dims", "options", "compile", "weight"});
            for (const char* key : {kProgramKey, "weight"}) {
                if (const Yaml* value = entry.find(key)) give_value(key, *value);
            }
            for_each_compiler_key(entry, give_value);
        }
    }

    /// "NAME=PROGRAM,KEY=VALUE,...".
    void read_workload(std::string_view text) {
        NamedWorkload* workload = nullptr;
        for (const std::string_view pair : split(text, ',')) {
            const std::size_t equals = pair.find('=');
            if (equals == std::string_view::npos)
                refuse("expected NAME=PROGRAM,KEY=VALUE..., as in wide=gemm,dim.n=8192,weight=2");
            const std::string key(workload == nullptr ? kProgramKey : pair.substr(0, equals));
            if (workload == nullptr) workload = &add_workload(pair.substr(0, equals));
            give(*workload, key, std::string(trim(pair.substr(equals + 1))));
        }
    }

    void read_choices(const Yaml& file) {
        read_selection(file, plan_);
        if (const Yaml* advice = file.find("advice")) plan_.advises = advice->boolean("advice");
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
        } else if (key == kReplaceKey) {
            for (const auto& [calls, file] : replacements_in(name))
                plan_.kernels[file].location = (folder_ / file).lexically_normal().string();
        }
    }

    Plan& plan_;
    fs::path folder_;
    std::set<std::string> fixed_;
    std::set<std::string> varied_;
};

void keep_used_kernels(Plan& plan) {
    std::map<std::string, Input> used;
    std::vector<std::string> values = plan.values_of(kReplaceKey);
    if (plan.fixed.contains(kReplaceKey)) values.push_back(plan.fixed.at(kReplaceKey));
    for (const std::string& value : values) {
        for (const auto& [calls, file] : replacements_in(value)) used[file] = plan.kernels.at(file);
    }
    plan.kernels = std::move(used);
}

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
    keep_used_kernels(plan);
    if (plan.programs.empty()) refuse("PROGRAM is missing; name a program, a kernel or a file");
    const bool shares_program =
        plan.fixed.contains(kProgramKey) || std::ranges::any_of(plan.axes, [](const Axis& axis) {
            return std::ranges::count(axis.keys, kProgramKey) > 0;
        });
    for (const auto& [name, workload] : plan.workloads) {
        if (!workload.keys.contains(kProgramKey) && !shares_program)
            refuse("workload {} has no program; give it one", name);
    }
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
    flags.push_back({"workload", "NAME=PROGRAM[,KEY=VALUE]...",
                     "one of several that each machine is scored on, with its own dim.NAME, "
                     "option.NAME, compile.FLAG and weight; repeatable",
                     true});
    flags.push_back({"advice", "", "also predict which change would help each point most"});
    flags.push_back({"compile-once", "", "compile for the unvaried machine, not for each point's"});
    flags.push_back({"max-cycles", "N", "fail a simulation that passes this many cycles"});
    return with_machine_options(flags);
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

}  // namespace tpusim::sweep
