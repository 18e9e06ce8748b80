#pragma once

#include <functional>
#include <string>
#include <vector>

#include "isa/program/program.hpp"

namespace tpusim {

// analytic/ has a Nest too, and the linker must not take one's members for the other's.
inline namespace building {

/// Builds a grid: first its dimensions, then the loop nest of one instance.
///
///     Nest nest;
///     const Affine row = nest.dimension("row", rows);
///     nest.loop("k", steps, [&](const Affine& k) { nest.add(Fill{...}); });
///     Grid grid = nest.finish();
///
/// A dimension or a loop of size 1 leaves no trace in the program, and its index is 0.
class Nest {
public:
    using Block = std::function<void(const Affine& index)>;

    /// The last one added runs fastest.
    Affine dimension(std::string name, Count size);
    /// How many instances this unit has already run. Only a Place's turn may use it.
    static Affine wave() { return Affine::index(kWaveIndex); }

    void loop(std::string name, const Affine& trips, const Block& block);
    void add(Operation operation);
    /// What `block` adds runs once on each unit, ahead of its first instance. Call it outside
    /// every loop.
    void setup(const std::function<void()>& block);

    Grid finish();

private:
    Grid grid_;
    Body body_;
    std::size_t open_loops_ = 0;
};

}  // namespace building

/// `depth` buffers, `pitch` apart from `base` on, of which `turn` picks one.
Place ring(const Affine& base, const Affine& turn, Count depth, Count pitch);

}  // namespace tpusim
