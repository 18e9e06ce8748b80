#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/machine/consistency.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

/// One digit of a chip's number, and how the chips that differ only in it are joined.
struct ChipDimension {
    enum class Kind : std::uint8_t { switched, full, ring, line, nodes };
    Kind kind = Kind::switched;
    Count size = 1;
    Count stride = 1;
    int first_port = 0;

    [[nodiscard]] Count end() const { return size * stride; }
    [[nodiscard]] Count index_of(Count chip) const { return chip / stride % size; }
    /// Counting upwards, and round from the last index to the first.
    [[nodiscard]] Count ahead(Count from, Count to) const {
        return (index_of(to) - index_of(from) + size) % size;
    }
};

/// Something of one chip that messages take turns on.
struct ChipPort {
    enum class Kind : std::uint8_t { inside, link_out, link_in, node_out, node_in };
    Kind kind = Kind::inside;
    std::string name;
    /// The datasheet's, in bytes a cycle; 0 is no limit.
    double bandwidth = 0;
    double efficiency = 1;
    /// From here to the next port of a route.
    Cycles latency;
};

struct ChipHop {
    Count chip = 0;
    int port = 0;
};

/// The links between a machine's chips, and the routes over them.
class ChipNetwork {
public:
    /// Every machine has these, ahead of its links. The sender's rate is the protocol's.
    static constexpr int kGmem = 0;
    static constexpr int kOnChip = 1;
    static constexpr int kCopyEngine = 2;
    static constexpr int kSender = 3;
    static constexpr int kFirstLink = 4;

    explicit ChipNetwork(const Machine& machine);

    /// Fastest first, without those of one chip.
    [[nodiscard]] const std::vector<ChipDimension>& dimensions() const { return dimensions_; }
    [[nodiscard]] const std::vector<ChipPort>& ports() const { return ports_; }
    [[nodiscard]] Count node_size() const { return node_size_; }

    /// The one that holds every set of `size` chips, `stride` apart; null where none does.
    [[nodiscard]] const ChipDimension* dimension_holding(Count size, Count stride) const;
    /// Appends the ports that a message passes: one dimension after another, the shorter way
    /// round. Between nodes it goes straight from chip to chip.
    void route(Count from, Count to, std::vector<ChipHop>& hops) const;

private:
    void add_dimension(ChipDimension::Kind kind, Count size, const Chips::Link& link);

    std::vector<ChipDimension> dimensions_;
    std::vector<ChipPort> ports_;
    Count node_size_;
};

/// "8 chips on a switch", "2 nodes of 64 chips in a 4x4x4 torus".
std::string chips_text(const Machine& machine);

std::optional<Contradiction> chips_contradiction(const Machine& machine);

}  // namespace tpusim
