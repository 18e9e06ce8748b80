#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/timeloop_components.hpp"

namespace tpusim::mapping {
namespace {

using expression::Value;

/// Lays the nodes out as Timeloop's front end does: one chain, in which a container's attributes
/// and fanout hold for all that follows it.
class NodeReader {
public:
    explicit NodeReader(const Scope& variables) : scope_(variables.inner()) {
        inherited_.keeps_case = true;
    }

    void read_branch(const Yaml& yaml, bool is_parallel) {
        const Fields branch(yaml, {"nodes"}, {"version"});
        ParallelNode parallel{.place = yaml.place};
        for (const Yaml* node : flattened(branch["nodes"], "nodes")) {
            const std::size_t before = result.components.size();
            read_node(*node, is_parallel);
            std::vector<std::string>& names = parallel.branches.emplace_back();
            for (std::size_t i = before; i < result.components.size(); ++i) {
                names.push_back(result.components[i].name);
            }
        }
        if (is_parallel) result.constraints.parallels.push_back(std::move(parallel));
    }

    TimeloopNodes result;

private:
    void read_node(const Yaml& node, bool is_parallel) {
        const std::string tag = lowercase(node.tag);
        if (tag == "hierarchical" || tag == "pipelined" || tag == "parallel") {
            read_branch(node, tag == "parallel");
        } else if (tag == "component" || tag == "container") {
            read_leaf(node, tag == "container", is_parallel);
        } else if (tag != "nothing") {
            refuse_unsupported(
                node,
                fmt::format("with a Timeloop problem, a node tagged '!{}'", excerpt(node.tag)),
                "use !Container, !Component, !Hierarchical, !Parallel, !Pipelined or !Nothing");
        }
    }

    void read_leaf(const Yaml& yaml, bool is_container, bool is_parallel) {
        std::vector<std::string> keys = {"name", "attributes", "spatial", "constraints", "enabled"};
        if (!is_container) keys.emplace_back("class");
        const Fields leaf(yaml, keys,
                          {"subclass", "required_actions", "area_scale", "energy_scale"});
        const std::string& name = name_in(leaf["name"], "name");
        const Yaml* own = leaf.find("attributes");
        Attributes attributes = own != nullptr ? Attributes(*own, scope_) : Attributes();
        attributes.keeps_case = true;
        Scope scope = scope_.inner();
        attributes.define_in(scope);
        result.constraints.names.push_back(name);
        const Yaml* enabled = leaf.find("enabled");
        if (enabled != nullptr && !attribute_of("enabled", *enabled, scope).truth()) return;

        const Grid fanout = read_fanout(leaf.find("spatial"), scope);
        const bool fans_out = fanout.width > 1 || fanout.height > 1;
        if (is_parallel && fans_out) {
            refuse("{}: a branch of a !Parallel cannot fan out; put a !Container above it",
                   yaml.place);
        }
        if (fans_out) {
            add({placeholder_name(name), std::string(kPlaceholderClass), yaml.place});
            grid_ = {checked_mul(grid_.width, fanout.width),
                     checked_mul(grid_.height, fanout.height)};
        }
        read_constraints(leaf, scope);
        scope_.set(name, described(attributes, fanout));
        const std::size_t own_attributes = attributes.all().size();
        if (is_container && !is_parallel) attributes.define_in(scope_);
        attributes.inherit(inherited_);
        if (is_container) {
            inherited_ = std::move(attributes);
        } else {
            add({name, leaf["class"].scalar("class"), yaml.place, std::move(attributes),
                 own_attributes});
        }
    }

    static Grid read_fanout(const Yaml* spatial, const Scope& scope) {
        if (spatial == nullptr || spatial->kind == Yaml::Kind::null) return {};
        spatial->allow_only({"meshX", "meshY"});
        const Attributes mesh(*spatial, scope);
        return {mesh.count("meshX").value_or(1), mesh.count("meshY").value_or(1)};
    }

    /// What later nodes see of one, as in `buffer.attributes.width` and `PE.spatial.meshX`.
    static Value described(const Attributes& attributes, Grid fanout) {
        const Value spatial = Value::of_map({"meshX", "meshY"}, {Value::of_integer(fanout.width),
                                                                 Value::of_integer(fanout.height)});
        return Value::of_map({"attributes", "spatial"}, {attributes.as_map(), spatial});
    }

    void read_constraints(const Fields& leaf, const Scope& scope) {
        const Yaml* yaml = leaf.find("constraints");
        if (yaml == nullptr || yaml->kind == Yaml::Kind::null) return;
        const Fields group(*yaml, {"temporal", "spatial", "dataspace"},
                           {"max_overbooked_proportion"});
        for (const char* type : {"temporal", "spatial", "dataspace"}) {
            const Yaml* written = group.find(type);
            if (written == nullptr || written->kind == Yaml::Kind::null) continue;
            if (written->kind != Yaml::Kind::map) written->allow_only({"factors", "keep"});
            Yaml entry = *written;
            for (std::size_t i = 0; i < entry.keys.size(); ++i) {
                if (entry.keys[i] != "split") continue;
                const Value split = attribute_of("split", entry.items[i], scope).value;
                if (split.is_number()) entry.items[i].text = split.printed();
            }
            const auto label = [&](const char* key, const std::string& text) {
                if (entry.find(key) != nullptr) return;
                entry.keys.emplace_back(key);
                entry.items.push_back({Yaml::Kind::scalar, entry.place, {}, text});
            };
            label("target", leaf["name"].text);
            label("type", type);
            result.constraints.entries.push_back(std::move(entry));
        }
    }

    void add(TimeloopComponent component) {
        component.grid = grid_;
        component.instances = checked_mul(grid_.width, grid_.height);
        add_component(result.components, std::move(component));
    }

    Scope scope_;
    Attributes inherited_;
    Grid grid_;
};

}  // namespace

TimeloopNodes read_timeloop_nodes(const Yaml& yaml, const Scope& variables) {
    NodeReader reader(variables);
    reader.read_branch(yaml, false);
    return std::move(reader.result);
}

}  // namespace tpusim::mapping
