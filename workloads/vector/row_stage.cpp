#include <algorithm>
#include <bit>

#include "isa/base/error.hpp"
#include "workloads/build/cheapest.hpp"
#include "workloads/vector/pipeline.hpp"
#include "workloads/vector/row_piece.hpp"

namespace tpusim {
namespace {

using Role = RowPiece::Role;
using Alternatives = std::vector<std::vector<Grid>>;

/// How many sizes of piece are priced, from the largest that fits.
constexpr std::size_t kMostPriced = 4;

/// Where a fill holds the vector core up, a second buffer would gain nothing.
Count most_buffers(const Machine& machine) {
    return machine.core().background_vector_fills ? 2 : 1;
}

/// A stage whose instances hold whole rows in L1, `rows` at each of their steps.
class HeldRows {
public:
    HeldRows(const RowJob& job, const Machine& machine, Count rows)
        : job_(job),
          machine_(machine),
          rows_(rows),
          bands_(ceil_div(rows, job.band_rows)),
          parts_(ceil_div(std::min(job.rows, job.band_rows), rows)),
          steps_(even_steps()) {}

    [[nodiscard]] std::optional<Grid> grid(Count buffers) const {
        const RowPiece piece(job_, machine_, rows_, job_.columns, buffers);
        if (!piece.fits() || overruns(steps_) || buffers > steps_) return {};
        Code code;
        const Pipeline pipeline(
            code, buffers, [&] { piece.copy(code, Role::parameter, 0); },
            [&](Count buffer) { piece.copy(code, Role::input, buffer); },
            [&](Count buffer) { work(code, piece, buffer); });
        if (code.size() > machine_.vector.imem_words) return {};

        Nest nest;
        const Affine group = nest.dimension("rows", groups(steps_));
        const Affine row = nest.dimension("part", parts_) * rows_;
        const Affine chunk = job_.segments == 1 ? Affine(0)
                                                : nest.dimension("segment", job_.segments) *
                                                      (job_.columns / vec::kChunk);
        nest.setup([&] {
            nest.add(code.instruction());
            piece.describe_walks(nest);
            piece.point(nest, Role::parameter, 0, 0, 0);
        });
        const auto pointer = [&](Role role) {
            return [&, role](const Affine& step) {
                piece.point(nest, role, (step * groups(steps_) + group) * bands_, row, chunk);
            };
        };
        pipeline.add_steps(nest, steps_, pointer(Role::input), pointer(Role::output));
        return nest.finish();
    }

private:
    [[nodiscard]] Count groups(Count steps) const { return ceil_div(job_.bands(), steps * bands_); }
    [[nodiscard]] bool overruns(Count steps) const {
        return groups(steps) * steps * bands_ > job_.bands() + job_.spare_bands();
    }

    /// Enough for one wave, where some number near that shares the rows out evenly.
    [[nodiscard]] Count even_steps() const {
        constexpr Count kTries = 4;
        const Count teams =
            std::max<Count>(machine_.vector_core_count() / (parts_ * job_.segments), 1);
        const Count least = ceil_div(job_.bands(), teams * bands_);
        for (Count steps = least; steps < least + kTries && steps < 2 * least; ++steps) {
            if (!overruns(steps)) return steps;
        }
        return 1;
    }

    void work(Code& code, const RowPiece& piece, Count buffer) const {
        for (Count row = 0; row < rows_ && code.size() <= machine_.vector.imem_words; ++row) {
            for (const RowSweep& sweep : job_.sweeps) {
                piece.open(code, sweep);
                piece.visit(code, sweep, row, buffer);
                piece.close(code, sweep, row, buffer);
            }
        }
        piece.copy(code, Role::output, buffer);
    }

    const RowJob& job_;
    const Machine& machine_;
    Count rows_;
    /// The bands of a piece, and the pieces of a band. One of the two is 1.
    Count bands_;
    Count parts_;
    Count steps_;
};

/// A stage whose instances take a row each, and read it anew for each sweep: in segments of
/// `columns`, and then what is left.
class LongRows {
public:
    LongRows(const RowJob& job, const Machine& machine, Count columns)
        : job_(job),
          machine_(machine),
          columns_(columns),
          segments_((job.columns - 1) / columns),
          buffers_(std::min(most_buffers(machine), segments_)),
          whole_(job, machine, 1, columns, buffers_),
          rest_(job, machine, 1, job.columns - segments_ * columns, 1) {}

    std::optional<Grid> grid() {
        if (!whole_.fits()) return {};
        std::vector<std::pair<Pipeline, Pipeline>> sweeps;
        sweeps.reserve(job_.sweeps.size());
        for (const RowSweep& sweep : job_.sweeps) {
            const Pipeline segments = pipeline(sweep, whole_);
            sweeps.emplace_back(segments, pipeline(sweep, rest_));
        }
        if (code_.size() > machine_.vector.imem_words) return {};

        Nest nest;
        const Affine band = nest.dimension("band", job_.bands());
        const Affine row = nest.dimension("row", std::min(job_.rows, job_.band_rows));
        nest.setup([&] { nest.add(code_.instruction()); });
        const auto pointer = [&](Count first, std::vector<Role> roles) {
            return [&, first, roles = std::move(roles)](const Affine& segment) {
                for (const Role role : roles) {
                    const bool stays = role == Role::output && job_.reduces();
                    whole_.point(nest, role, band, row,
                                 (segment + first) * (stays ? 0 : columns_ / vec::kChunk));
                }
            };
        };
        const std::vector<Role> read = {Role::input, Role::parameter};
        for (const auto& [segments, rest] : sweeps) {
            whole_.describe_walks(nest);
            segments.add_steps(nest, segments_, pointer(0, read), pointer(0, {Role::output}));
            rest_.describe_walks(nest);
            rest.add_steps(nest, 1, pointer(segments_, read), pointer(segments_, {Role::output}));
        }
        return nest.finish();
    }

private:
    Pipeline pipeline(const RowSweep& sweep, const RowPiece& piece) {
        const bool ends_job = &sweep == &job_.sweeps.back();
        const bool ends_row = &piece == &rest_;
        const auto open = [&] {
            if (!ends_row) piece.open(code_, sweep);
        };
        const auto fill = [&](Count buffer) {
            piece.copy(code_, Role::input, buffer);
            if (ends_job) piece.copy(code_, Role::parameter, buffer);
        };
        const auto work = [&](Count buffer) {
            piece.visit(code_, sweep, 0, buffer);
            if (ends_row) piece.close(code_, sweep, 0, buffer);
            if (ends_job && (ends_row || !job_.reduces())) piece.copy(code_, Role::output, buffer);
        };
        return {code_, ends_row ? 1 : buffers_, open, fill, work};
    }

    const RowJob& job_;
    const Machine& machine_;
    Count columns_;
    Count segments_;
    Count buffers_;
    RowPiece whole_;
    RowPiece rest_;
    Code code_;
};

/// From the largest pieces that still give most vector cores some work.
Alternatives held_row_stages(const RowJob& job, const Machine& machine) {
    const Count share = std::min(
        job.rows, ceil_div(checked_mul(job.rows, job.segments), machine.vector_core_count()));
    const auto largest = static_cast<std::uint64_t>(std::min(share, machine.vector.l1_words));
    Alternatives alternatives;
    for (auto most = static_cast<Count>(std::bit_ceil(largest));
         most > 0 && alternatives.size() < kMostPriced;) {
        const Count rows = most < job.band_rows ? divisor_up_to(job.band_rows, most)
                                                : most / job.band_rows * job.band_rows;
        const HeldRows stage(job, machine, rows);
        std::optional<Grid> grid;
        for (Count buffers = most_buffers(machine); buffers > 0 && !grid; --buffers) {
            grid = stage.grid(buffers);
        }
        if (grid) alternatives.push_back({std::move(*grid)});
        most = std::min(most / 2, rows - 1);
    }
    return alternatives;
}

void add_long_row_stages(Alternatives& alternatives, const RowJob& job, const Machine& machine) {
    if (job.segments > 1) return;
    const Count slice = RowPiece::slice_columns(machine);
    const Count most = std::min(job.columns - 1, machine.vector.l1_words * vec::kChunk) / slice;
    for (Count slices = most; slices > 0 && alternatives.size() < kMostPriced; slices /= 2) {
        if (auto grid = LongRows(job, machine, slices * slice).grid())
            alternatives.push_back({std::move(*grid)});
    }
}

}  // namespace

std::optional<Grid> row_by_row_stage(const RowJob& job, const Machine& machine) {
    const Count steps = ceil_div(job.rows, machine.vector_core_count());
    return HeldRows(job, machine, 1).grid(std::min(most_buffers(machine), steps));
}

Grid row_stage(const RowJob& job, const Machine& machine) {
    require_vector_format(machine, job.inputs.front().format);
    require_vector_format(machine, job.outputs.front().format);
    Alternatives alternatives = held_row_stages(job, machine);
    // A row that L1 holds only once cannot overlap its own fill, as its segments can.
    if (alternatives.empty() ||
        !RowPiece(job, machine, 1, job.columns, most_buffers(machine)).fits()) {
        add_long_row_stages(alternatives, job, machine);
    }
    if (alternatives.empty()) {
        refuse(
            "a vector core of {} cannot hold one register's worth of each operand, and the code "
            "for "
            "it; raise vector.l1_words, vector.max_walk or vector.imem_words",
            machine.name);
    }
    return std::move(alternatives[cheapest(alternatives, machine)].front());
}

}  // namespace tpusim
