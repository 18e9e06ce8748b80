#include "analytic/mapping/read.hpp"

#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {

Documents::Documents(const std::vector<Yaml>& roots) {
    for (const Yaml& root : roots) {
        sources_.push_back(root.place.substr(0, root.place.rfind(':')));
        // The search settings of both tools say nothing about a finished mapping.
        const Fields sections(
            root, {"problem", "workload", "architecture", "arch", "mapping"},
            {"version", "mapper", "mapspace", "constraints", "mapspace_constraints",
             "architecture_constraints", "arch_constraints", "compound_components", "globals",
             "variables", "renames", "config", "model"});
        for (std::size_t i = 0; i < root.keys.size(); ++i) {
            add_section(plain_key(root.keys[i]), root.items[i]);
        }
    }
}

Documents Documents::load(const std::vector<std::string>& paths) {
    std::vector<Yaml> roots;
    roots.reserve(paths.size());
    for (const std::string& path : paths) roots.push_back(Yaml::load(path));
    return Documents(roots);
}

void Documents::add_section(const std::string& key, const Yaml& value) {
    Yaml* slot = key == "problem" || key == "workload"    ? &problem_
                 : key == "architecture" || key == "arch" ? &architecture_
                 : key == "mapping"                       ? &mapping_
                                                          : nullptr;
    if (slot == nullptr) return;
    if (!slot->place.empty()) {
        refuse("{}: {} is already given at {}; keep one", value.place, key, slot->place);
    }
    *slot = value;
    is_workload_ = is_workload_ || key == "workload";
}

const Yaml& Documents::section(const Yaml& found, const char* names) const {
    if (found.place.empty()) {
        refuse("{}: no {} section; add it, or also name the file that holds it",
               join(sources_, ", "), names);
    }
    return found;
}

Problem Documents::problem() const {
    const Yaml& yaml = section(problem_, "'problem' or 'workload'");
    return is_workload_ ? read_accelforge_workload(yaml) : read_timeloop_problem(yaml);
}

Architecture Documents::architecture() const {
    const Yaml& yaml = section(architecture_, "'architecture' or 'arch'");
    if (is_workload_) return read_accelforge_arch(yaml);
    return read_timeloop_architecture(yaml);
}

Mapping Documents::mapping(const Problem& problem, const Architecture& architecture) const {
    const Yaml& yaml = section(mapping_, "'mapping'");
    return yaml.kind == Yaml::Kind::map ? read_accelforge_mapping(yaml, problem, architecture)
                                        : read_timeloop_mapping(yaml, problem, architecture);
}

Study Documents::study() const {
    Study study{problem(), architecture(), {}};
    study.mapping = mapping(study.problem, study.architecture);
    return study;
}

}  // namespace tpusim::mapping
