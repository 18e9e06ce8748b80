#include <map>

#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

/// "system.PE[0..15].RF[1..4]" is RF.
std::string component_in_path(std::string path) {
    if (path.ends_with(']')) path.erase(std::min(path.rfind('['), path.size()));
    return path.substr(path.rfind('.') + 1);
}

/// One component's energy for each action, in pJ.
class ActionEnergies {
public:
    /// An action may be listed for several arguments, and Timeloop takes the dearest.
    explicit ActionEnergies(const Yaml& actions) {
        for (const Yaml& action : actions.list("actions")) {
            double& energy = energies_[action["name"].scalar("name")];
            energy = std::max(energy, attribute_of("energy", action["energy"], Scope()).amount());
        }
    }

    [[nodiscard]] double first_of(std::initializer_list<const char*> names) const {
        for (const char* name : names) {
            const auto found = energies_.find(name);
            if (found != energies_.end()) return found->second;
        }
        return 0;
    }

private:
    std::map<std::string, double> energies_;
};

}  // namespace

void read_energy_table(const Yaml& table, Architecture& architecture) {
    const Fields fields(table, {"tables"}, {"version"});
    bool leaks = false;
    bool is_used = false;
    for (const Yaml& entry : fields.list("tables")) {
        const std::string name = component_in_path(entry["name"].scalar("name"));
        const ActionEnergies energies(entry["actions"]);
        if (name == architecture.multiplier.name) {
            architecture.multiplier.energy_pj =
                energies.first_of({"mac_random", "mult_random", "mac", "mult", "compute"});
        } else if (const auto index = find_name(names_of(architecture.levels), name)) {
            Level& level = architecture.levels[*index];
            if (level.read.energy_pj > 0) continue;
            level.read.energy_pj = energies.first_of({"random_read", "read"});
            level.write.energy_pj =
                energies.first_of({"random_fill", "random_write", "fill", "write"});
            level.update_energy_pj =
                energies.first_of({"random_update", "random_write", "update", "write"});
        } else {
            continue;
        }
        is_used = true;
        leaks = leaks || energies.first_of({"leak"}) > 0;
    }
    if (leaks)
        architecture.notes.emplace_back(
            "Timeloop adds the energy table's leakage, which is left out here");
    if (!is_used && !asks_for_nothing(table)) {
        architecture.notes.emplace_back(
            "The energy table gives no energy to any component of this architecture");
    }
}

}  // namespace tpusim::mapping
