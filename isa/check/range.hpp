#pragma once

#include <optional>
#include <vector>

#include "isa/program/operand.hpp"

namespace tpusim {

struct Interval {
    Count least = 0;
    Count greatest = 0;
    bool operator==(const Interval&) const = default;
};

/// The values that the indices around an instruction take together. No answer takes longer for
/// more trips.
///
/// Every answer holds all the values that occur. An Affine's range is exact if no trip count
/// reaches 0, or if each is a constant plus or minus one index; otherwise it may be a little wide.
/// A ring that wraps is taken to turn independently of its base.
class IndexSpace {
public:
    /// Adds the next index (see Indices), from 0 to `trips - 1`. `trips` uses earlier ones only.
    void enter(const Affine& trips);
    void leave();

    [[nodiscard]] std::size_t depth() const { return trips_.size(); }
    [[nodiscard]] const std::vector<Affine>& trips() const { return trips_; }
    /// Whether the loops never reach their body.
    [[nodiscard]] bool empty() const { return !empty_.empty() && empty_.back(); }

    // These need a space that is not empty, and a value with no index beyond depth().
    [[nodiscard]] Interval range(const Affine& value) const;
    [[nodiscard]] Interval range(const Place& place) const;
    /// The greatest `place mod modulus`: 0 if it is always a multiple. Time grows with `modulus`.
    [[nodiscard]] Count greatest_remainder(const Place& place, Count modulus) const;

private:
    [[nodiscard]] bool is_rectangular() const;
    [[nodiscard]] std::optional<Count> greatest(const Affine& value) const;
    [[nodiscard]] std::optional<Affine> without_ring(const Place& place) const;

    std::vector<Affine> trips_;
    std::vector<bool> empty_;
};

}  // namespace tpusim
