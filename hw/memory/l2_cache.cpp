#include "hw/memory/l2_cache.hpp"

#include <algorithm>
#include <bit>

namespace tpusim {
namespace {

Count sets_in_slice(const Machine::L2& shape) {
    return shape.size.count() / shape.line.count() / (shape.slices * shape.ways);
}

}  // namespace

L2Cache::L2Cache(Context& context, const ChannelFactory& make_channel)
    : Module("l2_cache", context.calendar),
      context_(context),
      shape_(context.machine.l2),
      line_shift_(log2_of(shape_.line)),
      beat_shift_(log2_of(context.machine.gmem.beat)),
      sets_(shape_.line, sets_in_slice(shape_)),
      tags_(sets_in_slice(shape_) * shape_.slices * shape_.ways, kNoLine),
      last_uses_(tags_.size()),
      lines_(tags_.size()),
      last_ways_(std::bit_ceil(2 * tags_.size())),
      misses_(shape_.slices),
      slices_(context),
      gmem_(context, make_channel),
      to_gmem_(context.requests, gmem_) {
    gmem_.connect(*this);
}

Count L2Cache::first_way(const Request& request) const {
    const Count set = sets_.locate(request.local_address).target;
    return (set * shape_.slices + request.target) * shape_.ways;
}

Count L2Cache::find_way(const Request& request) {
    const Count line = request.address >> line_shift_;
    std::uint32_t& way = last_ways_[line & (last_ways_.size() - 1)];
    if (lines_[way].tag != line) way = static_cast<std::uint32_t>(search_set(request));
    return way;
}

Count L2Cache::search_set(const Request& request) const {
    const Count first = first_way(request);
    const auto tags = tags_.begin() + first;
    const auto hit = std::find(tags, tags + shape_.ways, request.address >> line_shift_);
    if (hit != tags + shape_.ways) return hit - tags_.begin();
    // Free of branches, since which way is oldest is as good as random.
    Count oldest = first;
    Count earliest = last_uses_[first];
    for (Count way = first + 1; way < first + shape_.ways; ++way) {
        oldest = last_uses_[way] < earliest ? way : oldest;
        earliest = std::min(earliest, last_uses_[way]);
    }
    return oldest;
}

L2Cache::Beats L2Cache::beats_of(const Request& request) const {
    Beats beats = 0;
    request.for_each_run([&](Count address, Bytes size) {
        const Count offset = address & (shape_.line.count() - 1);
        const Count first = offset >> beat_shift_;
        const Count last = (offset + size.count() - 1) >> beat_shift_;
        beats |= ~Beats{0} >> (63 - (last - first)) << first;
    });
    return beats;
}

L2Cache::Beats L2Cache::valid_beats(Count way, Count line) const {
    if (lines_[way].tag == line) return lines_[way].valid;
    return shape_.warm && last_uses_[way] == 0 ? ~Beats{0} : 0;
}

bool L2Cache::request(Handle handle, Cycles now) {
    if (!context_.requests[handle].is_train) return look_up(handle, now);
    look_up_train(handle, now);
    return true;
}

void L2Cache::look_up_train(Handle handle, Cycles now) {
    Request one = context_.requests[handle];
    const Count runs = std::exchange(one.runs, 1);
    one.is_train = false;
    one.size = Bytes(one.size.count() / runs);
    const Beats beats = beats_of(one);
    readies_.resize(std::max<std::size_t>(readies_.size(), runs));
    // Copies, which the compiler need not load again after each store.
    const std::span ways(last_ways_);
    const std::span lines(lines_);
    const std::span readies(readies_);
    const Count shift = line_shift_;
    const Count stride = one.run_stride;
    // The lines lie anywhere in the host's memory, so their loads had better overlap.
    for (Count run = 0; run < runs; ++run)
        __builtin_prefetch(
            &lines[ways[((one.address + run * stride) >> shift) & (ways.size() - 1)]]);
    std::size_t hits = 0;
    for (Count run = 0, address = one.address; run < runs; ++run, address += stride) {
        const Count number = address >> shift;
        Count way = ways[number & (ways.size() - 1)];
        if (!lines[way].answers(number, beats)) {
            one.address = one.local_address = address;
            way = find_way(one);
            fetch_if_clean(way, number, beats, now);
        }
        Line& line = lines[way];
        if (!line.answers(number, beats)) {
            look_up(context_.requests.add(one), now);
            continue;
        }
        last_uses_[way] = ++uses_;
        readies[hits++] = std::max(now, line.filled_at);
        if (line.counted_in == stage_) continue;
        context_.meter.memory_touched(address, one.size);
        if (one.size == shape_.line) line.counted_in = stage_;
    }
    if (hits == 0) return context_.requests.release(handle);
    const Bytes served = one.size * static_cast<Count>(hits);
    context_.figures.counters.l2_read_bytes += served.count();
    context_.meter.memory_delivers(served * one.receivers);
    answer_in_trains(handle, one.size, readies.first(hits));
}

// A read that pushes out a dirty line waits for that too, and so needs a request of its own.
void L2Cache::fetch_if_clean(Count way, Count line, Beats beats, Cycles now) {
    const Beats missing = beats & ~valid_beats(way, line);
    if (lines_[way].tag != line) {
        if (lines_[way].dirty != 0) return;
        allocate(way, line, kNoHandle, now);
    }
    lines_[way].valid |= beats;
    if (missing != 0) fetch(way, missing, now);
}

// A run stays in a train if its line is there before the core's link has carried those ahead of it.
void L2Cache::answer_in_trains(Handle handle, Bytes run, std::span<Cycles> readies) {
    const double spacing = run.real() / context_.machine.crossbar.cluster_bandwidth;
    if (!std::ranges::is_sorted(readies)) std::ranges::sort(readies);
    for (std::size_t first = 0, end = 0; first < readies.size(); first = end) {
        for (double due = readies[first].real(); end < readies.size() && readies[end].real() <= due;
             due += spacing) {
            ++end;
        }
        const Handle part =
            end == readies.size() ? handle : context_.requests.add(context_.requests[handle]);
        Request& train = context_.requests[part];
        train.runs = static_cast<std::uint16_t>(end - first);
        train.size = run * train.runs;
        answer(part, readies[first]);
    }
}

bool L2Cache::look_up(Handle handle, Cycles now) {
    const Request& asked = context_.requests[handle];
    const bool write = asked.write;
    const Count number = asked.address >> line_shift_;
    const Count way = find_way(asked);
    const Beats beats = beats_of(asked);
    const Beats missing = write ? 0 : beats & ~valid_beats(way, number);
    if (missing != 0 && shape_.misses_in_flight > 0) {
        if (misses_[asked.target] == shape_.misses_in_flight) return false;
        ++misses_[asked.target];
    }
    Counters& counters = context_.figures.counters;
    (write ? counters.l2_write_bytes : counters.l2_read_bytes) += asked.size.count();
    if (!write && lines_[way].tag == number && lines_[way].counted_in == stage_) {
        context_.meter.memory_delivers(asked.size * asked.receivers);
    } else {
        context_.meter.memory_serves(asked);
    }

    if (!write && missing == 0 && lines_[way].tag == number && lines_[way].mshr == kNoHandle) {
        last_uses_[way] = ++uses_;
        answer(handle, std::max(now, lines_[way].filled_at));
        return true;
    }
    const bool whole = asked.size == shape_.line;
    // The look-up itself is a wait, so that an answer which comes at once does not end it early.
    if (handle >= pending_.size()) pending_.resize(handle + 1);
    pending_[handle] = {.waits = 1};
    if (lines_[way].tag != number) allocate(way, number, handle, now);
    Line& line = lines_[way];
    last_uses_[way] = ++uses_;
    line.valid |= beats;
    if (whole) line.counted_in = stage_;
    if (!write) {
        if (missing != 0) fetch(way, missing, now);
        if (line.mshr != kNoHandle) await_fills(way, handle);
    } else if (shape_.write_through) {
        write_out(number, beats, handle, now);
    } else {
        line.dirty |= beats;
    }
    end_wait(handle, write ? now : std::max(now, line.filled_at));
    return true;
}

void L2Cache::allocate(Count way, Count line, Handle handle, Cycles now) {
    const Beats dirty = lines_[way].dirty;
    lines_[way] = {.tag = line, .valid = valid_beats(way, line)};
    const Count victim = std::exchange(tags_[way], line);
    if (dirty != 0) write_out(victim, dirty, handle, now);
}

void L2Cache::fetch(Count way, Beats beats, Cycles now) {
    const Handle mshr = mshrs_.add({way});
    if (const Handle earlier = std::exchange(lines_[way].mshr, mshr); earlier != kNoHandle) {
        mshrs_[earlier].later = mshr;
        ++mshrs_[mshr].waits;
    }
    ask_gmem(tags_[way], beats, false, mshr, now);
}

void L2Cache::await_fills(Count way, Handle handle) {
    Mshr& mshr = mshrs_[lines_[way].mshr];
    (mshr.first == kNoHandle ? mshr.first : pending_[mshr.last].next) = handle;
    mshr.last = handle;
    ++pending_[handle].waits;
}

void L2Cache::write_out(Count line, Beats beats, Handle handle, Cycles now) {
    ++pending_[handle].waits;
    ask_gmem(line, beats, true, handle, now);
}

// Beats with gaps between them are timed as one burst.
void L2Cache::ask_gmem(Count line, Beats beats, bool write, Handle tag, Cycles now) {
    const Count address = (line << line_shift_) + (Count{std::countr_zero(beats)} << beat_shift_);
    const Bytes size(Count{std::popcount(beats)} << beat_shift_);
    to_gmem_.send(gmem_.make_request(address, size, write, now, tag), now);
}

void L2Cache::response(Handle handle, Cycles now) {
    const Request& burst = context_.requests[handle];
    context_.requests.release(handle);
    const Cycles last = cycle_of(burst.tail);
    if (burst.write) return end_wait(burst.tag, std::max(now, last - burst.memory_latency));
    end_fill(burst.tag, last, now);
}

void L2Cache::end_fill(Handle handle, Cycles arrives, Cycles now) {
    if (shape_.misses_in_flight > 0) {
        const auto slice = static_cast<Handle>(mshrs_[handle].way / shape_.ways % shape_.slices);
        post(std::max(arrives, now), slice | kMissEnded);
    }
    while (handle != kNoHandle) {
        Mshr& mshr = mshrs_[handle];
        arrives = mshr.filled_at = std::max(mshr.filled_at, arrives);
        if (--mshr.waits > 0) return;
        if (Line& line = lines_[mshr.way]; line.mshr == handle) {
            line.mshr = kNoHandle;
            line.filled_at = std::max(line.filled_at, arrives);
        }
        for (Handle read = mshr.first; read != kNoHandle; read = pending_[read].next) {
            end_wait(read, std::max(arrives, now - 1_cy));
        }
        handle = mshrs_.take(handle).later;
    }
}

void L2Cache::end_wait(Handle handle, Cycles ready) {
    Pending& pending = pending_[handle];
    pending.ready = std::max(pending.ready, ready);
    if (--pending.waits == 0) answer(handle, pending.ready);
}

void L2Cache::answer(Handle handle, Cycles ready) {
    Request& request = context_.requests[handle];
    const Cycles waited = ready - request.offered;
    const Cycles unloaded = request.write ? 0_cy : std::min(waited, context_.machine.gmem.latency);
    request.head = request.tail = (ready + shape_.latency).real();
    request.delay.latency += (unloaded + shape_.latency).real();
    request.delay.bandwidth += (waited - unloaded).real();
    post(ready + shape_.latency, handle);
}

void L2Cache::receive(Handle message, Cycles now) {
    if ((message & kMissEnded) != 0) {
        const auto slice = static_cast<int>(message & ~kMissEnded);
        if (misses_[slice]-- == shape_.misses_in_flight) requester().retry(slice, now);
        return;
    }
    Request& request = context_.requests[message];
    slices_.carry(request.target, request);
    requester().response(message, now);
}

void L2Cache::collect(bool last_stage) {
    slices_.collect(kL2Resource);
    gmem_.collect();
    ++stage_;
    if (!last_stage) return;
    Count dirty = 0;
    for (Line& line : lines_) dirty += std::popcount(std::exchange(line.dirty, 0));
    context_.figures.left_dirty = Bytes(dirty << beat_shift_);
    context_.figures.counters.gmem_write_bytes += context_.figures.left_dirty.count();
}

}  // namespace tpusim
