#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

/// The port that `actions[wanted]` of a component describes.
Port read_action(const Fields& component, const std::vector<std::string>& actions,
                 std::size_t wanted) {
    Port port{component.positive("bits_per_action").value_or(1)};
    for (const Yaml& entry : component.list("actions")) {
        const Fields action(entry, {"name", "energy", "throughput", "bits_per_action"});
        const Yaml& name = action["name"];
        const auto found = find_name(actions, name.scalar("name"));
        if (!found) {
            refuse("{}: {}: unknown action; {}", name.place, excerpt(name.text),
                   suggest(name.text, actions));
        }
        if (*found != wanted) continue;
        port.block = action.positive("bits_per_action").value_or(port.block);
        port.energy_pj = action.energy("energy");
        if (const auto rate = action.rate("throughput")) {
            port.bandwidth = *rate * static_cast<double>(port.block);
        }
    }
    return port;
}

Level read_memory(const Fields& memory) {
    Level level{name_in(memory["name"], "name")};
    level.read = read_action(memory, {"read", "write"}, 0);
    level.write = read_action(memory, {"read", "write"}, 1);
    const Yaml& size = memory["size"];
    if (is_infinite(size)) return level;
    level.capacity = positive_count(size, "size");
    level.capacity_key = {"size", 1, size.place};
    return level;
}

Multiplier read_compute(const Fields& compute) {
    const Port port = read_action(compute, {"compute"}, 0);
    return {name_in(compute["name"], "name"), port.energy_pj, port.bandwidth.value_or(1)};
}

/// A component's fanout copies it and all below it, so it hangs under the memory above.
void add_fanouts(const Fields& component, Architecture& architecture) {
    for (const Yaml& entry : component.list("spatial")) {
        const Fields spatial(entry, {"name", "fanout"}, {"loop_bounds", "min_usage", "reuse"});
        if (architecture.levels.empty()) {
            refuse("{}: a fanout needs a memory above it; put a single !Memory first", entry.place);
        }
        Axis axis{name_in(component["name"], "name") + "." + name_in(spatial["name"], "name"),
                  positive_count(spatial["fanout"], "fanout")};
        add_named(architecture.levels.back().fanout, std::move(axis), "fanout", entry.place);
    }
}

Fields component_in(const Yaml& node, const std::string& kind) {
    std::vector<std::string> keys = {"name", "spatial"};
    if (kind == "memory") keys.insert(keys.end(), {"size", "bits_per_action"});
    if (kind == "memory" || kind == "compute") {
        keys.insert(keys.end(), {"actions", "leak_power"});
    } else if (kind != "container" && kind != "fanout") {
        refuse_unsupported(node, fmt::format("a node tagged '!{}'", excerpt(node.tag)),
                           "use !Memory, !Container or !Compute");
    }
    Fields component(node, keys, {"area", "tensors"});
    if (component.energy("leak_power") > 0) {
        refuse_unsupported(component["leak_power"], "leakage", "set leak_power to 0");
    }
    return component;
}

}  // namespace

Architecture read_accelforge_arch(const Yaml& yaml) {
    const Fields arch(yaml, {"nodes"}, {"version"});
    Architecture architecture{.unit = "bits"};
    bool has_compute = false;
    for (const Yaml& node : arch["nodes"].list("nodes")) {
        if (has_compute) refuse_unsupported(node, "a node after the !Compute", "put that last");
        const std::string kind = lowercase(node.tag);
        const Fields component = component_in(node, kind);
        add_fanouts(component, architecture);
        if (kind == "memory") {
            add_named(architecture.levels, read_memory(component), "memory", node.place);
        }
        has_compute = kind == "compute";
        if (has_compute) architecture.multiplier = read_compute(component);
    }
    if (!has_compute || architecture.levels.empty()) {
        refuse("{}: list the !Memory nodes, outermost first, then a !Compute", yaml.place);
    }
    return architecture;
}

}  // namespace tpusim::mapping
