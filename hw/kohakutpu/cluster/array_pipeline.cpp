#include "hw/kohakutpu/cluster/array_pipeline.hpp"

#include "isa/program/sweep.hpp"

namespace tpusim {
namespace {

/// From the sequencer's decision, through its start strobe, to the first step or read-out.
constexpr Cycles kStartCycles{2};
/// Rounding to fp16, after the accumulator's own pipeline.
constexpr Cycles kRoundingCycles{2};
/// An emitting step claims its room in the queue once it has read L1.
constexpr Cycles kClaimCycles{4};

}  // namespace

ArrayPipeline::ArrayPipeline(Fabric& fabric, MxDatapath* datapath, int unit)
    : fabric_(fabric),
      timing_(fabric.context.machine.cluster),
      datapath_(datapath),
      unit_(unit),
      step_cycles_(fabric.context.machine.step_macs() / timing_.macs_per_cycle) {}

const Issued* ArrayPipeline::reader_of(Side side, Count entry, Cycles at) const {
    if (at >= swept_at_) return nullptr;
    const Gemm& gemm = *sweep_.as<Gemm>();
    const Count offset = entry - sweep_.l1(side);
    return offset >= 0 && offset < (side == Side::a ? gemm.gm : gemm.gn) * gemm.nk ? &sweep_
                                                                                   : nullptr;
}

Cycles ArrayPipeline::start_sweep(const Issued& issued, Cycles now) {
    const Gemm& gemm = *issued.as<Gemm>();
    if (datapath_ != nullptr) datapath_->sweep(issued);
    const Count subtiles = gemm.gm * gemm.gn;
    const Cycles paced(gemm.nk > 1 ? ceil_div(timing_.reuse_cycles.count(), subtiles) : 1);
    sweep_ = issued;
    sweep_began_ = issue_from_ = now + kStartCycles;
    steps_left_ = steps_of(gemm);
    emitting_steps_ = gemm.emit ? subtiles : 0;
    period_ = std::max(step_cycles_, paced);
    pause_left_ = {};
    swept_at_ = kNever;
    if (gemm.emit) taken_ = next_subtile_ = 0;
    return step_cycles_ * steps_left_;
}

void ArrayPipeline::start_read_out(Count subtiles, bool exact, Cycles now) {
    read_outs_left_ = subtiles;
    exact_ = exact;
    taken_ = next_subtile_ = 0;
    draining_from_ = issue_from_ = now + kStartCycles;
    draining_until_ = kNever;
}

void ArrayPipeline::await_results(Count results, Cycles now) {
    if (taken_ >= results) return;
    awaited_ = results;
    draining_from_ = now + kStartCycles;
    draining_until_ = kNever;
}

Count ArrayPipeline::queued(Cycles now) const {
    Count counted = results_.size();
    while (counted > 0 && results_[counted - 1].counted > now) --counted;
    return counted + (last_taken_at_ == now ? 1 : 0);
}

Cycles ArrayPipeline::issue_at() const {
    if (steps_left_ == 0 && read_outs_left_ == 0) return kNever;
    // While the queue is full, it is the taking of a result that brings the next step.
    if (results_.size() < timing_.result_words) return issue_from_;
    const Cycles next = std::max(issue_from_, last_taken_at_ + 1_cy);
    return queued(next) >= timing_.result_words ? kNever : issue_from_;
}

void ArrayPipeline::issue(Cycles now) {
    if (results_.size() + 1 >= timing_.result_words && queued(now) >= timing_.result_words) {
        issue_from_ = now + 1_cy;
    } else if (steps_left_ > 0) {
        step_array(now);
    } else {
        read_out(now);
    }
}

void ArrayPipeline::step_array(Cycles now) {
    issue_from_ = now + 1_cy;
    if (pause_left_ > 0_cy) {
        pause_left_ -= 1_cy;
    } else if (steps_left_ > emitting_steps_) {
        const Cycles length = period_ * (steps_left_ - emitting_steps_);
        steps_left_ = emitting_steps_;
        issue_from_ = now + length;
        if (steps_left_ == 0) end_sweep(issue_from_ - period_);
    } else {
        const Cycles out =
            now + timing_.array_latency + timing_.accumulator_latency + kRoundingCycles;
        results_.push({now + kClaimCycles, out + kQueueCycles, rounded(next_subtile_++)});
        pause_left_ = period_ - 1_cy;
        if (--steps_left_ == 0) end_sweep(now);
    }
}

void ArrayPipeline::end_sweep(Cycles last_step) {
    const Cycles arrival = last_step + step_cycles_ - 1_cy + timing_.array_latency;
    swept_at_ = arrival + 1_cy;
    command_accumulator(arrival);
    fabric_.context.note_activity(unit_, Engine::sweep, sweep_.id(), sweep_began_, swept_at_);
}

void ArrayPipeline::read_out(Cycles now) {
    const Cycles command = now + 1_cy;
    command_accumulator(command);
    const Cycles ready = command + timing_.accumulator_latency + kRoundingCycles + kQueueCycles;
    if (exact_) {
        // Its first half needs no rounding, and so comes a cycle sooner.
        std::array<Handle, 2> data{kNoHandle, kNoHandle};
        if (datapath_ != nullptr) {
            const std::array<Word, 2> halves = datapath_->exact(next_subtile_);
            data = {fabric_.words.add(halves[0]), fabric_.words.add(halves[1])};
        }
        results_.push({command, ready - 1_cy, data[0]});
        results_.push({command, ready, data[1]});
    } else {
        results_.push({command, ready, rounded(next_subtile_)});
    }
    ++next_subtile_;
    issue_from_ = now + (exact_ ? 2_cy : 1_cy);
    if (--read_outs_left_ == 0) draining_until_ = command;
}

void ArrayPipeline::command_accumulator(Cycles at) {
    accumulator_free_at_ = at + timing_.accumulator_latency + timing_.reuse_cycles + 1_cy;
}

Handle ArrayPipeline::rounded(Count subtile) {
    return datapath_ == nullptr ? kNoHandle : fabric_.words.add(datapath_->rounded(subtile));
}

Handle ArrayPipeline::take_result(Cycles now) {
    last_taken_at_ = now;
    if (++taken_ == awaited_) {
        awaited_ = 0;
        // Only a wait that had begun is held over.
        draining_until_ = now + (now + 1_cy >= draining_from_ ? 2_cy : 0_cy);
    }
    return results_.pop().data;
}

}  // namespace tpusim
