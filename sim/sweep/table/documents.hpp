#pragma once

#include "sim/sweep/score/scores.hpp"

namespace tpusim::sweep {

/// Makes the JSON of a table's points and designs.
class Documents {
public:
    /// `table` must outlive it.
    explicit Documents(const Table& table) : scores_(table) {}

    Scores& scores() { return scores_; }
    /// One line of results.jsonl.
    Json point(Count index);
    Json design(Count index);

private:
    /// Sets `meets_constraints` and `violated`, for one workload or for all.
    void add_constraints(Json& json, const DesignScore& score,
                         std::optional<std::size_t> workload) const;
    [[nodiscard]] Json axis_values(Count point, bool with_workloads) const;

    Scores scores_;
};

/// The whole of --json.
Json table_json(const Table& table);

}  // namespace tpusim::sweep
