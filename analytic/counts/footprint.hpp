#pragma once

#include <vector>

#include "analytic/counts/survey.hpp"

namespace tpusim {

/// The addresses of one store that a stage touches. Under a triangular loop, or in a run that
/// varies, a region may hold addresses that no execution reaches; the `surely_` lists leave such
/// regions out.
struct Touched {
    std::vector<Region> read;
    std::vector<Region> surely_read;
    std::vector<Region> written;
    std::vector<Region> surely_written;
    /// Read or written.
    Bytes distinct;

    [[nodiscard]] std::vector<Region> all() const;
};

struct Footprint {
    Touched gmem;
    Touched on_chip;
    /// By Instruction::id.
    std::vector<Bytes> by_site;
};

/// What an access reaches over the whole of a nest, taking each loop at its most trips.
Region region_of(const IndexNest& nest, const Access& access);

Footprint footprint_of(const Survey& survey);

}  // namespace tpusim
