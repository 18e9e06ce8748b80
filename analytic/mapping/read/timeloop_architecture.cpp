#include <set>

#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"
#include "analytic/mapping/read/timeloop_components.hpp"

namespace tpusim::mapping {
namespace {

enum class ComponentRole : std::uint8_t { storage, multiplier, network, other };

/// Timeloop looks for these words anywhere in a class's name, in this order.
ComponentRole role_of_class(const std::string& class_name) {
    const std::string name = lowercase(class_name);
    const auto has = [&](std::initializer_list<const char*> parts) {
        return std::any_of(parts.begin(), parts.end(),
                           [&](const char* part) { return name.find(part) != std::string::npos; });
    };
    if (has({"dram", "sram", "regfile", "smartbuffer", "storage"})) return ComponentRole::storage;
    if (has({"mac", "compute"})) return ComponentRole::multiplier;
    if (has({"noc", "network", "multicast", "reduction", "legacy"})) return ComponentRole::network;
    return ComponentRole::other;
}

Grid grid_of(const TimeloopComponent& component) {
    if (component.grid) return *component.grid;
    const Count instances = component.attributes.count("instances").value_or(component.instances);
    const auto width = component.attributes.count("meshX");
    const auto height = component.attributes.count("meshY");
    Grid grid{width.value_or(instances / height.value_or(1)), 1};
    grid.height = height.value_or(instances / std::max<Count>(grid.width, 1));
    if (checked_mul(grid.width, grid.height) != instances) {
        refuse("{}: {} instances do not fill a grid with {} {}; use a divisor of {}",
               component.place, instances, width ? "meshX" : "meshY",
               width ? grid.width : grid.height, instances);
    }
    return grid;
}

class ChainBuilder {
public:
    explicit ChainBuilder(const Yaml& mapping) {
        for (const Yaml& entry : mapping.items) {
            if (const Yaml* target = entry.find("target")) targets_.push_back(target->text);
        }
    }

    Architecture build(const std::vector<TimeloopComponent>& components, const std::string& place) {
        for (const TimeloopComponent& component : components) add(component);
        if (multiplier_ == nullptr || architecture_.levels.empty()) {
            refuse(
                "{}: list the storage levels, outermost first, then a multiplier (class: intmac)",
                place);
        }
        // It is innermost wherever it is listed.
        attach(*multiplier_);
        architecture_.multiplier = {multiplier_->name, multiplier_->attributes.amount("energy", 0)};
        if (!foreign_.empty()) {
            architecture_.notes.push_back(
                fmt::format("Attributes that are ignored, as in Timeloop: {}",
                            join({foreign_.begin(), foreign_.end()}, ", ")));
        }
        return architecture_;
    }

private:
    void add(const TimeloopComponent& component) {
        const ComponentRole role = role_of_class(component.class_name);
        if (role == ComponentRole::network) {
            refuse(
                "{}: a network component, with or without neighbour links, is not supported; "
                "remove it, and every child is fed by its parent",
                component.place);
        }
        if (role == ComponentRole::other && !is_kept_as_level(component)) return;
        for (std::string& key : foreign_attributes(component)) foreign_.insert(std::move(key));
        if (role != ComponentRole::multiplier) {
            attach(component);
            add_named(architecture_.levels, read_timeloop_level(component, architecture_.notes),
                      "level", component.place);
        } else if (multiplier_ == nullptr) {
            multiplier_ = &component;
        } else {
            refuse("{}: {} is a second multiplier, after {}; keep one", component.place,
                   component.name, multiplier_->name);
        }
    }

    /// Timeloop skips a class that it does not know, and would then refuse a mapping that uses it.
    bool is_kept_as_level(const TimeloopComponent& component) {
        const bool is_target = find_name(targets_, component.name).has_value();
        if (component.class_name == "nothing") return false;
        architecture_.notes.push_back(fmt::format(
            "{} has the class {}, which to Timeloop is neither storage nor a multiplier; it is {}",
            component.name, excerpt(component.class_name),
            is_target ? "read as storage, since the mapping uses it" : "skipped"));
        return is_target;
    }

    /// Gives the level above its fanout.
    void attach(const TimeloopComponent& component) {
        const Grid grid = grid_of(component);
        if (architecture_.levels.empty()) {
            if (grid.width * grid.height == 1) return;
            refuse("{}: the outermost level, {}, has {} instances; put a single level above it",
                   component.place, component.name, grid.width * grid.height);
        }
        Level& parent = architecture_.levels.back();
        if (grid.width % above_.width != 0 || grid.height % above_.height != 0) {
            refuse(
                "{}: the {}x{} grid of {} does not divide among the {}x{} of {}; set meshX to a "
                "multiple of {} that leaves a height that is a multiple of {}",
                component.place, grid.width, grid.height, component.name, above_.width,
                above_.height, parent.name, above_.width, above_.height);
        }
        parent.fanout = {{"X", grid.width / above_.width}, {"Y", grid.height / above_.height}};
        above_ = grid;
    }

    std::vector<std::string> targets_;
    std::set<std::string> foreign_;
    Architecture architecture_{.tool = Tool::timeloop};
    Grid above_;
    const TimeloopComponent* multiplier_ = nullptr;
};

}  // namespace

void add_component(std::vector<TimeloopComponent>& components, TimeloopComponent component) {
    constexpr std::size_t kMostComponents = 256;
    if (components.size() == kMostComponents) {
        refuse("{}: there are over {} components, the limit; use fewer", component.place,
               kMostComponents);
    }
    components.push_back(std::move(component));
}

bool has_timeloop_nodes(const Sections& sections) {
    return !sections.is_workload && sections.architecture.find("nodes") != nullptr;
}

Architecture read_timeloop_architecture(const Sections& sections, const Scope& variables) {
    const Yaml& yaml = sections.architecture;
    if (const Yaml* storage = yaml.find("storage")) {
        refuse_unsupported(*storage, "a Timeloop architecture written as 'storage'",
                           "use version 0.4's nodes, or version 0.3's subtree and local");
    }
    const std::vector<TimeloopComponent> components =
        has_timeloop_nodes(sections) ? read_timeloop_nodes(yaml, variables).components
                                     : read_timeloop_tree(yaml, variables, sections.is_processed);
    return ChainBuilder(sections.mapping).build(components, yaml.place);
}

}  // namespace tpusim::mapping
