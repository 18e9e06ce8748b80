#pragma once

#include <span>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// Index values in scope, by position: the wave, then the grid's dimensions, then the enclosing
/// loops from the outermost in. The wave counts the instances that a unit has already run.
using Indices = std::span<const Count>;
constexpr std::size_t kWaveIndex = 0;
constexpr std::size_t kFirstGridIndex = 1;

/// A constant plus a multiple of each index in scope.
class Affine {
public:
    Affine(Count constant = 0) : constant_(constant) {}
    static Affine index(std::size_t position);

    [[nodiscard]] Count constant() const { return constant_; }
    /// By position, with no trailing zero.
    [[nodiscard]] const std::vector<Count>& coefficients() const { return coefficients_; }
    [[nodiscard]] Count coefficient(std::size_t position) const {
        return position < coefficients_.size() ? coefficients_[position] : 0;
    }
    [[nodiscard]] bool is_constant() const { return coefficients_.empty(); }

    [[nodiscard]] Count at(Indices indices) const {
        Count value = constant_;
        for (std::size_t i = 0; i < coefficients_.size(); ++i) {
            value = checked_add(value, checked_mul(coefficients_[i], indices[i]));
        }
        return value;
    }

    bool operator==(const Affine&) const = default;
    friend Affine operator+(Affine a, const Affine& b);
    friend Affine operator*(Affine a, Count factor);
    friend Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }

private:
    void drop_trailing_zeros();

    Count constant_;
    std::vector<Count> coefficients_;
};

/// A place in a unit's own storage, which may rotate through a ring of buffers:
/// `base + pitch * (turn % depth)`. Only `turn` may use the wave.
struct Place {
    Affine base;
    Affine turn;
    Count depth = 1;
    Count pitch = 0;

    [[nodiscard]] Count at(Indices indices) const {
        if (depth == 1) return base.at(indices);
        const Count rest = turn.at(indices) % depth;
        const Count buffer = rest < 0 ? rest + depth : rest;
        return checked_add(base.at(indices), checked_mul(pitch, buffer));
    }
    bool operator==(const Place&) const = default;
};

}  // namespace tpusim
