#include "analytic/mapping/read/accelforge_actions.hpp"

#include <cmath>
#include <limits>

#include "analytic/mapping/read/fields.hpp"

namespace tpusim::mapping {
namespace {

using expression::Value;

constexpr double kUnlimitedRate = std::numeric_limits<double>::infinity();

struct WrittenAction {
    std::string name;
    Count bits = 1;
    double energy = 0;
    double throughput = kUnlimitedRate;
    bool has_energy = false;
    bool has_throughput = false;
};

/// `latency_scale` is the older spelling of its inverse.
double speed_scale(const Attributes& attributes) {
    return attributes.rate("throughput_scale").value_or(1) /
           attributes.rate("latency_scale").value_or(1);
}

void read_action(const Yaml& entry, const Scope& scope, WrittenAction& action) {
    const Attributes own(entry, scope);
    action.bits = own.count("bits_per_action").value_or(action.bits);
    action.energy = own.amount("energy", 0) * own.amount("energy_scale", 1);
    const double latency = own.amount("latency", 0);
    action.throughput =
        own.rate("throughput").value_or(latency > 0 ? 1 / latency : kUnlimitedRate) *
        speed_scale(own);
    action.has_energy = own.find("energy") != nullptr;
    action.has_throughput = own.find_any({"throughput", "latency"}) != nullptr;
}

std::vector<WrittenAction> written_actions(const Yaml& component, const Attributes& attributes,
                                           const Scope& scope,
                                           const std::vector<std::string>& names) {
    std::vector<WrittenAction> actions;
    actions.reserve(names.size());
    for (const std::string& name : names)
        actions.push_back({name, attributes.count("bits_per_action").value_or(1)});
    if (const Yaml* entries = component.find("actions")) {
        for (const Yaml& entry : entries->list("actions")) {
            const Fields fields(entry, {"name", "energy", "throughput", "bits_per_action"},
                                {"latency", "energy_scale", "throughput_scale", "latency_scale",
                                 "extra_attributes_for_component_model"});
            read_action(entry, scope, actions[index_of(actions, fields["name"], "action")]);
        }
    }
    for (WrittenAction& action : actions) {
        action.energy *= attributes.amount("energy_scale", 1);
        action.throughput *=
            speed_scale(attributes) * attributes.rate("n_parallel_instances").value_or(1);
    }
    return actions;
}

/// A component's total_latency, as a function of how often each action is taken.
class LatencyFormula {
public:
    LatencyFormula(const Yaml& text, const Scope& scope, const std::vector<WrittenAction>& actions)
        : text_(text), scope_(scope), actions_(actions) {}

    /// Sets the time of each action, and says whether they add up. The formula is only sampled,
    /// from no calls to very many, and must be a sum or a maximum on every sample.
    bool solve(std::vector<double>& times) const {
        times = {at(1, 0), actions_.size() > 1 ? at(0, 1) : 0};
        bool is_sum = times[0] >= 0 && times[1] >= 0;
        bool is_maximum = is_sum;
        for (const double first : {0.0, 3.0, 1e3, 7e9, 1e18}) {
            for (const double second : {0.0, 5.0, 1e3, 3e9, 1e18}) {
                const double time = at(first, second);
                const auto equals = [&](double other) {
                    return std::abs(time - other) <= 1e-9 * other;
                };
                is_sum = is_sum && equals(first * times[0] + second * times[1]);
                is_maximum = is_maximum && equals(std::max(first * times[0], second * times[1]));
            }
        }
        if (is_sum || is_maximum) return is_sum;
        refuse_unsupported(
            text_,
            "a total_latency that is neither a sum nor a maximum of each action's calls times a "
            "constant",
            "write max(a.n_calls / a.throughput for a in actions), or leave it out for the sum");
    }

private:
    [[nodiscard]] double at(double first, double second) const {
        std::vector<Value> list;
        for (const WrittenAction& action : actions_) {
            list.push_back(Value::of_map(
                {"name", "n_calls", "throughput", "latency", "energy", "bits_per_action"},
                {Value::of_text(action.name), Value::of_real(list.empty() ? first : second),
                 Value::of_real(action.throughput), Value::of_real(1 / action.throughput),
                 Value::of_real(action.energy), Value::of_integer(action.bits)}));
        }
        Scope scope = scope_.inner();
        scope.set("actions", Value::of_list(std::move(list)));
        return attribute_of("total_latency", text_, scope).real();
    }

    const Yaml& text_;
    const Scope& scope_;
    const std::vector<WrittenAction>& actions_;
};

std::vector<double*> energies_of(Architecture& architecture) {
    std::vector<double*> energies = {&architecture.multiplier.energy_pj};
    for (Level& level : architecture.levels)
        energies.insert(energies.end(), {&level.read.energy_pj, &level.write.energy_pj});
    return energies;
}

std::vector<double*> bandwidths_of(Architecture& architecture) {
    std::vector<double*> rates;
    for (Level& level : architecture.levels) {
        for (Port* port : {&level.read, &level.write}) {
            if (port->bandwidth) rates.push_back(&*port->bandwidth);
        }
    }
    return rates;
}

/// No action takes a microjoule or a millionth of a pJ, and no multiplier works a million times a
/// cycle or less often than that in a second.
ArchUnits evident_units(Architecture& architecture, std::optional<double> compute_rate,
                        const std::string& place) {
    constexpr double kMillion = 1e6;
    std::string for_si;
    std::string for_cycles;
    for (const double* energy : energies_of(architecture)) {
        if (*energy == 0) continue;
        (*energy < 1 / kMillion ? for_si : for_cycles) = fmt::format("an energy of {}", *energy);
    }
    if (compute_rate) {
        (*compute_rate >= kMillion ? for_si : for_cycles) =
            fmt::format("a compute throughput of {}", *compute_rate);
    }
    if (for_si.empty() && for_cycles.empty()) {
        for (const double* rate : bandwidths_of(architecture)) {
            if (*rate >= kMillion) return ArchUnits::si;
        }
    }
    if (for_si.empty()) return ArchUnits::cycles;
    if (for_cycles.empty()) return ArchUnits::si;
    refuse(
        "{}: {} suggests AccelForge's units, joules and actions a second, but {} suggests pJ and "
        "actions a cycle; say which with --arch-units si or --arch-units cycles",
        place, for_si, for_cycles);
}

void convert_from_si(Architecture& architecture, std::optional<double> compute_rate,
                     const std::string& place) {
    for (double* energy : energies_of(architecture)) *energy *= 1e12;
    if (compute_rate) architecture.cycle_ns = 1e9 / *compute_rate;
    for (double* rate : bandwidths_of(architecture)) {
        if (!compute_rate) {
            refuse(
                "{}: the memories' throughputs are read as actions a second, and nothing says how "
                "long a cycle is; give {} a throughput, or add --arch-units cycles",
                place, architecture.multiplier.name);
        }
        *rate /= *compute_rate;
    }
}

}  // namespace

ActionCosts read_actions(const Yaml& component, const Attributes& attributes, const Scope& scope,
                         const std::vector<std::string>& actions) {
    const std::vector<WrittenAction> written =
        written_actions(component, attributes, scope, actions);
    const Attribute* formula = attributes.find("total_latency");
    ActionCosts costs;
    std::vector<double> times;
    if (formula != nullptr)
        costs.take_turns = LatencyFormula(formula->written, scope, written).solve(times);
    const double repeats = attributes.rate("actions_scale").value_or(1);
    for (const WrittenAction& action : written) {
        double rate = action.throughput;
        if (formula != nullptr) {
            const double time = times[costs.ports.size()];
            rate = time > 0 ? 1 / time : kUnlimitedRate;
        }
        Port& port = costs.ports.emplace_back(Port{action.bits, action.energy * repeats});
        rate *= static_cast<double>(action.bits) / repeats;
        if (std::isfinite(rate)) port.bandwidth = rate;
        costs.needs_model =
            costs.needs_model || !action.has_energy || (!action.has_throughput && !port.bandwidth);
    }
    return costs;
}

void convert_units(Architecture& architecture, std::optional<double> compute_rate,
                   std::optional<ArchUnits> units, const std::string& place) {
    if ((units ? *units : evident_units(architecture, compute_rate, place)) == ArchUnits::si) {
        convert_from_si(architecture, compute_rate, place);
        architecture.notes.push_back(
            fmt::format("Energies are read as joules and throughputs as actions a second, as in "
                        "AccelForge; a cycle is one compute of {}",
                        architecture.multiplier.name));
    } else {
        architecture.multiplier.throughput = compute_rate.value_or(1);
        architecture.notes.emplace_back(
            "Energies are read as pJ and throughputs as actions a cycle; AccelForge calls the same "
            "numbers joules and actions a second");
    }
    std::vector<double*> rates = bandwidths_of(architecture);
    rates.push_back(&architecture.multiplier.throughput);
    for (const double* rate : rates) {
        if (*rate >= 1e-9 && std::isfinite(*rate)) continue;
        refuse("{}: a throughput comes to {} a cycle; check its units", place, *rate);
    }
    for (const double* energy : energies_of(architecture)) {
        if (!(*energy <= 1e30))
            refuse("{}: an energy comes to {} pJ; check its units", place, *energy);
    }
}

}  // namespace tpusim::mapping
