#include "analytic/mapping/read.hpp"

#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

/// The `variables` sections, and `spec`, through which Timeloop's files reach the problem.
Scope variables_of(const Sections& sections) {
    using expression::Value;
    Scope scope;
    Attributes all;
    for (const Yaml& section : sections.variables) {
        const Attributes own(section, scope);
        own.define_in(scope);
        all.inherit(own);
    }
    scope.set("variables", all.as_map());
    if (const Yaml* instance = sections.problem.find("instance")) {
        const Value problem =
            Value::of_map({"instance"}, {attribute_of("instance", *instance, scope).value});
        scope.set("spec", Value::of_map({"problem", "variables"}, {problem, all.as_map()}));
    }
    return scope;
}

/// Constraints can be a whole mapping, but more often they leave the rest to a search.
bool covers(const Mapping& mapping, const Problem& problem) {
    std::vector<double> products(problem.dimensions.size(), 1);
    for (const Loop& loop : mapping.loops)
        products[loop.dimension] *= static_cast<double>(loop.size);
    for (std::size_t i = 0; i < products.size(); ++i) {
        if (products[i] < static_cast<double>(problem.dimensions[i].bound)) return false;
    }
    return true;
}

}  // namespace

Documents::Documents(const std::vector<Yaml>& roots, std::optional<ArchUnits> units) {
    sections_.units = units;
    std::vector<std::pair<std::string, std::string>> unknown;
    for (const Yaml& root : roots) {
        sources_.push_back(root.place.substr(0, root.place.rfind(':')));
        if (root.kind != Yaml::Kind::map)
            root.allow_only({"problem", "workload", "architecture", "arch", "mapping"});
        for (std::size_t i = 0; i < root.keys.size(); ++i) {
            if (add_section(root.keys[i], root.items[i])) continue;
            unknown.emplace_back(root.items[i].place, root.keys[i]);
        }
    }
    if (unknown.empty()) return;
    // Removing the key would be wasted work on an architecture that cannot be counted.
    if (sections_.is_workload) check_accelforge_tags(sections_.architecture);
    const auto& [place, name] = unknown[0];
    refuse("{}: {}: unknown key; {}", place, excerpt(name),
           suggest(name,
                   {"problem", "workload", "architecture", "arch", "mapping", "variables", "ERT"}));
}

Documents Documents::load(const std::vector<std::string>& paths, const TemplateVariables& variables,
                          std::optional<ArchUnits> units) {
    std::vector<Yaml> roots;
    roots.reserve(paths.size());
    for (const std::string& path : paths) roots.push_back(load_document(path, variables));
    return Documents(roots, units);
}

bool Documents::add_section(const std::string& name, const Yaml& value) {
    const std::string key = plain_key(name);
    const auto has = [&](const char* part) { return key.find(part) != std::string::npos; };
    const auto set_once = [&](Yaml& slot) {
        if (!slot.place.empty())
            refuse("{}: {} is already given at {}; keep one", value.place, key, slot.place);
        slot = value;
    };
    // These steer a search, or describe components to an energy estimator.
    if (has("ignore") || has("components") || has("globals") ||
        find_name({"version", "mapper", "mapspace", "config", "model", "art"}, key)) {
        return true;
    }
    if (key == "problem" || key == "workload") {
        set_once(sections_.problem);
        sections_.is_workload = key == "workload";
    } else if (key == "architecture" || key == "arch") {
        set_once(sections_.architecture);
    } else if (key == "mapping") {
        // The input of a search has an empty one, and its result is in another file.
        if (asks_for_nothing(sections_.mapping))
            sections_.mapping = value;
        else if (!asks_for_nothing(value))
            set_once(sections_.mapping);
    } else if (key == "ert") {
        if (!asks_for_nothing(value)) set_once(sections_.energy_table);
    } else if (has("constraints")) {
        sections_.constraints.push_back(value);
    } else if (key == "variables" || key == "renames") {
        (key == "renames" ? sections_.renames : sections_.variables).push_back(value);
    } else if (key == "dumped_by_timeloop_front_end") {
        sections_.is_processed = value.boolean(key);
    } else {
        return check_feature(key, value);
    }
    return true;
}

void Documents::require(const Yaml& section, const char* names) const {
    if (!section.place.empty()) return;
    refuse("{}: no {} section; add it, or also name the file that holds it", join(sources_, ", "),
           names);
}

Problem Documents::problem() const {
    require(sections_.problem, "'problem' or 'workload'");
    const Scope variables = variables_of(sections_);
    return sections_.is_workload ? read_accelforge_workload(sections_, variables)
                                 : read_timeloop_problem(sections_.problem, variables);
}

Architecture Documents::architecture() const {
    require(sections_.architecture, "'architecture' or 'arch'");
    const Scope variables = variables_of(sections_);
    if (sections_.units && !sections_.is_workload) {
        refuse("--arch-units is for AccelForge's form, and these files are in Timeloop's; drop it");
    }
    Architecture architecture = sections_.is_workload
                                    ? read_accelforge_arch(sections_, variables, problem())
                                    : read_timeloop_architecture(sections_, variables);
    if (has_energy_table()) {
        if (sections_.is_workload) {
            refuse_unsupported(sections_.energy_table, "in AccelForge's form, an Accelergy table",
                               "give each action an energy");
        }
        read_energy_table(sections_.energy_table, architecture);
    }
    return architecture;
}

Mapping Documents::mapping(const Problem& problem, const Architecture& architecture) const {
    const Yaml& yaml = sections_.mapping;
    if (!has_timeloop_nodes(sections_)) require(yaml, "'mapping'");
    const Scope variables = variables_of(sections_);
    if (yaml.kind == Yaml::Kind::map)
        return read_accelforge_mapping(yaml, variables, problem, architecture);
    Mapping mapping = read_timeloop_mapping(sections_, variables, problem, architecture);
    if (yaml.items.empty() && !covers(mapping, problem)) {
        refuse(
            "{}: no 'mapping' section has any entries, and tpusim does not search for a mapping; "
            "also name a file that holds one, such as the timeloop-mapper.map.yaml that Timeloop's "
            "search writes",
            join(sources_, ", "));
    }
    return mapping;
}

Study Documents::study() const {
    Study study{problem(), architecture(), {}};
    study.mapping = mapping(study.problem, study.architecture);
    return study;
}

}  // namespace tpusim::mapping
