#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/timeloop_components.hpp"

namespace tpusim::mapping {
namespace {

struct Replicated {
    std::string name;
    Count copies = 1;
};

/// "PE[0..15]".
Replicated read_replicated(const Yaml& yaml) {
    const std::string& text = name_in(yaml, "name");
    const std::size_t open = text.find('[');
    if (open == std::string::npos) return {text};
    const std::size_t dots = text.find("..", open);
    if (dots != std::string::npos && text.back() == ']') {
        const auto first = parse_integer(text.substr(open + 1, dots - open - 1));
        const auto last = parse_integer(text.substr(dots + 2, text.size() - dots - 3));
        if (first && last && *first >= 0 && *last >= *first) {
            return {text.substr(0, open), checked_add(*last - *first, 1)};
        }
    }
    refuse("{}: {}: expected a range such as PE[0..15]", yaml.place, text);
}

Attributes attributes_under(const Fields& node, const Scope& scope) {
    const Yaml* own = node.find("attributes");
    return own != nullptr ? Attributes(*own, scope) : Attributes();
}

class TreeReader {
public:
    explicit TreeReader(bool is_processed) : is_processed_(is_processed) {}

    void read_node(const Yaml& yaml, Count instances, const Attributes& inherited,
                   const Scope& outer) {
        const Fields node(yaml, {"name", "attributes", "local", "subtree"},
                          {"version", "constraints"});
        if (const Yaml* name = node.find("name")) {
            instances = checked_mul(instances, read_replicated(*name).copies);
        }
        // The front end has already handed down what is inherited, and leaves its variables here.
        Attributes attributes = is_processed_ ? Attributes() : attributes_under(node, outer);
        Scope scope = outer.inner();
        attributes.define_in(scope);
        attributes.inherit(inherited);
        for (const Yaml& local : node.list("local"))
            read_component(local, instances, attributes, scope);
        const std::vector<Yaml>& subtrees = node.list("subtree");
        if (subtrees.size() > 1) {
            refuse_unsupported(subtrees[1], "a second branch", "make the levels one chain");
        }
        if (!subtrees.empty()) read_node(subtrees[0], instances, attributes, scope);
    }

    std::vector<TimeloopComponent> components;

private:
    void read_component(const Yaml& yaml, Count instances, const Attributes& inherited,
                        const Scope& scope) {
        const Fields fields(
            yaml, {"name", "class", "attributes"},
            {"subclass", "required_actions", "enabled", "area_scale", "energy_scale"});
        const Yaml* enabled = fields.find("enabled");
        if (enabled != nullptr && !attribute_of("enabled", *enabled, scope).truth()) return;
        const Replicated replicated = read_replicated(fields["name"]);
        TimeloopComponent component{replicated.name, fields["class"].scalar("class"), yaml.place,
                                    attributes_under(fields, scope)};
        component.attributes.keeps_case = is_processed_;
        component.own_attributes = component.attributes.all().size();
        component.attributes.inherit(inherited);
        component.instances = checked_mul(instances, replicated.copies);
        add_component(components, std::move(component));
    }

    bool is_processed_;
};

}  // namespace

std::vector<TimeloopComponent> read_timeloop_tree(const Yaml& yaml, const Scope& variables,
                                                  bool is_processed) {
    TreeReader reader(is_processed);
    reader.read_node(yaml, 1, {}, variables);
    return std::move(reader.components);
}

}  // namespace tpusim::mapping
