#include "sim/trace/recorder.hpp"

#include <cmath>

#include "isa/base/real.hpp"

namespace tpusim::trace {

const Ending& Recorder::finish(std::string interruption) {
    if (in_stage_) stage_ends(current_.length);
    if (!interruption.empty() && !ending_.stages.empty()) ending_.stages.back().repeats = 1;
    ending_.interruption = std::move(interruption);
    for (const View& view : views_) view.timeline->run_ends(ending_);
    if (flits_ != nullptr) flits_->commit();
    if (dram_ != nullptr) dram_->commit();
    return ending_;
}

void Recorder::run_begins(const std::vector<std::string>& units) {
    for (const View& view : views_) view.timeline->run_begins(units);
}

void Recorder::stage_begins(Count stage) {
    current_ = {.start = ending_.end(), .repeats = program_.stages[stage].repeats};
    in_stage_ = true;
    for (const View& view : views_) view.timeline->stage_begins(stage, current_.start);
    if (flits_ != nullptr) flits_->stage_begins(stage);
}

void Recorder::stage_ends(Cycles length) {
    current_.length = current_.repeats > 0 ? length : 0_cy;
    in_stage_ = false;
    ending_.stages.push_back(current_);
    for (const View& view : views_) view.timeline->stage_ends(current_);
    if (flits_ != nullptr) flits_->stage_ends(length);
    if (dram_ != nullptr) dram_->flush();
}

template <typename Deliver>
void Recorder::show(int unit, Span span, const Deliver& deliver) {
    // A stage off the critical path has no place on the clock.
    if (current_.repeats == 0) return;
    current_.length = std::max(current_.length, span.to);
    span.from = current_.start + std::max(span.from, 0_cy);
    span.to += current_.start;
    for (const View& view : views_) {
        Span part = span;
        if (view.selection.shows(unit) && view.selection.clip(part)) deliver(*view.timeline, part);
    }
}

void Recorder::state(int unit, Cause cause, int instruction, Cycles from, Cycles to) {
    show(unit, {from, to, instruction, cause},
         [&](Timeline& timeline, const Span& span) { timeline.state(unit, span); });
}

void Recorder::activity(int unit, Engine engine, int instruction, Cycles from, Cycles to) {
    // What takes under a cycle still happened.
    show(unit, {from, std::max(to, from + 1_cy), instruction},
         [&](Timeline& timeline, const Span& span) { timeline.activity(unit, engine, span); });
}

void Recorder::transfer(int link, Span span, double bytes) {
    span.from = std::max(span.from, 0_cy);
    span.to = std::max(span.to, span.from + 1_cy);
    const double rate = bytes / (span.to - span.from).real();
    show(links_.all()[link].unit, span, [&](Timeline& timeline, const Span& part) {
        timeline.transfer(link, part, rate * (part.to - part.from).real());
    });
}

void Recorder::host(const HostEvent& event) {
    if (flits_ != nullptr) flits_->host(event);
}

void Recorder::interlink(const InterlinkCrossing& crossing) {
    if (flits_ != nullptr) flits_->interlink(crossing);
    transfer(links_.of(crossing), {crossing.at, crossing.at + Cycles(crossing.beats)},
             (kWordBytes * crossing.beats).real());
}

void Recorder::flit(const FlitCrossing& crossing) {
    if (flits_ != nullptr) flits_->flit(crossing);
    transfer(links_.of(crossing), {crossing.at, crossing.at + 1_cy}, kWordBytes.real());
}

void Recorder::packet(const PacketCrossing& crossing) {
    transfer(links_.of(crossing), {crossing.from, crossing.to}, crossing.size.real());
}

void Recorder::tile_link(const TileCrossing& crossing) {
    transfer(links_.of(crossing), {crossing.from, crossing.to}, crossing.size.real());
}

void Recorder::chip_link(const ChipCrossing& crossing) {
    const std::span<const int> links = links_.of(crossing);
    for (const int link : links) {
        transfer(link, {crossing.from, crossing.to, crossing.instruction},
                 crossing.size.real() / real(std::ssize(links)));
    }
}

void Recorder::dram_request(Count address, Bytes size, bool write, Cycles at) {
    if (dram_ != nullptr) dram_->add(address, size, write, at);
}

void Recorder::dram(const DramBurst& burst) {
    if (flits_ != nullptr) flits_->dram(burst);
    const int link = links_.of(burst);
    const Bytes size = beat_ * burst.beats;
    const Cycles length(checked_round(std::ceil(size.real() / links_.all()[link].bytes_per_cycle)));
    const Cycles end = burst.moved + 1_cy;
    transfer(link, {end - length, end}, size.real());
}

}  // namespace tpusim::trace
