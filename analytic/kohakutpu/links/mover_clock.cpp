#include "analytic/kohakutpu/links/mover_clock.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/counts/interlink_traffic.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::kohakutpu {
namespace {

// Register stages and queue depths, counted in the Verilog and in its traces.
/// From a move's start to the walk, and from a run's last word to its read.
constexpr double kWalkPath = 5;
/// The next read is already waiting when the last word of a run arrives.
constexpr double kReadOverlap = 1;
/// The buffer shows a lone word this long after it has counted it.
constexpr double kBufferShows = 2;
/// The walk stops with this many write bursts open, queued or being written.
constexpr Count kQueuedWrites = 132;
constexpr double kUnacknowledgedWrites = 32;
/// A write burst's way through the DRAM port's arbiter, before its first word moves.
constexpr double kWriteSetup = 7;
/// From the last acknowledgement until the mover is idle.
constexpr double kMoverRetire = 3;
/// A word for another mesh takes a packet's three cycles, and one to ask for the next.
constexpr double kRemoteWordCycles = 4;

/// A long move's pace is measured over the second so many words, and multiplied.
constexpr Count kWarmWords = 1024;
constexpr Count kMeasuredWords = 4096;
/// The mover leaves the DRAM's path free for a read's latency, however short that is.
constexpr double kMostHeldUp = 0.95;

}  // namespace

void MoverReads::add(const Span& span) {
    if (span.runs > 0) spans_.push_back(span);
}

double MoverReads::delay(double start, double cycles, double count) const {
    const double period = cycles / std::max(count, 1.0);
    double time = start;
    double left = cycles;
    for (auto span = std::ranges::upper_bound(spans_, start, {}, &Span::end);
         span != spans_.end() && time + left > span->begin; ++span) {
        left -= std::max(span->begin - time, 0.0);
        time = std::max(time, span->begin);
        // The first read to meet a run waits for the rest of it.
        const double run = span->held / span->runs;
        const double wait = run >= period ? run - period / 2 : run * run / (2 * period);
        const double pace =
            1 - std::min(span->runs * wait / (span->end - span->begin), kMostHeldUp);
        const double done = std::clamp((span->end - time) * pace, 0.0, left);
        time += done / pace;
        left -= done;
    }
    return std::max(0.0, time + left - start - cycles);
}

MoverClock::MoverClock(const MoveWords& move, double start, const Rates& rates)
    : move_(&move),
      rates_(&rates),
      words_(words_of(move)),
      from_staging_(move.from.constant() >= kOnChipBase),
      walked_(start + kWalkPath) {
    const Count burst = move.coalesce ? end_of_run(0, &MoveWords::Dimension::to_stride, 0) : 1;
    lead_ = std::min(interlink::kMoveBufferWords, kQueuedWrites * burst);
    open_run();
}

Count MoverClock::end_of_run(Count base, Stride stride, Count first) const {
    const auto address_of = [&](Count word) {
        Count address = base;
        for (auto each = move_->dimensions.rbegin(); each != move_->dimensions.rend(); ++each) {
            address += word % each->size * (*each).*stride;
            word /= each->size;
        }
        return address;
    };
    const Count last = std::min(words_, first + interlink::kMoveRunWords);
    Count end = first + 1;
    for (Count next = address_of(first) + kWordBytes.count();
         end < last && next % interlink::kMovePage.count() != 0 && address_of(end) == next;
         next += kWordBytes.count()) {
        ++end;
    }
    return end;
}

void MoverClock::read_run(Count end) {
    const double words = real(end - read_);
    walked_ += words;
    while (history_.size() > 1 && history_.front().end < end - lead_) history_.pop_front();
    if (end > lead_ && !history_.empty()) walked_ = std::max(walked_, history_.front().time);

    const double issued = std::max(walked_, read_in_ - kReadOverlap);
    const Access run{from_staging_, words, 1, words * kWordBytes.real()};
    read_in_ = issued + rates_->entries(run, 0, false).alone;
    reading_.push_back({end, walked_, issued, read_in_});
    if (read_ == 0) reads_.begin = issued;
    reads_.runs += 1;
    reads_.held += std::max(words, rates_->on_dram_bus(words));
    words_in_reads_ += end - read_;
    read_ = end;
}

void MoverClock::open_run() {
    if (written_ == words_) return;
    run_start_ = written_;
    run_end_ = move_->coalesce
                   ? end_of_run(move_->to.constant(), &MoveWords::Dimension::to_stride, written_)
                   : written_ + 1;
    const Count reach = written_ + lead_;
    while (read_ < words_) {
        if (next_read_end_ <= read_)
            next_read_end_ =
                end_of_run(move_->from.constant(), &MoveWords::Dimension::from_stride, read_);
        if (read_ >= run_end_ && next_read_end_ > reach) break;
        read_run(next_read_end_);
    }
    while (reading_.front().end < run_end_) reading_.pop_front();
    const Read last = reading_.front();
    run_in_ = last.in - real(last.end - run_end_) * (from_staging_ ? rates_->staging_word : 1) +
              (run_end_ - written_ == 1 ? kBufferShows : 0);

    // A walk that the queue of writes has stopped, while those wait for data, cuts its run short.
    const bool stopped = lead_ < interlink::kMoveBufferWords && read_ < reach && reach < words_;
    if (stopped && run_in_ > std::max(writer_free_, walked_ + real(reach - read_))) {
        read_run(reach);
        next_read_end_ = 0;
    }
}

// The mover has one place to ask the memory from, which a read holds until the one before is in.
double MoverClock::behind_waiting_read(double time) const {
    const auto waiting = std::ranges::upper_bound(reading_, time, {}, &Read::issued);
    if (waiting == reading_.end() || waiting->asked > time) return time;
    const bool just_freed =
        waiting != reading_.begin() && time <= waiting[-1].issued + kReadOverlap;
    return just_freed ? time : waiting->issued;
}

void MoverClock::note_written(Count end, double time) {
    written_ = end;
    history_.push_back({end, time});
    if (written_ >= run_end_) open_run();
}

void MoverClock::send(double time) {
    writer_free_ = time + kRemoteWordCycles;
    note_written(written_ + 1, time);
}

void MoverClock::skip(Count words, double cycles) {
    for (Count* word : {&read_, &next_read_end_, &written_, &run_start_, &run_end_}) *word += words;
    for (double* time : {&walked_, &read_in_, &run_in_, &writer_free_}) *time += cycles;
    for (Read& read : reading_)
        read = {read.end + words, read.asked + cycles, read.issued + cycles, read.in + cycles};
    for (Written& written : history_) written = {written.end + words, written.time + cycles};
}

double MoverClock::finish_locally() {
    const bool staged = move_->to.constant() >= kOnChipBase;
    std::optional<Written> settled;
    double idle = 0;
    const double first = std::max(run_in_, writer_free_);
    double last = first;
    double bursts = 0;
    double words_in_bursts = 0;
    while (written_ < words_) {
        const double words = real(run_end_ - written_);
        const double start = behind_waiting_read(std::max(run_in_, writer_free_));
        const double whole =
            rates_->write_burst({staged, words, 1, words * kWordBytes.real()}).cycles;
        writer_free_ = start + (staged ? whole
                                       : std::max({words + kWriteSetup, rates_->on_dram_bus(words),
                                                   whole / kUnacknowledgedWrites}));
        idle = start + whole + kMoverRetire;
        last = start;
        bursts += 1;
        words_in_bursts += words;
        note_written(run_end_, writer_free_);

        if (!settled && written_ >= kWarmWords) settled = {written_, start};
        if (!settled || written_ - settled->end < kMeasuredWords) continue;
        const Count measured = written_ - settled->end;
        const Count times = (words_left() - words_in_flight()) / measured;
        if (times > 0) skip(times * measured, real(times) * (start - settled->time));
    }
    if (staged) return idle;
    const double each = words_in_bursts / bursts;
    bursts = std::round(real(words_) / each);
    writes_ = {first, bursts > 1 ? (last - first) / (bursts - 1) : each + 1, bursts, each + 1};
    return idle;
}

MoverReads::Span MoverClock::reads() const {
    if (from_staging_) return {};
    const double scale = real(words_) / real(words_in_reads_);
    return {reads_.begin, read_in_, reads_.runs * scale, reads_.held * scale};
}

}  // namespace tpusim::kohakutpu
