#include "workloads/language/vector_storage.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"

namespace tpusim::language {
namespace {

/// Joins loops that carry on from one another.
Strides merged_strides(const Strides& strides) {
    Strides merged;
    for (const Stride& stride : strides) {
        if (stride.bound == 1) continue;
        if (!merged.empty() && merged.back().bound * merged.back().step == stride.step) {
            merged.back().bound *= stride.bound;
        } else {
            merged.push_back(stride);
        }
    }
    return merged;
}

class FramePlanner {
public:
    FramePlanner(const TileProgram& program, const Schedule& schedule, const Lifetimes& lifetimes,
                 const TensorViews& views, const Machine& machine, VectorStorage& storage)
        : program_(program),
          schedule_(schedule),
          lifetimes_(lifetimes),
          views_(views),
          machine_(machine),
          chunk_(program.target.chunk),
          storage_(storage),
          homes_(schedule.homes.size()) {}

    void plan(int spare_registers) {
        find_ramps();
        const Count ramps = storage_.ramp_lines ? (1 + *storage_.ramp_lines) * kHomeWords : 0;
        // More bands keep more homes out of registers, which may call for more bands again.
        Count kept = ramps;
        for (Count assumed = -1; assumed < kept;) {
            assumed = kept;
            storage_.frames.clear();
            for (const TileRun& run : schedule_.runs) {
                storage_.frames.push_back(widest_frame(run, kept));
            }
            kept = checked_add(ramps, place_homes(ramps, spare_registers));
        }
        Count next = kept;
        for (const std::size_t id : runs_by_depth(program_, schedule_)) {
            RunFrame& frame = storage_.frames[id];
            // Frames that share words take turns, so they lie apart while there is room.
            const Count first = std::min(next, usable_l1_words(machine_) - frame.words);
            next = first + frame.words;
            frame = frame_of(schedule_.runs[id], frame.lines, first);
            for (const auto& [home, life] : lifetimes_.homes) {
                const std::optional<int> held = homes_[home].first_register;
                if (held && life.least <= lifetimes_.runs[id] &&
                    lifetimes_.runs[id] <= life.greatest) {
                    frame.held_registers |= ((1U << chunks_of(schedule_.homes[home])) - 1) << *held;
                }
            }
        }
    }

private:
    struct HomePlace {
        std::optional<int> first_register;
        Count word = 0;
    };

    [[nodiscard]] Count chunks_of(Extent shape) const {
        return ceil_div(shape.columns, chunk_.columns);
    }
    [[nodiscard]] Count lines_of(Count rows) const { return ceil_div(rows, chunk_.rows); }

    void find_ramps() {
        for (const TileRun& run : schedule_.runs) {
            for (const ValueId id : run.values) {
                const TileValue& value = program_.values[id];
                if (value.op != Op::row_ramp && value.op != Op::lane_ramp) continue;
                storage_.ramp_lines =
                    std::max(storage_.ramp_lines.value_or(0), lines_of(value.shape.rows));
            }
        }
    }

    /// Gives the words that those in L1 take.
    Count place_homes(Count first_word, int spare_registers) {
        struct Users {
            std::size_t depth = 0;
            std::set<Count> lines;
            bool banded = false;
        };
        std::vector<Users> users(homes_.size());
        for (std::size_t id = 0; id < schedule_.runs.size(); ++id) {
            const TileRun& run = schedule_.runs[id];
            const auto note = [&](HomeId home) {
                users[home].depth = std::max(users[home].depth, program_.scopes[run.scope].depth);
                users[home].lines.insert(storage_.frames[id].lines);
                users[home].banded = users[home].banded || storage_.frames[id].bands > 1;
            };
            for (const auto& input : run.inputs) note(input.second);
            for (const Sink& sink : run.sinks) {
                if (sink.kind == Sink::Kind::home) note(sink.target);
            }
        }
        std::vector<HomeId> order(homes_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](HomeId home) {
            return std::pair(users[home].depth, schedule_.homes[home].columns);
        });
        Packing registers;
        Packing words;
        for (const HomeId home : order) {
            const Extent shape = schedule_.homes[home];
            const Interval life = lifetimes_.homes.at(home);
            const Count chunks = chunks_of(shape);
            if (!users[home].banded && users[home].lines.size() == 1 &&
                registers.find(chunks, life) + chunks <= vec::kRegisters - spare_registers) {
                homes_[home] = {static_cast<int>(registers.take(chunks, life))};
            } else {
                const Count size = checked_mul(chunks, lines_of(shape.rows) * kHomeWords);
                homes_[home] = {std::nullopt, first_word + words.take(size, life)};
            }
        }
        return words.end();
    }

    [[nodiscard]] L1Tile column_tile(Extent shape, Count word, Count lines) const {
        L1Tile tile{.chunks = chunks_of(shape),
                    .block = {lines_of(shape.rows), 1},
                    .one_line = shape.rows == 1,
                    .word = word};
        tile.inside = {merged_strides({{kHomeWords, 1}, {lines, tile.one_line ? 0 : kHomeWords}}),
                       tile.one_line || lines == tile.block.rows ? 0 : lines * kHomeWords};
        return tile;
    }

    [[nodiscard]] L1Tile home_tile(HomeId home, Count lines) const {
        L1Tile tile = column_tile(schedule_.homes[home], homes_[home].word, lines);
        tile.first_register = homes_[home].first_register;
        return tile;
    }

    /// A band of a tile that lies as it does in memory or in the cluster.
    [[nodiscard]] L1Tile moved_tile(Extent shape, NumberFormat format, bool blocked,
                                    Count lines) const {
        const Count side = machine_.cluster.subtile;
        L1Tile tile{.format = format,
                    .chunks = chunks_of(shape),
                    .block = blocked ? Extent{side / chunk_.rows, side / chunk_.columns} : Extent{},
                    .one_line = shape.rows == 1};
        const Count words = tile.chunk_words();
        tile.inside.strides = merged_strides(
            tile.one_line ? Strides{{words, 1}, {lines, 0}}
                          : Strides{{words, 1},
                                    {tile.block.rows, tile.block.columns * words},
                                    {tile.block_rows(lines), tile.block_row_words()}});
        return tile;
    }

    [[nodiscard]] L1Tile memory_tile(const TileRun& run, Extent shape, const TensorView& view,
                                     Count lines) const {
        L1Tile tile = moved_tile(run.flat_columns ? Extent{run.rows, *run.flat_columns} : shape,
                                 view.stored.format, view.stored.layout.block.rows > 1, lines);
        const Count pitch =
            run.flat_columns ? (kWordBytes * tile.block_row_words()).count() : view.pitch();
        tile.band_bytes = tile.one_line ? 0 : checked_mul(tile.block_rows(lines), pitch);
        tile.outside = {merged_strides({{tile.block_row_words(), kWordBytes.count()},
                                        {tile.block_rows(lines), pitch}}),
                        0, true};
        return tile;
    }

    [[nodiscard]] std::optional<L1Tile> source_tile(const TileRun& run, ValueId id,
                                                    Count lines) const {
        const TileValue& value = program_.values[id];
        if (value.op == Op::load) return memory_tile(run, value.shape, views_.of_load(id), lines);
        if (value.op == Op::sum) {
            return moved_tile(value.shape, machine_.core().result_format.value_or(kHomeFormat),
                              true, lines);
        }
        if (value.op == Op::row_ramp) return column_tile(value.shape, kHomeWords, lines);
        if (value.op != Op::lane_ramp && value.op != Op::index) return std::nullopt;
        L1Tile tile = column_tile({}, 0, lines);
        if (value.op == Op::index) tile.outside = {{{kHomeWords, kWordBytes.count()}}, 0, true};
        return tile;
    }

    [[nodiscard]] L1Tile sink_tile(const TileRun& run, const Sink& sink, Count lines) const {
        const Target& target = program_.target;
        if (sink.kind == Sink::Kind::home) return home_tile(sink.target, lines);
        if (sink.kind == Sink::Kind::store) {
            const Extent size = program_.stores[sink.target].slice.size;
            return memory_tile(run, {target.padded(size).rows, target.whole_granules(size).columns},
                               views_.output(), lines);
        }
        L1Tile tile = moved_tile(target.whole_granules(schedule_.rings[sink.target].operand.size),
                                 views_.operand_format(), true, lines);
        tile.outside = {{{tile.block_rows(lines) * tile.block_row_words(), 1}}, 0, true};
        return tile;
    }

    [[nodiscard]] RunFrame frame_of(const TileRun& run, Count lines, Count first) const {
        RunFrame frame{lines, lines_of(run.rows) / lines, first};
        const auto take_words = [&](L1Tile& tile, Count held_lines) {
            tile.word = first + frame.words;
            frame.words = checked_add(
                frame.words, checked_mul(tile.block_rows(held_lines), tile.block_row_words()));
        };
        for (const auto& [id, home] : run.inputs) frame.sources[id] = home_tile(home, lines);
        for (const ValueId id : run.values) {
            std::optional<L1Tile> tile = source_tile(run, id, lines);
            if (!tile) continue;
            if (tile->outside) {
                take_words(*tile, lines);
                frame.fetches.push_back(id);
            } else if (program_.values[id].op == Op::sum) {
                // A cluster that cannot drain part of a tile hands over all of it.
                const bool whole =
                    !machine_.core().accumulator_offsets && frame.bands > 1 && !tile->one_line;
                take_words(*tile, whole ? lines * frame.bands : lines);
                if (whole)
                    tile->inside.band_step = tile->block_rows(lines) * tile->block_row_words();
            }
            frame.sources[id] = *tile;
        }
        std::set<ValueId> overwritten;
        for (const Sink& sink : run.sinks) {
            L1Tile& tile = frame.sinks.emplace_back(sink_tile(run, sink, lines));
            if (sink.kind == Sink::Kind::home) {
                tile.in_place = std::ranges::count(run.inputs, sink.target,
                                                   &std::pair<ValueId, HomeId>::second) > 0;
                continue;
            }
            const auto like = std::ranges::find_if(frame.fetches, [&](ValueId id) {
                const L1Tile& source = frame.sources.at(id);
                return program_.values[id].op == Op::load && source.format == tile.format &&
                       source.chunks == tile.chunks && source.block == tile.block &&
                       source.one_line == tile.one_line && !overwritten.contains(id);
            });
            tile.in_place = like != frame.fetches.end();
            if (tile.in_place) {
                tile.word = frame.sources.at(*like).word;
                overwritten.insert(*like);
            } else {
                take_words(tile, lines);
            }
        }
        return frame;
    }

    /// Empty where the frame will do.
    [[nodiscard]] std::string misfit(const RunFrame& frame, Count kept_words) const {
        if (checked_add(frame.words, kept_words) > usable_l1_words(machine_)) {
            return fmt::format("its tiles take {} words of the vector L1, and {} has {}",
                               grouped(frame.words + kept_words), machine_.name,
                               grouped(usable_l1_words(machine_)));
        }
        const auto too_long = [&](const L1Tile& tile) {
            constexpr Count kLargestBound = 0xFFFF;
            return tile.outside && (!can_walk(tile.outside->strides, machine_) ||
                                    std::ranges::any_of(tile.outside->strides, [](Stride stride) {
                                        return stride.bound > kLargestBound;
                                    }));
        };
        const auto source_too_long = [&](ValueId id) { return too_long(frame.sources.at(id)); };
        if (std::ranges::any_of(frame.fetches, source_too_long) ||
            std::ranges::any_of(frame.sinks, too_long)) {
            return fmt::format("a row of its tiles is more than {}'s vector.max_walk of {} words",
                               machine_.name, grouped(machine_.vector.max_walk));
        }
        return {};
    }

    [[nodiscard]] RunFrame widest_frame(const TileRun& run, Count kept_words) const {
        const Count all = lines_of(run.rows);
        const RunFrame whole = frame_of(run, all, 0);
        Count unit = 1;
        const auto widen = [&](const L1Tile& tile) {
            if (!tile.one_line) unit = std::max(unit, tile.block.rows);
        };
        for (const ValueId id : run.values) {
            const Op op = program_.values[id].op;
            if (op == Op::load || op == Op::sum) widen(whole.sources.at(id));
        }
        for (const L1Tile& tile : whole.sinks) {
            if (tile.outside) widen(tile);
        }
        std::string reason =
            fmt::format("{}'s vector.max_length is under a sub-tile's {} rows of {}", machine_.name,
                        unit, vec::kChunk);
        for (Count lines = std::min(all, machine_.vector.max_length / vec::kChunk); lines >= unit;
             --lines) {
            if (all % lines != 0 || lines % unit != 0) continue;
            RunFrame frame = lines == all ? whole : frame_of(run, lines, 0);
            reason = misfit(frame, kept_words);
            if (reason.empty()) return frame;
        }
        refuse(
            "{}: the vector core cannot do this, as {}; use smaller tiles, or a loop over their "
            "columns",
            run.place, reason);
    }

    const TileProgram& program_;
    const Schedule& schedule_;
    const Lifetimes& lifetimes_;
    const TensorViews& views_;
    const Machine& machine_;
    Extent chunk_;
    VectorStorage& storage_;
    std::vector<HomePlace> homes_;
};

}  // namespace

std::vector<std::size_t> runs_by_depth(const TileProgram& program, const Schedule& schedule) {
    std::vector<std::size_t> order(schedule.runs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t id) {
        return program.scopes[schedule.runs[id].scope].depth;
    });
    return order;
}

VectorStorage::VectorStorage(const TileProgram& program, const Schedule& schedule,
                             const Lifetimes& lifetimes, const TensorViews& views,
                             const Machine& machine, int spare_registers) {
    if (schedule.runs.empty()) return;
    refusing_at([&] { return schedule.runs.front().place; },
                [&] {
                    require_vector_format(machine, kHomeFormat);
                    require_vector_format(machine, views.output().stored.format);
                });
    FramePlanner(program, schedule, lifetimes, views, machine, *this).plan(spare_registers);
    assign_descriptors(*this, program, schedule);
}

}  // namespace tpusim::language
