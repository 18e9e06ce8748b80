#pragma once

#include <algorithm>
#include <array>

#include "isa/program/instruction.hpp"
#include "isa/vector/instruction.hpp"

namespace tpusim::vec {

struct Descriptor {
    struct Dimension {
        Count stride = 0;
        Count bound = 1;
    };
    Count base = 0;
    /// Innermost first.
    std::array<Dimension, kDimensions> dimensions{};

    [[nodiscard]] Count steps() const {
        Count product = 1;
        for (const Dimension& dimension : dimensions) {
            product = checked_mul(product, dimension.bound);
        }
        return product;
    }
};

/// A position in a descriptor's walk. It stays on the last step once it gets there.
class Walk {
public:
    Walk() = default;
    explicit Walk(const Descriptor& descriptor)
        : dimensions_(descriptor.dimensions), address_(descriptor.base) {}

    [[nodiscard]] Count address() const { return address_; }

    /// Returns false if this was the last step.
    bool step() {
        Count rewind = 0;
        for (std::size_t i = 0; i < dimensions_.size(); ++i) {
            if (indices_[i] + 1 < dimensions_[i].bound) {
                ++indices_[i];
                std::fill_n(indices_.begin(), i, 0);
                address_ += dimensions_[i].stride - rewind;
                return true;
            }
            rewind += indices_[i] * dimensions_[i].stride;
        }
        return false;
    }

private:
    std::array<Descriptor::Dimension, kDimensions> dimensions_{};
    std::array<Count, kDimensions> indices_{};
    Count address_ = 0;
};

/// A walk over memory, as a walk over runs of words that lie end to end.
struct Runs {
    explicit Runs(const Descriptor& descriptor) : starts(descriptor) {
        for (Descriptor::Dimension& dimension : starts.dimensions) {
            if (dimension.bound > 1 && dimension.stride != words * kWordBytes.count()) break;
            words *= dimension.bound;
            dimension = {};
        }
    }

    Descriptor starts;
    Count words = 1;
};

}  // namespace tpusim::vec
