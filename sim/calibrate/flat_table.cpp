#include "sim/calibrate/flat_table.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>

#include "analytic/predict.hpp"
#include "sim/calibrate/robust_fit.hpp"

namespace tpusim::calibrate {
namespace {

enum FlatKind : std::uint8_t { kStage, kFill, kGemm, kDrain, kVectorSetup, kVectorRun };
constexpr std::array<FlatCost, 6> kFlatKinds = {{{"stage", "wave"},
                                                 {"fill", "entry"},
                                                 {"gemm", "step"},
                                                 {"drain", "sub-tile"},
                                                 {"vector_setup", "word"},
                                                 {"vector_run", "word filled"}}};
constexpr int kReweightings = 30;
constexpr int kCoordinateSweeps = 300;

/// A run's elements are not in its text, and are counted for the stage.
std::pair<FlatKind, Count> kind_and_elements(const Operation& operation) {
    if (const auto* fill = std::get_if<Fill>(&operation)) return {kFill, fill->entries};
    if (const auto* gemm = std::get_if<Gemm>(&operation)) {
        return {kGemm, checked_mul(gemm->gm * gemm->gn, gemm->nk)};
    }
    if (const auto* drain = std::get_if<Drain>(&operation)) return {kDrain, drain->subtiles};
    if (const auto* code = std::get_if<VectorCode>(&operation)) {
        return {kVectorSetup, std::ssize(code->words)};
    }
    return std::holds_alternative<VectorRun>(operation) ? std::pair(kVectorRun, 0)
                                                        : std::pair(kVectorSetup, 1);
}

/// The share of a stage's work that falls to its busiest unit of a kind.
double busiest_share(const Stage& stage, const StageFigures& figures, UnitKind kind) {
    if (const auto* grid = std::get_if<Grid>(&stage.work)) {
        return static_cast<double>(figures.waves) / static_cast<double>(grid->instances());
    }
    const Count units =
        kind == UnitKind::cluster ? figures.active_clusters : figures.active_vector_cores;
    return 1 / static_cast<double>(std::max<Count>(units, 1));
}

/// Coordinate descent on the normal equations, from where `costs` stand.
void solve_non_negative(const Eigen::MatrixXd& normal, const Eigen::VectorXd& target,
                        Eigen::VectorXd& costs) {
    for (int sweep = 0; sweep < kCoordinateSweeps; ++sweep) {
        for (Eigen::Index i = 0; i < costs.size(); ++i) {
            if (normal(i, i) == 0) continue;
            costs[i] =
                std::max(0.0, costs[i] + (target[i] - normal.col(i).dot(costs)) / normal(i, i));
        }
    }
}

}  // namespace

FlatCounts flat_counts(const Program& program, const Machine& machine) {
    const Figures figures = predict(program, machine).figures;
    FlatCounts counts(2 * kFlatKinds.size());
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
        const Stage& stage = program.stages[i];
        const StageFigures& counted = figures.stages[i];
        const auto add = [&](std::size_t kind, double times, double elements) {
            counts[2 * kind] += times * static_cast<double>(stage.repeats);
            counts[2 * kind + 1] += elements * static_cast<double>(stage.repeats);
        };
        add(kStage, static_cast<double>(stage.launches), static_cast<double>(counted.waves));
        for_each_instruction(stage, [&](const Instruction& instruction) {
            const auto [kind, elements] = kind_and_elements(instruction.operation);
            const double times =
                static_cast<double>(counted.instructions[instruction.id].executions) *
                busiest_share(stage, counted, instruction.unit());
            add(kind, times, times * static_cast<double>(elements));
        });
        add(kVectorRun, 0,
            static_cast<double>(counted.counters.vector_fill_bytes) / kWordBytes.real() *
                busiest_share(stage, counted, UnitKind::vector));
    }
    return counts;
}

std::vector<FlatCost> fit_flat_table(const std::vector<FlatCounts>& programs,
                                     const std::vector<double>& cycles) {
    // Each row is divided by its time, so that it should sum to 1.
    Eigen::MatrixXd shares(programs.size(), 2 * kFlatKinds.size());
    for (Eigen::Index row = 0; row < shares.rows(); ++row) {
        shares.row(row) =
            Eigen::RowVectorXd::Map(programs[row].data(), shares.cols()) / cycles[row];
    }
    Eigen::VectorXd costs = Eigen::VectorXd::Zero(shares.cols());
    for (int pass = 0; pass < kReweightings; ++pass) {
        const Eigen::VectorXd errors = shares.lazyProduct(costs).array() - 1;
        const Eigen::MatrixXd weighted = errors.unaryExpr(&robust_weight).asDiagonal() * shares;
        solve_non_negative(weighted.transpose().lazyProduct(shares), weighted.colwise().sum(),
                           costs);
    }
    std::vector<FlatCost> table(kFlatKinds.begin(), kFlatKinds.end());
    for (Eigen::Index column = 0; column < shares.cols(); ++column) {
        if (shares.col(column).isZero(0)) continue;
        FlatCost& cost = table[column / 2];
        (column % 2 == 0 ? cost.fixed : cost.per_element) = costs[column];
    }
    return table;
}

double flat_cycles(const std::vector<FlatCost>& table, const FlatCounts& counts) {
    double cycles = 0;
    for (std::size_t kind = 0; kind < table.size(); ++kind) {
        cycles += table[kind].fixed.value_or(0) * counts[2 * kind] +
                  table[kind].per_element.value_or(0) * counts[2 * kind + 1];
    }
    return cycles;
}

}  // namespace tpusim::calibrate
