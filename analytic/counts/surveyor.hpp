#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analytic/counts/survey.hpp"
#include "analytic/vector/tracker.hpp"

namespace tpusim {

/// Surveys a program's stages in order, since vector cores keep their code and descriptors.
/// A run is read once, with what the text before it has loaded.
class Surveyor {
public:
    explicit Surveyor(const Machine& machine) : machine_(machine) {}

    Survey survey(const Stage& stage);

private:
    struct Core {
        Coord unit;
        VectorTracker tracker;
        /// Each descriptor's base, in terms of the indices that are still in scope.
        std::array<Affine, vec::kDescriptors> bases;
    };

    void survey_grid(const Grid& grid);
    void read(const Body& body);
    void read(const Instruction& instruction);
    void read_vector(Site& site);
    void close_scope(std::size_t indices_left);
    Core& core_at(Coord unit);

    const Machine& machine_;
    std::vector<Core> cores_;
    Survey survey_;
    /// What the next instruction's site starts from.
    Site scope_;
};

}  // namespace tpusim
