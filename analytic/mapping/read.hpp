#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analytic/mapping/read/sections.hpp"
#include "analytic/mapping/study.hpp"
#include "analytic/mapping/template/document.hpp"

namespace tpusim::mapping {

/// The sections of some YAML files, in Timeloop's form or AccelForge's. Each section can be read
/// alone, so a caller may build the architecture in code and read only the other two.
class Documents {
public:
    /// Refuses a section that is given twice, an unknown one, and unsupported features.
    explicit Documents(const std::vector<Yaml>& roots, std::optional<ArchUnits> units = {});
    /// A file may be a template.
    static Documents load(const std::vector<std::string>& paths,
                          const TemplateVariables& variables = {},
                          std::optional<ArchUnits> units = {});

    [[nodiscard]] bool has_architecture() const { return !sections_.architecture.place.empty(); }
    [[nodiscard]] bool has_energy_table() const { return !sections_.energy_table.place.empty(); }

    // These refuse a section that is missing.
    [[nodiscard]] Problem problem() const;
    [[nodiscard]] Architecture architecture() const;
    /// Timeloop's form puts spatial loops on a level's first two axes. AccelForge's takes the axis
    /// called `component.name`, or else the one called `name` just above that component.
    [[nodiscard]] Mapping mapping(const Problem& problem, const Architecture& architecture) const;
    [[nodiscard]] Study study() const;

private:
    /// Says whether it knows the name.
    bool add_section(const std::string& name, const Yaml& value);
    void require(const Yaml& section, const char* names) const;

    Sections sections_;
    std::vector<std::string> sources_;
};

}  // namespace tpusim::mapping
