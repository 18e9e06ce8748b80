#pragma once

#include <array>
#include <list>
#include <optional>
#include <vector>

#include "analytic/counts/survey.hpp"
#include "analytic/vector/tracker.hpp"

namespace tpusim {

/// Surveys a program's stages in order, since vector cores keep their code and descriptors.
/// A run is read with what the text before it has loaded. Where a loop changes that for its later
/// trips, the first is peeled off; a run that still differs from one execution to the next says so.
class Surveyor {
public:
    explicit Surveyor(const Machine& machine) : machine_(machine) {}

    /// The survey may point into a copy of the stage, which lasts as long as the surveyor.
    Survey survey(const Stage& stage);

private:
    struct Core {
        Coord unit;
        VectorTracker tracker;
        /// Each descriptor's base, in terms of the indices that are still in scope.
        std::array<Affine, vec::kDescriptors> bases;
    };

    /// What a vector core held as a loop began, and the loop's first site.
    struct LoopEntry {
        std::optional<VectorTracker> tracker;
        std::size_t first_site = 0;
    };

    void read(const Stage& stage);
    void survey_grid(const Grid& grid);
    void merge_cores_of_grid();
    LoopEntry enter_loop(const Body& body);
    bool read_later_trips(const LoopEntry& entry);
    void read(const Loop& loop);
    void read(const Body& body);
    void read(const Instruction& instruction);
    void read_vector(Site& site);
    void close_scope(std::size_t indices_left);
    Core& core_at(Coord unit);

    const Machine& machine_;
    std::vector<Core> cores_;
    /// Where cores have no places, one tracker stands for the first so many, and one for the rest.
    Count alike_cores_ = 0;
    std::optional<VectorTracker> other_cores_;
    /// The loops of this stage whose first trip makes a run differ.
    std::vector<const Loop*> unsettled_;
    std::list<Stage> peeled_stages_;
    Survey survey_;
    /// What the next instruction's site starts from.
    Site scope_;
};

}  // namespace tpusim
