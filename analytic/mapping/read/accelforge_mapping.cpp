#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

void place_on_axis(const Fields& node, const Architecture& architecture, Loop& loop) {
    const std::string& component = node["component"].scalar("component");
    const std::string& name = node["name"].scalar("name");
    const std::string full_name = component + "." + name;
    const std::vector<Level>& levels = architecture.levels;
    std::vector<std::string> all;
    for (loop.level = 0; loop.level < levels.size(); ++loop.level) {
        const std::vector<std::string> axes = names_of(levels[loop.level].fanout);
        const std::string& below = loop.level + 1 < levels.size() ? levels[loop.level + 1].name
                                                                  : architecture.multiplier.name;
        loop.axis = find_name(axes, full_name);
        if (!loop.axis && find_name({below}, component)) loop.axis = find_name(axes, name);
        if (loop.axis) return;
        all.insert(all.end(), axes.begin(), axes.end());
    }
    refuse("{}: {} has no fanout called {}; {}", loop.place, excerpt(component), excerpt(name),
           suggest(full_name, all));
}

Loop read_loop_node(const Yaml& yaml, bool spatial, const Problem& problem,
                    const Architecture& architecture, const Scope& variables) {
    std::vector<std::string> keys = {"rank_variable", "tile_shape"};
    if (spatial) keys.insert(keys.end(), {"name", "component"});
    const Fields node(yaml, keys, {"text"});
    Loop loop{.dimension = index_of(problem.dimensions, node["rank_variable"], "rank variable"),
              .size = attribute_of("tile_shape", node["tile_shape"], variables).count(),
              .place = yaml.place};
    if (spatial) place_on_axis(node, architecture, loop);
    return loop;
}

void read_storage_node(const Yaml& yaml, const Problem& problem, const Architecture& architecture,
                       Mapping& mapping) {
    const Fields node(yaml, {"tensors", "component"}, {"persistent", "text"});
    const std::size_t level = index_of(architecture.levels, node["component"], "memory");
    for (const Yaml& name : node["tensors"].list("tensors")) {
        mapping.keeps.push_back(
            {level, index_of(problem.tensors, name, "tensor"), mapping.loops.size(), yaml.place});
    }
}

void check_compute_node(const Yaml& yaml, const Problem& problem, const Multiplier& multiplier) {
    const Fields node(yaml, {"einsum", "component"}, {"text"});
    const auto expect = [&](const char* key, const std::string& name) {
        const Yaml* value = node.find(key);
        if (value == nullptr || name.empty() || find_name({name}, value->scalar(key))) return;
        refuse("{}: {}: unknown {}; use {}", value->place, excerpt(value->text), key, name);
    };
    expect("einsum", problem.name);
    expect("component", multiplier.name);
}

/// With one Einsum a branching node has one branch, which runs in its place.
void collect_mapping_nodes(const Yaml& list, std::vector<const Yaml*>& nodes) {
    for (const Yaml* node : flattened(list, "nodes")) {
        const std::string kind = lowercase(node->tag);
        const Yaml* inner = node->find("nodes");
        if (inner != nullptr &&
            (kind == "nested" ||
             ((kind == "sequential" || kind == "pipeline") && inner->items.size() == 1))) {
            collect_mapping_nodes(*inner, nodes);
        } else if (kind != "reservation" && kind != "textbox") {
            nodes.push_back(node);
        }
    }
}

std::vector<const Yaml*> mapping_nodes_of(const Yaml& yaml) {
    std::vector<const Yaml*> nodes;
    collect_mapping_nodes(Fields(yaml, {"nodes"}, {"version", "title", "text"})["nodes"], nodes);
    return nodes;
}

}  // namespace

const Yaml* accelforge_compute_name(const Yaml& mapping) {
    if (mapping.kind != Yaml::Kind::map) return nullptr;
    for (const Yaml* node : mapping_nodes_of(mapping)) {
        if (lowercase(node->tag) == "compute") return node->find("component");
    }
    return nullptr;
}

Mapping read_accelforge_mapping(const Yaml& yaml, const Scope& variables, const Problem& problem,
                                const Architecture& architecture) {
    Mapping mapping{Notation::tile_shapes};
    for (const Yaml* entry : mapping_nodes_of(yaml)) {
        const Yaml& node = *entry;
        if (mapping.place.empty()) mapping.place = node.place;
        if (!mapping.end_place.empty()) {
            refuse("{}: a node follows the !Compute; put that last", node.place);
        }
        const std::string kind = lowercase(node.tag);
        if (kind == "temporal" || kind == "spatial") {
            mapping.loops.push_back(
                read_loop_node(node, kind == "spatial", problem, architecture, variables));
        } else if (kind == "storage") {
            read_storage_node(node, problem, architecture, mapping);
        } else if (kind == "compute") {
            check_compute_node(node, problem, architecture.multiplier);
            mapping.end_place = node.place;
        } else {
            refuse_unsupported(node, fmt::format("a node tagged '!{}'", excerpt(node.tag)),
                               "use !Storage, !Temporal, !Spatial or !Compute");
        }
    }
    if (mapping.end_place.empty()) {
        refuse("{}: the mapping has no !Compute node; end it with one", yaml.place);
    }
    return mapping;
}

}  // namespace tpusim::mapping
