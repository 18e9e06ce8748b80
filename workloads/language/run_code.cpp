#include "workloads/language/run_code.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/language/registers.hpp"

namespace tpusim::language {
namespace {

/// No instruction memory holds more.
constexpr std::size_t kMostLaneInstructions = 1 << 17;

/// A run is passes over the chunks of a row, one for each width and each fold that must end first.
/// A pass works out anew what an earlier one had, and a value of one column is worked out once.
class RunWriter {
public:
    RunWriter(const TileProgram& program, const Schedule& schedule, const TileRun& run,
              const RunFrame& frame, const StartRanges& starts)
        : program_(program), schedule_(schedule), run_(run), frame_(frame), starts_(starts) {}

    std::optional<RunCode> write() {
        for (const auto& [key, pass] : passes()) write_pass(pass, key.second);
        write_sinks(single_chunk_sinks_, 0);
        Code code;
        code.length(frame_.lines * vec::kChunk);
        if (!write_with_registers(instructions_, frame_.held_registers, code)) return std::nullopt;
        for (std::size_t i = 0; i < run_.sinks.size(); ++i) {
            const L1Tile& tile = frame_.sinks[i];
            if (!tile.outside) continue;
            code.add(run_.sinks[i].kind == Sink::Kind::store
                         ? vec::drain(tile.outside->descriptor, tile.word)
                         : vec::drain_to_cluster(
                               tile.outside->descriptor, tile.word,
                               static_cast<int>(schedule_.rings[run_.sinks[i].target].side)));
        }
        code.add(vec::halt());
        return RunCode{code.instruction().words, std::move(read_)};
    }

private:
    using Kind = LaneInstruction::Kind;
    struct Pass {
        std::vector<ValueId> folds;
        std::vector<std::size_t> sinks;
    };
    /// By the folds before it, and its chunks.
    using Passes = std::map<std::pair<int, Count>, Pass>;

    Passes passes() {
        Passes all;
        std::map<ValueId, int> depths;
        for (const ValueId id : run_.values) {
            const TileValue& value = program_.values[id];
            int depth = 0;
            for (const ValueId operand : value.operands) {
                depth = std::max(depth, depths[operand]);
                heights_[id] = std::max(heights_[id], heights_[operand] + 1);
            }
            if (value.op == Op::fold) {
                const Count columns = program_.values[value.operands[0]].shape.columns;
                all[{depth++, columns / program_.target.chunk.columns}].folds.push_back(id);
            }
            depths[id] = depth;
        }
        std::vector<std::size_t> replacing;
        for (std::size_t i = 0; i < run_.sinks.size(); ++i) {
            const Sink& sink = run_.sinks[i];
            if (sink.kind == Sink::Kind::home && schedule_.homes[sink.target].columns == 1) {
                single_chunk_sinks_.push_back(i);
                continue;
            }
            Pass& pass = all[{depths[sink.value], frame_.sinks[i].chunks}];
            (frame_.sinks[i].in_place ? replacing : pass.sinks).push_back(i);
        }
        // A source is overwritten in the last pass that could read it.
        for (const std::size_t i : replacing) {
            const auto as_wide = [&](const auto& pass) {
                return pass.first.second == frame_.sinks[i].chunks;
            };
            std::find_if(all.rbegin(), all.rend(), as_wide)->second.sinks.push_back(i);
        }
        return all;
    }

    void write_pass(const Pass& pass, Count chunks) {
        std::vector<LaneOperand> totals(pass.folds.size());
        for (Count chunk = 0; chunk < chunks; ++chunk) {
            of_chunk_.clear();
            for (std::size_t i = 0; i < pass.folds.size(); ++i) {
                const TileValue& fold = program_.values[pass.folds[i]];
                const LaneOperand part = operand_of(fold.operands[0], chunk);
                totals[i] = chunk == 0 ? part : add({Kind::apply, fold.opcode, {totals[i], part}});
            }
            // The sinks may overwrite a home that a fold's first chunk still stands in.
            for (LaneOperand& total : totals) total = out_of_home(total);
            write_sinks(pass.sinks, chunk);
        }
        for (std::size_t i = 0; i < pass.folds.size(); ++i) of_run_[pass.folds[i]] = totals[i];
    }

    void write_sinks(const std::vector<std::size_t>& sinks, Count chunk) {
        std::vector<std::pair<const L1Tile*, LaneOperand>> waiting;
        for (const std::size_t i : sinks) {
            const LaneOperand value = operand_of(run_.sinks[i].value, chunk);
            if (frame_.sinks[i].in_place) {
                waiting.emplace_back(&frame_.sinks[i], out_of_home(value));
            } else {
                put(frame_.sinks[i], chunk, value);
            }
        }
        for (const auto& [tile, value] : waiting) put(*tile, chunk, value);
    }

    void put(const L1Tile& tile, Count chunk, const LaneOperand& value) {
        if (tile.first_register) {
            instructions_.push_back({Kind::put,
                                     vec::Opcode::mov,
                                     {value},
                                     *tile.first_register + static_cast<int>(chunk)});
            return;
        }
        add({.kind = Kind::store,
             .operands = {in_register(value)},
             .format = tile.format,
             .descriptor = tile.inside.descriptor,
             .word = tile.word_of(chunk)});
    }

    LaneOperand add(LaneInstruction instruction) {
        if (instructions_.size() > kMostLaneInstructions) {
            refuse("{}: this takes over {} vector instructions; use a loop over the tile's columns",
                   run_.place, kMostLaneInstructions);
        }
        instruction.result = vec::kRegisters + static_cast<int>(instructions_.size());
        return {instructions_.emplace_back(std::move(instruction)).result};
    }

    LaneOperand copy_of(const LaneOperand& value) {
        return add({Kind::apply, vec::Opcode::mov, {value}});
    }
    LaneOperand in_register(const LaneOperand& value) {
        return value.held_in ? value : copy_of(value);
    }
    LaneOperand out_of_home(const LaneOperand& value) {
        return value.held_in && *value.held_in < vec::kRegisters ? copy_of(value) : value;
    }

    [[nodiscard]] bool is_single_chunk(ValueId id) const {
        const auto input = std::ranges::find(run_.inputs, id, &std::pair<ValueId, HomeId>::first);
        return (input != run_.inputs.end() ? schedule_.homes[input->second]
                                           : program_.values[id].shape)
                   .columns == 1;
    }

    LaneOperand operand_of(ValueId id, Count chunk) {
        for (const auto* known : {&of_chunk_, &of_run_}) {
            if (const auto found = known->find(id); found != known->end()) return found->second;
        }
        const bool once = is_single_chunk(id);
        const LaneOperand result = work_out(id, once ? 0 : chunk);
        return (once ? of_run_ : of_chunk_)[id] = result;
    }

    LaneOperand read(ValueId id, const L1Tile& tile, Count chunk) {
        if (const auto start = starts_.find(id);
            start != starts_.end() && start->second.least == start->second.greatest) {
            return {std::nullopt, real(start->second.least)};
        }
        read_.insert(id);
        if (tile.first_register) return {*tile.first_register + static_cast<int>(chunk)};
        return add({.kind = Kind::load,
                    .format = tile.format,
                    .descriptor = tile.inside.descriptor,
                    .word = tile.word_of(chunk)});
    }

    LaneOperand work_out(ValueId id, Count chunk) {
        if (const auto source = frame_.sources.find(id); source != frame_.sources.end()) {
            return read(id, source->second, chunk);
        }
        const TileValue& value = program_.values[id];
        const Count width = program_.target.chunk.columns;
        if (value.op == Op::constant) return {std::nullopt, value.number};
        if (value.op == Op::chunk_start) return {std::nullopt, value.number * real(chunk * width)};
        if (value.op == Op::rotate) {
            return add({.kind = Kind::rotate,
                        .operands = {in_register(operand_of(value.operands[0], chunk))},
                        .word = checked_round(value.number)});
        }
        if (value.indices) {
            const Interval range = value.indices->range(
                starts_.at(id), {value.mask_extent.rows, width}, chunk * width);
            if (range.greatest < 0 || range.least >= 0)
                return operand_of(value.operands[range.least < 0 ? 2 : 3], chunk);
        }
        LaneInstruction instruction{value.op == Op::pick ? Kind::pick : Kind::apply, value.opcode};
        instruction.operands.resize(value.operands.size());
        // The operand that takes the most registers goes first, while the others hold none.
        std::vector<std::size_t> order(value.operands.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(),
                                 [&](std::size_t i) { return heights_[value.operands[i]]; });
        for (const std::size_t i : order)
            instruction.operands[i] = operand_of(value.operands[i], chunk);
        return add(std::move(instruction));
    }

    const TileProgram& program_;
    const Schedule& schedule_;
    const TileRun& run_;
    const RunFrame& frame_;
    const StartRanges& starts_;
    std::vector<std::size_t> single_chunk_sinks_;
    std::vector<LaneInstruction> instructions_;
    std::map<ValueId, LaneOperand> of_run_;
    std::map<ValueId, LaneOperand> of_chunk_;
    /// The longest chain of operations below each value.
    std::map<ValueId, int> heights_;
    std::set<ValueId> read_;
};

}  // namespace

std::optional<RunCode> write_run(const TileProgram& program, const Schedule& schedule,
                                 const TileRun& run, const RunFrame& frame,
                                 const StartRanges& starts) {
    return RunWriter(program, schedule, run, frame, starts).write();
}

}  // namespace tpusim::language
