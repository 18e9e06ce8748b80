#include "isa/machine/chip_network.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

Count chips_in_node(const Chips& chips) {
    return chips.per_node > 0 ? std::min(chips.count, chips.per_node) : chips.count;
}

/// As near a square or a cube as the factors allow, with the longest axis first.
std::vector<Count> even_shape(Count chips, Count axes) {
    std::vector<Count> factors;
    for (Count factor = 2; chips > 1; ++factor) {
        for (; chips % factor == 0; chips /= factor) factors.push_back(factor);
    }
    std::vector<Count> shape(axes, 1);
    for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor) {
        *std::ranges::min_element(shape) *= *factor;
    }
    std::ranges::sort(shape, std::greater());
    return shape;
}

std::vector<Count> node_shape(const Chips& chips) {
    return chips.shape.empty() ? even_shape(chips_in_node(chips), chips.axes) : chips.shape;
}

std::string sizes_text(const std::vector<Count>& shape) {
    std::vector<std::string> sizes;
    sizes.reserve(shape.size());
    for (const Count size : shape) sizes.push_back(std::to_string(size));
    return join(sizes, "x");
}

}  // namespace

ChipNetwork::ChipNetwork(const Machine& machine) : node_size_(chips_in_node(machine.chips)) {
    using enum ChipDimension::Kind;
    const Chips& chips = machine.chips;
    ports_ = {{.name = "gmem",
               .bandwidth = machine.gmem.bandwidth,
               .efficiency = machine.gmem.efficiency},
              {.name = "scratchpad", .bandwidth = machine.scratchpad.bandwidth},
              {.name = "copy engine", .bandwidth = chips.copy_bandwidth},
              {.name = "sender"}};
    switch (chips.topology) {
        case ChipTopology::none: break;
        case ChipTopology::switched: add_dimension(switched, node_size_, chips.link); break;
        case ChipTopology::full: add_dimension(full, node_size_, chips.link); break;
        case ChipTopology::ring:
            add_dimension(node_size_ > 2 ? ring : line, node_size_, chips.link);
            break;
        case ChipTopology::torus:
            for (const Count size : node_shape(chips)) {
                add_dimension(size >= chips.wrap_from ? ring : line, size, chips.link);
            }
            break;
        case ChipTopology::mesh:
            for (const Count size : node_shape(chips)) add_dimension(line, size, chips.link);
            break;
    }
    add_dimension(nodes, chips.count / node_size_, chips.network);
}

void ChipNetwork::add_dimension(ChipDimension::Kind kind, Count size, const Chips::Link& link) {
    if (size == 1) return;
    using enum ChipPort::Kind;
    const char axis = std::string_view("xyzuvw").at(std::min<std::size_t>(dimensions_.size(), 5));
    dimensions_.push_back({kind, size, dimensions_.empty() ? 1 : dimensions_.back().end(),
                           static_cast<int>(ports_.size())});
    const auto add = [&](ChipPort::Kind way, std::string name) {
        const bool arrives = way == link_in || way == node_in;
        ports_.push_back(
            {way, std::move(name), link.bandwidth, link.efficiency, arrives ? 0_cy : link.latency});
    };
    switch (kind) {
        case ChipDimension::Kind::switched:
            add(link_out, "chip link out");
            add(link_in, "chip link in");
            break;
        case ChipDimension::Kind::full:
            for (Count ahead = 1; ahead < size; ++ahead) {
                add(link_out, fmt::format("chip link +{}", ahead));
            }
            break;
        case ChipDimension::Kind::ring:
        case ChipDimension::Kind::line:
            for (const char sign : {'+', '-'}) {
                add(link_out, fmt::format("chip link {}{}", axis, sign));
            }
            break;
        case ChipDimension::Kind::nodes:
            add(node_out, "node link out");
            add(node_in, "node link in");
            break;
    }
}

const ChipDimension* ChipNetwork::dimension_holding(Count size, Count stride) const {
    for (const ChipDimension& dimension : dimensions_) {
        if (stride % dimension.stride == 0 && dimension.end() % (size * stride) == 0) {
            return &dimension;
        }
    }
    return nullptr;
}

void ChipNetwork::route(Count from, Count to, std::vector<ChipHop>& hops) const {
    const auto through_switch = [&](const ChipDimension& dimension) {
        hops.push_back({from, dimension.first_port});
        hops.push_back({to, dimension.first_port + 1});
    };
    if (from / node_size_ != to / node_size_) return through_switch(dimensions_.back());
    // Half way round a ring, the distance along the other axes decides, so both ways take half.
    Count distance = 0;
    for (const ChipDimension& dimension : dimensions_) distance += dimension.ahead(from, to);
    for (const ChipDimension& dimension : dimensions_) {
        const Count goal = dimension.index_of(to);
        Count index = dimension.index_of(from);
        if (index == goal) continue;
        const Count ahead = dimension.ahead(from, to);
        if (dimension.kind == ChipDimension::Kind::switched) return through_switch(dimension);
        if (dimension.kind == ChipDimension::Kind::full) {
            return hops.push_back({from, dimension.first_port + static_cast<int>(ahead) - 1});
        }
        const bool up = dimension.kind == ChipDimension::Kind::ring
                            ? (2 * ahead == dimension.size ? (distance - ahead) % 2 == 0
                                                           : 2 * ahead < dimension.size)
                            : goal > index;
        while (index != goal) {
            hops.push_back({from, dimension.first_port + (up ? 0 : 1)});
            const Count next = up ? (index + 1 == dimension.size ? 0 : index + 1)
                                  : (index == 0 ? dimension.size : index) - 1;
            from += (next - index) * dimension.stride;
            index = next;
        }
    }
}

std::string chips_text(const Machine& machine) {
    const Chips& chips = machine.chips;
    const Count node = chips_in_node(chips);
    if (node == 1) return chips.count == 1 ? "1 chip" : fmt::format("{} nodes", chips.count);
    std::string text = fmt::format("{} chips", node);
    const std::vector<Count> shape = node_shape(chips);
    const bool wraps =
        std::ranges::any_of(shape, [&](Count size) { return size >= chips.wrap_from; });
    switch (chips.topology) {
        case ChipTopology::none: break;
        case ChipTopology::switched: text += " on a switch"; break;
        case ChipTopology::full: text += ", each linked to each"; break;
        case ChipTopology::ring: text += " in a ring"; break;
        case ChipTopology::torus:
            text += fmt::format(" in a {} {}", sizes_text(shape), wraps ? "torus" : "mesh");
            break;
        case ChipTopology::mesh: text += fmt::format(" in a {} mesh", sizes_text(shape)); break;
    }
    return node == chips.count ? text : fmt::format("{} nodes of {}", chips.count / node, text);
}

std::optional<Contradiction> chips_contradiction(const Machine& machine) {
    constexpr Count kMostFullyLinked = 64;
    const Chips& chips = machine.chips;
    if (chips.count == 1) return std::nullopt;
    const Count node = chips_in_node(chips);
    if (node > 1 && (chips.topology == ChipTopology::none || chips.link.bandwidth == 0)) {
        return {{"chips.count",
                 fmt::format("{} has no links between chips; set chips.topology (switch, full, "
                             "ring, torus or mesh), links.bandwidth and links.latency",
                             machine.name)}};
    }
    if (chips.count % node != 0) {
        return {{"chips.count",
                 fmt::format("{} chips are no whole number of nodes of {}; use a multiple of that, "
                             "or change chips.per_node",
                             chips.count, node)}};
    }
    if (chips.count > node && chips.network.bandwidth == 0) {
        return {{"chips.count",
                 fmt::format("a node holds {} chips, and {} has no links between nodes; set "
                             "nodes.bandwidth and nodes.latency, or raise chips.per_node",
                             node, machine.name)}};
    }
    if (chips.topology == ChipTopology::full && node > kMostFullyLinked) {
        return {{"chips.topology",
                 fmt::format("full links at most {} chips; set chips.per_node", kMostFullyLinked)}};
    }
    if (chips.shape.empty()) return std::nullopt;
    if (chips.topology != ChipTopology::torus && chips.topology != ChipTopology::mesh) {
        return {{"chips.shape", "only a torus or a mesh has one; use auto, or set chips.topology"}};
    }
    Count held = 1;
    for (const Count size : chips.shape) held = checked_mul(held, size);
    if (held == node) return std::nullopt;
    return {{"chips.shape", fmt::format("{} holds {} chips, and a node has {}; use auto, or make "
                                        "chips.count and chips.per_node agree with it",
                                        sizes_text(chips.shape), held, node)}};
}

}  // namespace tpusim
