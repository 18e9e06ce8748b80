#pragma once

#include <optional>
#include <vector>

#include "analytic/counts/survey.hpp"
#include "analytic/predict.hpp"

namespace tpusim {

/// Adds up the bracket of a mesh's program, stage by stage.
class BracketSum {
public:
    void add(const Survey& survey);
    /// Absent once a vector core has taken part, since its figure needs the kernel's source.
    [[nodiscard]] std::optional<Bracket> total() const;

private:
    struct Load {
        Coord unit;
        Cycles cycles;
    };
    [[nodiscard]] Bracket with_open_stage() const;

    Bracket closed_;
    /// The stage that a further round may continue.
    std::vector<Load> loads_;
    Cycles fills_;
    bool priced_ = true;
};

}  // namespace tpusim
