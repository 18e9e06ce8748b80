#pragma once

#include <vector>

#include "workloads/vector/column_view.hpp"

namespace tpusim {

/// One stage that copies runs of rows between matrices of one width. An instance takes some strips
/// of every run, so the runs need not be alike.
class RowCopies {
public:
    /// A run's first row, and the rows from it to the next run's, which are whole bands.
    struct Rows {
        ColumnView view;
        Count first = 0;
        Count step = 0;
    };
    /// One loop of a copy, with strides in bytes.
    struct Step {
        Count size = 1;
        Count from = 0;
        Count to = 0;
    };
    /// Chunks to copy, by loops from the innermost out.
    struct Copy {
        Count from = 0;
        Count to = 0;
        std::vector<Step> steps;
        /// From one strip to the next.
        Step strip;
    };

    /// `from` has 16 bits, and `to` is the same or fp8. Where a row of fp8 ends in the middle of a
    /// word, the row after it gets finite values too.
    RowCopies(const Machine& machine, Count columns, NumberFormat from, NumberFormat to);

    /// `runs` times `rows` rows. Where both sides have bands, a row has the same place in both.
    void add(const Rows& from, const Rows& to, Count rows, Count runs = 1);
    [[nodiscard]] Grid stage() const;

private:
    const Machine& machine_;
    Count strips_;
    NumberFormat from_;
    NumberFormat to_;
    std::vector<Copy> copies_;
};

}  // namespace tpusim
