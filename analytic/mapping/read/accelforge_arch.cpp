#include <cmath>

#include "analytic/mapping/read/accelforge_actions.hpp"
#include "analytic/mapping/read/accelforge_einsum.hpp"
#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

void check_component_tag(const Yaml& node) {
    if (find_name({"memory", "compute", "container", "fanout"}, node.tag)) return;
    refuse_unsupported(node, fmt::format("a node tagged '!{}'", excerpt(node.tag)),
                       "use !Memory, !Container or !Compute");
}

Fields component_in(const Yaml& node, const std::string& kind) {
    check_component_tag(node);
    std::vector<std::string> keys = {"name", "spatial"};
    if (kind == "memory") keys.insert(keys.end(), {"size", "bits_per_action", "bits_per_value"});
    if (kind == "memory" || kind == "compute") {
        keys.insert(keys.end(),
                    {"actions", "leak_power", "total_latency", "enabled", "component_class",
                     "energy_scale", "throughput_scale", "latency_scale", "actions_scale",
                     "n_parallel_instances", "skip_initial_output_write"});
    }
    return {node,
            keys,
            {"area", "total_area", "area_scale", "total_leak_power", "leak_power_scale", "tensors",
             "extra_attributes_for_component_model", "component_modeling_log"}};
}

/// Follows the nodes down to the !Compute that the mapping uses.
class ArchReader {
public:
    ArchReader(const Sections& sections, const Scope& variables, const Problem& problem)
        : problem_(problem),
          scope_(variables.inner()),
          compute_name_(accelforge_compute_name(sections.mapping)) {
        define_tensor_sets(sections, problem, scope_);
    }

    Architecture read(const Yaml& yaml, std::optional<ArchUnits> units) {
        const Fields arch(yaml, {"nodes", "variables"},
                          {"version", "extra_attributes_for_all_component_models"});
        if (const Yaml* own = arch.find("variables")) Attributes(*own, scope_).define_in(scope_);
        read_nodes(arch["nodes"]);
        if (!has_compute_ && compute_name_ != nullptr && !other_computes_.empty()) {
            refuse("{}: {}: unknown component; use {}", compute_name_->place,
                   excerpt(compute_name_->text), join(other_computes_, " or "));
        }
        if (!has_compute_ || architecture_.levels.empty()) {
            refuse("{}: list the !Memory nodes, outermost first, then a !Compute that is enabled",
                   yaml.place);
        }
        convert_units(architecture_, compute_rate_, units, yaml.place);
        note(modelled_,
             "AccelForge gets an energy or a throughput from a component model, which is not run "
             "here, so it costs nothing and limits nothing, for {}");
        note(leaking_, "AccelForge adds leakage, which is left out here, for {}");
        if (!compute_rate_)
            note({architecture_.multiplier.name},
                 "{} has no finite throughput, so it takes a cycle for each compute");
        return architecture_;
    }

private:
    void note(const std::vector<std::string>& names, fmt::format_string<std::string> text) {
        if (!names.empty()) architecture_.notes.push_back(fmt::format(text, join(names, ", ")));
    }

    void read_nodes(const Yaml& list) {
        for (const Yaml* node : flattened(list, "nodes")) {
            if (has_compute_) return;
            const std::string kind = lowercase(node->tag);
            if (kind == "hierarchical") {
                read_nodes((*node)["nodes"]);
            } else if (kind == "fork") {
                read_fork(*node);
            } else {
                read_component(*node, kind);
            }
        }
    }

    /// A side branch counts only if the mapping computes in it.
    void read_fork(const Yaml& fork) {
        const Architecture before = architecture_;
        read_nodes(fork["nodes"]);
        if (!has_compute_) architecture_ = before;
    }

    void read_component(const Yaml& node, const std::string& kind) {
        const Yaml* enabled = node.find("enabled");
        if (enabled != nullptr && !attribute_of("enabled", *enabled, scope_).truth()) return;
        const Fields component = component_in(node, kind);
        const std::string& name = name_in(component["name"], "name");
        if (kind == "compute" && compute_name_ != nullptr &&
            !find_name({name}, compute_name_->text)) {
            other_computes_.push_back(name);
            return;
        }
        Scope scope = scope_.inner();
        if (const Yaml* extra = component.find("extra_attributes_for_component_model")) {
            Attributes(*extra, scope).define_in(scope);
        }
        const Attributes attributes(node, scope);
        attributes.define_in(scope);
        scope_.set(name, attributes.as_map());
        for (const Yaml& entry : component.list("spatial")) add_fanout(name, entry, scope);
        if (kind != "memory" && kind != "compute") return;

        const Attribute* skips = attributes.find("skip_initial_output_write");
        if (skips != nullptr && !skips->truth()) {
            refuse_unsupported(skips->written, "reading zeros at one level",
                               "remove it; --no-first-read-elision reads them at all");
        }
        has_compute_ = kind == "compute";
        const ActionCosts costs =
            read_actions(node, attributes, scope,
                         has_compute_ ? std::vector<std::string>{"compute"}
                                      : std::vector<std::string>{"read", "write"});
        const Attribute* model = attributes.find("component_class");
        if (costs.needs_model && model != nullptr && model->written.text != "Dummy")
            modelled_.push_back(name);
        if (attributes.amount("leak_power", 0) > 0) leaking_.push_back(name);
        if (has_compute_) {
            architecture_.multiplier = {name, costs.ports[0].energy_pj};
            compute_rate_ = costs.ports[0].bandwidth;
        } else {
            add_named(architecture_.levels, memory_of(component, attributes, costs), "memory",
                      node.place);
        }
    }

    [[nodiscard]] Level memory_of(const Fields& memory, const Attributes& attributes,
                                  const ActionCosts& costs) const {
        Level level{.name = memory["name"].text,
                    .read = costs.ports[0],
                    .write = costs.ports[1],
                    .shares_port = costs.take_turns};
        if (const Yaml* bits = memory.find("bits_per_value")) {
            level.widths = widths_in(*bits, problem_, scope_);
            for (std::size_t i = 0; i < level.widths.size(); ++i) {
                if (level.widths[i] == 0) level.widths[i] = problem_.tensors[i].width;
            }
        }
        const Attribute* size = attributes.find("size");
        if (size == nullptr)
            refuse("{}: {} has no size; add one in bits, or inf", memory["name"].place, level.name);
        if (size->real() >= 0x1p63) return level;
        level.capacity =
            size->value.is_whole() ? size->count(0) : static_cast<Count>(size->amount());
        level.capacity_key = {"size", 1, size->written.place};
        return level;
    }

    /// A component's fanout copies it and all below it, so it hangs under the memory above.
    void add_fanout(const std::string& component, const Yaml& entry, const Scope& scope) {
        const Fields spatial(entry, {"name", "fanout", "reuse", "may_reuse"},
                             {"loop_bounds", "min_usage", "usage_scale", "power_gateable"});
        if (architecture_.levels.empty()) {
            refuse("{}: a fanout needs a memory above it; put a single !Memory first", entry.place);
        }
        Axis axis{component + "." + name_in(spatial["name"], "name"),
                  attribute_of("fanout", spatial["fanout"], scope).count()};
        const Yaml* shared = spatial.find("may_reuse");
        if (shared == nullptr) shared = spatial.find("reuse");
        if (shared != nullptr) axis.unicast = ~members_of(*shared, scope_);
        add_named(architecture_.levels.back().fanout, std::move(axis), "fanout", entry.place);
    }

    const Problem& problem_;
    Scope scope_;
    const Yaml* compute_name_;
    Architecture architecture_{.unit = "bits", .tool = Tool::accelforge};
    bool has_compute_ = false;
    std::optional<double> compute_rate_;
    std::vector<std::string> other_computes_;
    std::vector<std::string> modelled_;
    std::vector<std::string> leaking_;
};

}  // namespace

void check_accelforge_tags(const Yaml& branch) {
    const Yaml* nodes = branch.find("nodes");
    if (nodes == nullptr) return;
    for (const Yaml* node : flattened(*nodes, "nodes")) {
        if (find_name({"hierarchical", "fork"}, node->tag)) {
            check_accelforge_tags(*node);
        } else {
            check_component_tag(*node);
        }
    }
}

Architecture read_accelforge_arch(const Sections& sections, const Scope& variables,
                                  const Problem& problem) {
    return ArchReader(sections, variables, problem).read(sections.architecture, sections.units);
}

}  // namespace tpusim::mapping
