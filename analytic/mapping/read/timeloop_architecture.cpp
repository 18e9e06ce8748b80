#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

/// All the instances of a component.
struct Grid {
    Count width = 1;
    Count height = 1;
};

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

/// A component's own attributes, then those of the nodes around it.
Yaml with_inherited(const Yaml* own, const Yaml& inherited) {
    if (own == nullptr || own->kind == Yaml::Kind::null) return inherited;
    if (own->kind != Yaml::Kind::map) own->allow_only({"depth", "block-size", "meshX"});
    Yaml merged = *own;
    for (std::size_t i = 0; i < inherited.keys.size(); ++i) {
        if (std::none_of(own->keys.begin(), own->keys.end(), [&](const std::string& key) {
                return plain_key(key) == plain_key(inherited.keys[i]);
            })) {
            merged.keys.push_back(inherited.keys[i]);
            merged.items.push_back(inherited.items[i]);
        }
    }
    return merged;
}

Fields attributes_in(const Yaml& map) {
    return {
        map,
        {"depth", "memory_depth", "entries", "sizeKB", "width", "memory_width", "word-bits",
         "datawidth", "block-size", "instances", "meshX", "meshY", "multiple-buffering",
         "read_bandwidth", "write_bandwidth", "shared_bandwidth", "vector-access-energy", "energy"},
        {"technology", "type", "latency", "global_cycle_seconds", "cluster-size", "n_banks",
         "num-banks", "num-ports", "n_rdwr_ports", "n_rd_ports", "n_wr_ports", "area",
         "cluster-area", "min-utilization"}};
}

Grid read_grid(const Fields& attributes, Count instances, const Yaml& component) {
    const auto width = attributes.positive("meshX");
    const auto height = attributes.positive("meshY");
    Grid grid{width.value_or(instances / height.value_or(1)), 1};
    grid.height = height.value_or(instances / std::max<Count>(grid.width, 1));
    if (checked_mul(grid.width, grid.height) != instances) {
        refuse("{}: {} instances do not fill a grid with {} {}; use a divisor of {}",
               component.place, instances, width ? "meshX" : "meshY",
               width ? grid.width : grid.height, instances);
    }
    return grid;
}

void read_capacity(const Fields& attributes, Count word_bits, Level& level) {
    const auto take = [&](std::string_view key, Count step) {
        const Yaml* value = attributes.find(key);
        if (value == nullptr) return;
        if (level.capacity) {
            refuse("{}: the capacity of {} is given twice; remove {}", value->place, level.name,
                   key);
        }
        level.capacity = checked_mul(positive_count(*value, key), step);
        level.capacity_key = {attributes.key_of(*value), step, value->place};
    };
    constexpr Count kBitsPerKiB = 8192;
    take("depth", level.read.block);
    take("memory_depth", level.read.block);
    take("entries", 1);
    take("sizeKB", kBitsPerKiB);
    if (level.capacity && attributes.find("sizeKB") != nullptr) {
        level.capacity = *level.capacity / word_bits;
        level.capacity_key.reset();
    }
}

Level read_level(std::string name, const Fields& attributes) {
    constexpr Count kUsualWordBits = 16;
    Level level{std::move(name)};
    const Count word_bits =
        attributes.positive("word-bits")
            .value_or(attributes.positive("datawidth").value_or(kUsualWordBits));
    const Count width = attributes.positive("width").value_or(
        attributes.positive("memory_width").value_or(word_bits));
    const Count block =
        attributes.positive("block-size").value_or(std::max<Count>(width / word_bits, 1));
    const double energy = attributes.energy("vector-access-energy");
    level.read = {block, energy, attributes.rate("read_bandwidth")};
    level.write = {block, energy, attributes.rate("write_bandwidth")};
    level.shared_bandwidth = attributes.rate("shared_bandwidth");
    level.buffering = attributes.rate("multiple-buffering").value_or(1);
    if (level.buffering < 1) {
        refuse("{}: multiple-buffering is {}; use 1 or more",
               attributes["multiple-buffering"].place, level.buffering);
    }
    read_capacity(attributes, word_bits, level);
    return level;
}

class TreeReader {
public:
    Architecture read(const Yaml& root) {
        read_node(root, 1, Yaml{Yaml::Kind::map, root.place});
        if (!has_multiplier_ || architecture_.levels.empty()) {
            refuse(
                "{}: list the storage levels, outermost first, then a multiplier (class: intmac)",
                root.place);
        }
        return architecture_;
    }

private:
    void read_node(const Yaml& yaml, Count instances, const Yaml& inherited) {
        const Fields node(yaml, {"name", "attributes", "local", "subtree"}, {"version"});
        if (const Yaml* name = node.find("name")) {
            instances = checked_mul(instances, read_replicated(*name).copies);
        }
        const Yaml attributes = with_inherited(node.find("attributes"), inherited);
        for (const Yaml& local : node.list("local")) read_component(local, instances, attributes);
        const std::vector<Yaml>& subtrees = node.list("subtree");
        if (subtrees.size() > 1) {
            refuse_unsupported(subtrees[1], "a second branch", "make the levels one chain");
        }
        if (!subtrees.empty()) read_node(subtrees[0], instances, attributes);
    }

    void read_component(const Yaml& yaml, Count instances, const Yaml& inherited) {
        const Fields component(yaml, {"name", "class", "attributes"},
                               {"subclass", "required_actions"});
        const std::string kind = lowercase(component["class"].scalar("class"));
        const auto is_like = [&](const char* part) { return kind.find(part) != std::string::npos; };
        if (is_like("noc") || is_like("network") || is_like("multicast") || is_like("reduction") ||
            is_like("legacy")) {
            refuse_unsupported(yaml, "a network component, with or without neighbour links,",
                               "remove it, and every child is fed by its parent");
        }
        Replicated replicated = read_replicated(component["name"]);
        if (has_multiplier_) {
            refuse("{}: {} follows the multiplier {}; put the multiplier last", yaml.place,
                   replicated.name, architecture_.multiplier.name);
        }
        const Yaml merged = with_inherited(component.find("attributes"), inherited);
        const Fields attributes = attributes_in(merged);
        instances = checked_mul(instances, replicated.copies);
        attach(read_grid(attributes, attributes.positive("instances").value_or(instances), yaml),
               replicated.name, yaml);
        has_multiplier_ = is_like("mac") || is_like("compute");
        if (has_multiplier_) {
            architecture_.multiplier = {replicated.name, attributes.energy("energy")};
        } else {
            add_named(architecture_.levels, read_level(std::move(replicated.name), attributes),
                      "level", yaml.place);
        }
    }

    /// Gives the level above its fanout.
    void attach(Grid grid, const std::string& name, const Yaml& yaml) {
        if (architecture_.levels.empty()) {
            if (grid.width * grid.height == 1) return;
            refuse("{}: the outermost level, {}, has {} instances; put a single level above it",
                   yaml.place, name, grid.width * grid.height);
        }
        Level& parent = architecture_.levels.back();
        if (grid.width % above_.width != 0 || grid.height % above_.height != 0) {
            refuse(
                "{}: the {}x{} grid of {} does not divide among the {}x{} of {}; set meshX to a "
                "multiple of {} that leaves a height that is a multiple of {}",
                yaml.place, grid.width, grid.height, name, above_.width, above_.height, parent.name,
                above_.width, above_.height);
        }
        parent.fanout = {{"X", grid.width / above_.width}, {"Y", grid.height / above_.height}};
        above_ = grid;
    }

    Architecture architecture_;
    Grid above_;
    bool has_multiplier_ = false;
};

}  // namespace

Architecture read_timeloop_architecture(const Yaml& yaml) {
    for (const char* key : {"nodes", "storage"}) {
        if (yaml.find(key) == nullptr) continue;
        refuse_unsupported(yaml[key], fmt::format("a Timeloop architecture written as '{}'", key),
                           "use version 0.3's subtree and local, or AccelForge's workload");
    }
    return TreeReader().read(yaml);
}

}  // namespace tpusim::mapping
