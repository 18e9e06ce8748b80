#include <algorithm>
#include <array>
#include <bit>

#include "isa/base/error.hpp"
#include "workloads/build/cheapest.hpp"
#include "workloads/vector/row_piece.hpp"

namespace tpusim {
namespace {

using Role = RowPiece::Role;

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

    /// With two buffers, the next step's rows arrive while this one's are worked on.
    std::optional<Grid> grid(Count buffers) {
        const RowPiece piece(job_, machine_, rows_, job_.columns, buffers);
        if (!piece.fits() || overruns(steps_) || buffers > steps_) return {};
        const Code code = buffers == 1 ? serial_code(piece) : overlapped_code(piece);
        if (code.size() > machine_.vector.imem_words) return {};

        Nest nest;
        const Affine group = nest.dimension("rows", groups(steps_));
        const Affine row = nest.dimension("part", parts_) * rows_;
        nest.setup([&] {
            nest.add(code.instruction());
            piece.describe_walks(nest);
            piece.point(nest, Role::parameter, 0, 0, 0);
        });
        const Pointer point = [&](Role role, const Affine& step) {
            piece.point(nest, role, (step * groups(steps_) + group) * bands_, row, 0);
        };
        buffers == 1 ? serial_steps(nest, point) : overlapped_steps(nest, point);
        return nest.finish();
    }

private:
    using Pointer = std::function<void(Role, const Affine& step)>;

    [[nodiscard]] Count groups(Count steps) const { return ceil_div(job_.bands(), steps * bands_); }
    [[nodiscard]] bool overruns(Count steps) const {
        return groups(steps) * steps * bands_ > job_.bands() + job_.spare_bands();
    }

    /// Enough for one wave, where some number near that shares the rows out evenly.
    [[nodiscard]] Count even_steps() const {
        constexpr Count kTries = 4;
        const Count teams = std::max<Count>(machine_.vector_core_count() / parts_, 1);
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
        code.add(vec::halt());
    }

    Code serial_code(const RowPiece& piece) {
        Code code;
        piece.copy(code, Role::parameter, 0);
        filling_[0] = code.entry();
        piece.copy(code, Role::input, 0);
        code.add(vec::barrier());
        work(code, piece, 0);
        return code;
    }

    void serial_steps(Nest& nest, const Pointer& point) const {
        const auto run = [&](const Affine& step, Count pc) {
            point(Role::input, step);
            point(Role::output, step);
            nest.add(VectorRun{pc});
        };
        run(0, 0);
        nest.loop("step", steps_ - 1, [&](const Affine& step) { run(step + 1, filling_[0]); });
    }

    Code overlapped_code(const RowPiece& piece) {
        Code code;
        piece.copy(code, Role::parameter, 0);
        piece.copy(code, Role::input, 0);
        code.add(vec::halt());
        for (Count buffer = 0; buffer < 2; ++buffer) {
            filling_[buffer] = code.entry();
            piece.copy(code, Role::input, 1 - buffer);
            working_[buffer] = code.entry();
            work(code, piece, buffer);
        }
        return code;
    }

    /// A fill names its place in L1 in the code, so the loop takes two steps a trip.
    void overlapped_steps(Nest& nest, const Pointer& point) const {
        const auto run = [&](const Affine& step, Count buffer) {
            point(Role::input, step + 1);
            point(Role::output, step);
            nest.add(VectorRun{filling_[buffer]});
        };
        point(Role::input, 0);
        nest.add(VectorRun{});
        const Count last = steps_ - 1;
        nest.loop("pair", last / 2, [&](const Affine& pair) {
            run(pair * 2, 0);
            run(pair * 2 + 1, 1);
        });
        if (last % 2 == 1) run(last - 1, 0);
        point(Role::output, last);
        nest.add(VectorRun{working_[last % 2]});
    }

    const RowJob& job_;
    const Machine& machine_;
    Count rows_;
    /// The bands of a piece, and the pieces of a band. One of the two is 1.
    Count bands_;
    Count parts_;
    Count steps_;
    /// By buffer: where the code starts with the fills, and after them.
    std::array<Count, 2> filling_{};
    std::array<Count, 2> working_{};
};

/// The runs of one sweep along a row that is read in segments.
struct SweepEntries {
    Count open;
    Count whole;
    Count last;
};

SweepEntries write_long_sweep(Code& code, const RowJob& job, const RowSweep& sweep,
                              const RowPiece& whole, const RowPiece& last) {
    const bool ends_job = &sweep == &job.sweeps.back();
    const auto segment = [&](const RowPiece& piece) {
        const Count pc = code.entry();
        piece.copy(code, Role::input, 0);
        if (ends_job) piece.copy(code, Role::parameter, 0);
        code.add(vec::barrier());
        piece.visit(code, sweep, 0, 0);
        if (&piece == &last) piece.close(code, sweep, 0, 0);
        if (ends_job && (&piece == &last || !job.reduces())) piece.copy(code, Role::output, 0);
        code.add(vec::halt());
        return pc;
    };
    const Count open = code.entry();
    whole.open(code, sweep);
    code.add(vec::halt());
    return {open, segment(whole), segment(last)};
}

/// A stage for rows that L1 cannot hold: each sweep reads its row anew, `columns` at a time.
std::optional<Grid> long_rows(const RowJob& job, const Machine& machine, Count columns) {
    const Count segments = (job.columns - 1) / columns;
    const RowPiece whole(job, machine, 1, columns, 1);
    const RowPiece last(job, machine, 1, job.columns - segments * columns, 1);
    if (!whole.fits()) return {};
    Code code;
    std::vector<SweepEntries> entries;
    entries.reserve(job.sweeps.size());
    for (const RowSweep& sweep : job.sweeps) {
        entries.push_back(write_long_sweep(code, job, sweep, whole, last));
    }
    if (code.size() > machine.vector.imem_words) return {};

    Nest nest;
    const Affine band = nest.dimension("band", job.bands());
    const Affine row = nest.dimension("row", std::min(job.rows, job.band_rows));
    nest.setup([&] { nest.add(code.instruction()); });
    const auto run = [&](const Affine& segment, Count pc) {
        for (const Role role : {Role::input, Role::parameter, Role::output}) {
            whole.point(nest, role, band, row, segment * (columns / vec::kChunk));
        }
        nest.add(VectorRun{pc});
    };
    for (const SweepEntries& sweep : entries) {
        nest.add(VectorRun{sweep.open});
        whole.describe_walks(nest);
        nest.loop("segment", segments, [&](const Affine& segment) { run(segment, sweep.whole); });
        last.describe_walks(nest);
        run(segments, sweep.last);
    }
    return nest.finish();
}

/// The largest few pieces that still give most cores some work.
std::vector<std::vector<Grid>> held_row_stages(const RowJob& job, const Machine& machine) {
    constexpr std::size_t kMostPriced = 4;
    const Count share = ceil_div(job.rows, machine.vector_core_count());
    std::vector<std::vector<Grid>> ways;
    const auto largest = static_cast<std::uint64_t>(std::min(share, usable_l1_words(machine)));
    auto most = static_cast<Count>(std::bit_ceil(largest));
    for (Count rows = 0; most > 0 && ways.size() < kMostPriced;
         most = std::min(most / 2, rows - 1)) {
        rows = most < job.band_rows ? divisor_up_to(job.band_rows, most)
                                    : most / job.band_rows * job.band_rows;
        HeldRows stage(job, machine, rows);
        // On a mesh a fill holds the core up, so a second buffer would gain nothing.
        std::optional<Grid> grid = machine.is_mesh() ? std::nullopt : stage.grid(2);
        if (!grid) grid = stage.grid(1);
        if (grid) ways.push_back({std::move(*grid)});
    }
    return ways;
}

}  // namespace

Grid row_stage(const RowJob& job, const Machine& machine) {
    require_vector_format(machine, job.inputs.front().format);
    require_vector_format(machine, job.outputs.front().format);
    std::vector<std::vector<Grid>> ways = held_row_stages(job, machine);
    if (!ways.empty()) return std::move(ways[cheapest(ways, machine)].front());
    const Count slice = RowPiece::slice_columns(machine);
    const Count most = std::min(job.columns, usable_l1_words(machine) * vec::kChunk) / slice;
    for (Count slices = most; slices > 0; slices /= 2) {
        if (auto grid = long_rows(job, machine, slices * slice)) return std::move(*grid);
    }
    refuse(
        "a vector core of {} cannot hold one register's worth of each operand, and the code for "
        "it; raise vector.l1_words, vector.max_walk or vector.imem_words",
        machine.name);
}

}  // namespace tpusim
