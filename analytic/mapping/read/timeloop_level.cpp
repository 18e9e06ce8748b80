#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/timeloop_components.hpp"

namespace tpusim::mapping {
namespace {

using Spellings = std::vector<std::string_view>;

// In the order in which Timeloop looks for them.
const Spellings kWordKeys = {"word_bits", "word_width", "datawidth"};
const Spellings kBlockKeys = {"block_size", "n_words"};
const Spellings kWidthKeys = {"width", "memory_width", "data_storage_width"};
const Spellings kSizeKeys = {"entries", "depth", "memory_depth", "data_storage_depth", "sizeKB"};

/// The attributes that change a figure, with the spellings of each.
const std::vector<Spellings>& counted_attributes() {
    static const std::vector<Spellings> kCounted = {kWordKeys,
                                                    kBlockKeys,
                                                    kWidthKeys,
                                                    kSizeKeys,
                                                    {"cluster_size"},
                                                    {"instances"},
                                                    {"meshX"},
                                                    {"meshY"},
                                                    {"multiple_buffering"},
                                                    {"bandwidth"},
                                                    {"read_bandwidth"},
                                                    {"write_bandwidth"},
                                                    {"shared_bandwidth"},
                                                    {"vector_access_energy"},
                                                    {"energy"}};
    return kCounted;
}

/// Timeloop reads it, but no dense count depends on it.
bool is_inert(const std::string& key) {
    for (const char* part : {"metadata", "compress", "supported", "power_gat", "network_", "_ports",
                             "_banks", "area"}) {
        if (key.find(part) != std::string::npos) return true;
    }
    return find_name({"technology", "type", "latency", "global_cycle_seconds", "min_utilization",
                      "addr_gen_energy", "version"},
                     key)
        .has_value();
}

/// One letter is added, left out or changed, or two are swapped.
bool is_slip_of(std::string_view typed, std::string_view meant) {
    while (!typed.empty() && !meant.empty() && typed.front() == meant.front()) {
        typed.remove_prefix(1);
        meant.remove_prefix(1);
    }
    while (!typed.empty() && !meant.empty() && typed.back() == meant.back()) {
        typed.remove_suffix(1);
        meant.remove_suffix(1);
    }
    return (typed.size() <= 1 && meant.size() <= 1) ||
           (typed.size() == 2 && meant.size() == 2 && typed[0] == meant[1] && typed[1] == meant[0]);
}

/// Words in one access. A row of `width` bits is shared by `cluster_size` instances.
Count read_block(const TimeloopComponent& component, Count word_bits, Count& cluster) {
    const Attributes& attributes = component.attributes;
    const Attribute* block = attributes.find_any(kBlockKeys);
    const Attribute* width = attributes.find_any(kWidthKeys);
    const Attribute* clustered = attributes.find("cluster_size");
    cluster = clustered != nullptr ? clustered->count() : 1;
    if (width == nullptr) return block != nullptr ? block->count() : 1;
    const Count words = width->count() / word_bits;
    if (clustered == nullptr) {
        if (block == nullptr) return std::max<Count>(words, 1);
        cluster = std::max<Count>(words / block->count(), 1);
        return block->count();
    }
    const bool fits = block != nullptr ? checked_mul(block->count(), cluster) == words
                                       : words >= cluster || cluster == 1;
    if (!fits) {
        refuse(
            "{}: {} is {} words wide, which is not cluster_size ({}) times its block size; change "
            "one of them",
            clustered->written.place, component.name, words, cluster);
    }
    return std::max<Count>(words / cluster, 1);
}

void read_capacity(const Attributes& attributes, Count word_bits, Level& level) {
    const Attribute* size = attributes.find_any(kSizeKeys);
    if (size == nullptr) return;
    for (const std::string_view key : kSizeKeys) {
        const Attribute* other = attributes.find(key);
        if (other == nullptr || other == size) continue;
        refuse("{}: the capacity of {} is given twice; remove {}", other->written.place, level.name,
               key);
    }
    if (size->is_infinite()) return;
    if (size == attributes.find("sizeKB")) {
        constexpr Count kBitsPerKiB = 8192;
        level.capacity = checked_mul(size->count(0), kBitsPerKiB) / word_bits;
        return;
    }
    const Count step = size == attributes.find("entries") ? 1 : level.read.block;
    level.capacity = checked_mul(size->count(0), step);
    level.capacity_key = {size->key, step, size->written.place};
}

void note_omissions(const TimeloopComponent& component, Count cluster,
                    std::vector<std::string>& notes) {
    const Attributes& attributes = component.attributes;
    const double latency = attributes.amount("network_fill_latency", 0) +
                           attributes.amount("network_drain_latency", 0);
    if (latency > 0) {
        notes.push_back(
            fmt::format("Timeloop adds {} cycles for the latency of the network below {}, which "
                        "are left out here",
                        latency, component.name));
    }
    if (cluster > 1 && component.instances > 1) {
        notes.push_back(
            fmt::format("Timeloop shares the energy of an access among a cluster of {} {}; here "
                        "each instance pays for its own",
                        cluster, component.name));
    }
}

}  // namespace

Level read_timeloop_level(const TimeloopComponent& component, std::vector<std::string>& notes) {
    constexpr Count kUsualWordBits = 16;
    const Attributes& attributes = component.attributes;
    Level level{component.name};
    level.is_placeholder = component.class_name == kPlaceholderClass;
    const Attribute* word = attributes.find_any(kWordKeys);
    const Count word_bits = word != nullptr ? word->count() : kUsualWordBits;
    Count cluster = 1;
    const Count block = read_block(component, word_bits, cluster);
    const double energy = attributes.amount("vector_access_energy", 0);
    const auto bandwidth = [&](std::string_view key) -> std::optional<double> {
        if (attributes.find(key) != nullptr) return attributes.rate(key);
        const auto both = attributes.rate("bandwidth");
        return both ? std::optional(*both / 2) : std::nullopt;
    };
    level.read = {block, energy, bandwidth("read_bandwidth")};
    level.write = {block, energy, bandwidth("write_bandwidth")};
    level.shared_bandwidth = attributes.rate("shared_bandwidth");
    level.buffering = attributes.rate("multiple_buffering").value_or(1);
    if (level.buffering < 1) {
        refuse("{}: multiple-buffering is {}; use 1 or more",
               attributes.find("multiple_buffering")->written.place, level.buffering);
    }
    read_capacity(attributes, word_bits, level);
    for (const char* key : {"allow_overbooking", "per_dataspace_bandwidth_consumption_scale"}) {
        if (const Attribute* feature = attributes.find(key)) check_feature(key, feature->written);
    }
    note_omissions(component, cluster, notes);
    return level;
}

std::vector<std::string> foreign_attributes(const TimeloopComponent& component) {
    const Attributes& attributes = component.attributes;
    std::vector<std::string> foreign;
    for (std::size_t i = 0; i < component.own_attributes; ++i) {
        const Attribute& attribute = attributes.all()[i];
        const std::string key = plain_key(attribute.key);
        bool is_known = attribute.written.kind == Yaml::Kind::null || is_inert(key) ||
                        key == "allow_overbooking" ||
                        key == "per_dataspace_bandwidth_consumption_scale";
        std::string_view meant;
        for (const Spellings& spellings : counted_attributes()) {
            const bool is_missing = attributes.find_any(spellings) == nullptr;
            for (const std::string_view spelling : spellings) {
                is_known = is_known || attributes.find(spelling) == &attribute;
                if (is_missing && is_slip_of(key, plain_key(spelling))) meant = spelling;
            }
        }
        if (is_known) continue;
        // Timeloop would pass over it, and leave the level unlimited.
        if (!meant.empty()) {
            refuse("{}: {}: unknown key; did you mean {}?", attribute.written.place,
                   excerpt(attribute.key), meant);
        }
        foreign.push_back(excerpt(attribute.key));
    }
    return foreign;
}

}  // namespace tpusim::mapping
