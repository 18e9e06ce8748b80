#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sim/sweep/score/designs.hpp"
#include "sim/sweep/score/point_names.hpp"

namespace tpusim::sweep {

struct DerivedColumn {
    std::string name;
    std::string expression;
    Formula formula;
};

/// What one model's figures make of a design. Numbers are in their formulas' units, and NaN where
/// they are not known.
struct DesignScore {
    /// Whether the model has figures for all its points. Otherwise it has no score.
    bool complete = false;
    /// By column, then by workload.
    std::vector<std::vector<double>> derived;
    /// By workload: the ranked figure, and the positions of the constraints that it breaks.
    std::vector<double> ranked;
    std::vector<std::vector<std::size_t>> violated;
    /// Of the constraints, those that are broken because no workload has what they name.
    std::vector<std::size_t> undecided;
    /// The ranked figure's geometric mean over the workloads.
    double score = 0;

    [[nodiscard]] bool meets_constraints() const;
    /// A column's value where all the workloads that have one agree, and otherwise NaN.
    [[nodiscard]] double shared(std::size_t column) const;
};

/// A sweep's derived columns, constraints and ranking. It keeps an order once it is asked for, so
/// make a new one if the table gains figures after that.
class Scores {
public:
    /// `table` must outlive it. Refuses a bad formula.
    explicit Scores(const Table& table);

    [[nodiscard]] const Table& table() const { return table_; }
    [[nodiscard]] const Designs& designs() const { return designs_; }
    [[nodiscard]] const std::vector<DerivedColumn>& columns() const { return columns_; }
    /// A figure or a column, its unit, and whether the most of it is best.
    [[nodiscard]] const std::string& ranked_name() const { return ranked_name_; }
    [[nodiscard]] std::string ranked_unit() const { return ranked_.type.unit.text(); }
    [[nodiscard]] bool ranks_most() const { return most_; }
    /// Whether a formula reads a key of the machine, and so the config's file.
    [[nodiscard]] bool reads_configs() const { return names_.reads_configs(); }

    DesignScore of(Count design, Model model);
    /// The simulator's where it has all the design's points, and otherwise the prediction's.
    DesignScore latest(Count design);
    /// What designs are ranked by, the least first. Infinite where the score is not known.
    [[nodiscard]] double cost(const DesignScore& score) const;
    /// The designs that meet the constraints by `model`, best first. A tie goes to the earlier.
    const std::vector<Count>& order(Model model);
    /// Up to `count` designs that nothing rules out: the simulated in their order, then the others.
    std::vector<Count> best(Count count);

private:
    FormulaName find_name(const std::string& name);
    Formula parse(const WrittenFormula& written, FormulaType::Kind kind);
    void add_column(const WrittenFormula& written);
    void read_ranking(std::string_view text);

    const Table& table_;
    Designs designs_;
    PointNames names_;
    std::vector<DerivedColumn> columns_;
    std::vector<Formula> constraints_;
    Formula ranked_;
    std::string ranked_name_;
    bool most_ = false;
    std::array<std::optional<std::vector<Count>>, kModels.size()> orders_;
};

}  // namespace tpusim::sweep
