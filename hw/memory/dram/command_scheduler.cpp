#include "hw/memory/dram/command_scheduler.hpp"

#include <cmath>
#include <tuple>

namespace tpusim {
namespace {

BurstRun take_run(std::vector<BurstRun>& runs, std::size_t position) {
    const BurstRun run = runs[position];
    runs.erase(runs.begin() + static_cast<std::ptrdiff_t>(position));
    return run;
}

}  // namespace

CommandScheduler::CommandScheduler(const Machine::Dram& dram, const DramLayout& layout)
    : dram_(dram),
      banks_(dram, layout),
      uses_(dram.banks),
      refresh_due_(dram.refresh_interval.real()) {
    queues_.front().capacity = dram.read_queue;
    queues_.back().capacity = dram.write_queue;
}

void CommandScheduler::enqueue(BurstRun run, double at) {
    run.number = arrivals_++;
    now_ = std::max(now_, at);
    Queue& queue = queues_[run.write];
    queue.behind.push(run);
    if (queue.bursts >= queue.capacity) return;
    admit(queue);
    choose();
}

void CommandScheduler::admit(Queue& queue) {
    while (!queue.behind.empty() && queue.bursts < queue.capacity) {
        queue.runs.push_back(queue.behind.pop());
        queue.bursts += queue.runs.back().bursts;
    }
}

CommandScheduler::Issued CommandScheduler::issue() {
    now_ = next_.at;
    std::vector<BurstRun>& runs = queues_[writing_].runs;
    Issued issued;
    switch (next_.command) {
        case Command::access: {
            const BurstRun run = take_run(next_.opened ? opened_ : runs, next_.position);
            if (next_.opened) uses_[run.bank].reserved = false;
            if (next_.overtakes) ++uses_[run.bank].overtakes;
            issued = serve(run, run.bursts - (next_.opened ? 1 : 0));
            break;
        }
        case Command::activate: {
            const BurstRun& run = opened_.emplace_back(take_run(runs, next_.position));
            banks_.activate(run.bank, run.row, now_);
            uses_[run.bank] = {.reserved = true};
            issued = {.freed = 1, .write = run.write};
            break;
        }
        case Command::precharge: banks_.precharge(runs[next_.position].bank, now_); break;
        case Command::refresh: refresh(); break;
    }
    queues_[issued.write].bursts -= issued.freed;
    admit(queues_[issued.write]);
    choose();
    return issued;
}

CommandScheduler::Issued CommandScheduler::serve(const BurstRun& run, Count freed) {
    if (run.write) {
        written_ += run.bursts;
    } else {
        owed_ -= std::min(owed_, run.bursts);
    }
    return {freed, run.write, run, now_, banks_.access(run.bank, run.write, run.bursts, now_)};
}

// Of the refreshes that fell due while the channel slept, only the last can still be in the way.
void CommandScheduler::refresh() {
    const double interval = dram_.refresh_interval.real();
    const double end = banks_.refresh(std::floor(now_ / interval) * interval);
    refresh_due_ = (std::floor(end / interval) + 1) * interval;
}

// Writes that keep coming would never drain to the low watermark, so a batch has a longest length.
void CommandScheduler::choose_direction() {
    const auto& [reads, writes] = queues_;
    const double filled = static_cast<double>(writes.bursts) / static_cast<double>(writes.capacity);
    if (writes.bursts == 0 || reads.bursts == 0) {
        writing_ = reads.bursts == 0;
        written_ = owed_ = 0;
        return;
    }
    if (written_ >= dram_.write_batch_cap * writes.capacity) owed_ = reads.bursts;
    writing_ = owed_ == 0 && filled >= (writing_ ? dram_.low_watermark : dram_.high_watermark);
    if (!writing_) written_ = 0;
}

void CommandScheduler::choose() {
    choose_direction();
    next_ = {};
    choose_from_queue();
    if (next_.at != kIdle && next_.at >= refresh_due_) {
        // A refresh lets the runs at the banks finish, and no other start.
        next_ = opened_.empty() ? Choice{.at = next_.at} : Choice{};
    }
    for (std::size_t position = 0; position < opened_.size(); ++position) {
        const BurstRun& run = opened_[position];
        // The burst for which a row was opened goes before any hit. A longer run is mostly hits.
        consider({banks_.earliest_access(run.bank, run.write), Command::access,
                  run.bursts == 1 ? -1 : run.number, position, true});
    }
}

// A row stays open while a run wants it, until `dram.row_hit_cap` hits have overtaken an older run.
void CommandScheduler::choose_from_queue() {
    const std::vector<BurstRun>& runs = queues_[writing_].runs;
    const Count scan = ++scans_;
    bool conflicts = false;
    for (std::size_t position = 0; position < runs.size(); ++position) {
        const BurstRun& run = runs[position];
        const Count open_row = banks_.open_row(run.bank);
        BankUse& use = uses_[run.bank];
        if (open_row == DramBanks::kClosed) {
            consider({banks_.earliest_activate(run.bank), Command::activate, run.number, position});
        } else if (open_row != run.row) {
            use.missed_in_scan = scan;
            conflicts = true;
        } else if (const bool overtakes = use.missed_in_scan == scan;
                   !overtakes || use.overtakes < dram_.row_hit_cap) {
            use.hit_in_scan = scan;
            consider({banks_.earliest_access(run.bank, writing_), Command::access, run.number,
                      position, false, overtakes});
        }
    }
    if (!conflicts) return;
    for (std::size_t position = 0; position < runs.size(); ++position) {
        const Count bank = runs[position].bank;
        const BankUse& use = uses_[bank];
        if (use.missed_in_scan == scan && use.hit_in_scan != scan && !use.reserved) {
            consider({banks_.earliest_precharge(bank), Command::precharge, runs[position].number,
                      position});
        }
    }
}

// The soonest command wins. Of those ready together, accesses go first, and then the oldest.
void CommandScheduler::consider(Choice choice) {
    choice.at = std::max(choice.at, now_);
    if (std::tie(choice.at, choice.command, choice.number) <
        std::tie(next_.at, next_.command, next_.number)) {
        next_ = choice;
    }
}

}  // namespace tpusim
