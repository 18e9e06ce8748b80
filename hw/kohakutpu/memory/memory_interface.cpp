#include "hw/kohakutpu/memory/memory_interface.hpp"

#include <fmt/format.h>

#include <utility>

namespace tpusim {

MemoryInterface::MemoryInterface(Fabric& fabric, const ChannelFactory& make_channel)
    : Module("memory_interface", fabric.context.calendar),
      fabric_(fabric),
      context_(fabric.context),
      dram_(make_channel(0, MemoryChannel::Bus::duplex)),
      to_dram_(context_.requests, *dram_),
      from_dram_{.beat_words = context_.machine.port.path_width.count() / kWordBytes.count(),
                 .beat_cycles = 1_cy},
      from_staging_{.beat_cycles = context_.machine.staging.word_cycles} {
    dram_->connect(*this);
}

int MemoryInterface::attach(Client& client, Kind kind) {
    channels_.push_back({.client = &client, .kind = kind});
    return static_cast<int>(channels_.size()) - 1;
}

void MemoryInterface::read(int port, Burst burst, Cycles from) {
    channels_[port].reads.push(burst, from);
    wake_at(from + 1_cy);
}

void MemoryInterface::write(int port, Burst burst, Cycles from) {
    channels_[port].writes.push(burst, from);
    wake_at(from + 1_cy);
}

void MemoryInterface::accept_from(int port, Cycles from) {
    channels_[port].accepts_from = from;
    drain(from_dram_, from);
    if (from_staging_.waiting.empty()) return;
    drain(from_staging_, from);
    if (from_staging_.waiting.empty()) wake_at(std::max(from, from_staging_.free_at + 1_cy));
}

MemoryInterface::Arbiter MemoryInterface::arbiter_of(Channel& channel) {
    if (channel.presented().front().staged()) return staging;
    return channel.presents_write() ? dram_writes : dram_reads;
}

Cycles MemoryInterface::grant_at(Channel& channel) const {
    const Cycles presented = channel.presented_at();
    if (presented >= kNever) return kNever;
    const Arbiter arbiter = arbiter_of(channel);
    if (arbiter == dram_reads) return std::max(presented, channel.reads_from) + 1_cy;
    if (arbiter == dram_writes) return presented + 1_cy;
    if (!from_staging_.waiting.empty()) return kNever;
    return std::max(presented, from_staging_.free_at) + 1_cy;
}

Cycles MemoryInterface::step(Cycles now) {
    const int ports = static_cast<int>(channels_.size());
    std::array<int, arbiter_count> winners{-1, -1, -1};
    for (int port = 0; port < ports; ++port) {
        if (grant_at(channels_[port]) > now) continue;
        const Arbiter arbiter = arbiter_of(channels_[port]);
        int& winner = winners[arbiter];
        if (winner < 0 || (winner < favoured_[arbiter] && port >= favoured_[arbiter]))
            winner = port;
    }
    for (const int port : winners) {
        if (port >= 0) grant(port, now);
    }
    Cycles next = kNever;
    for (Channel& channel : channels_) next = std::min(next, grant_at(channel));
    return next;
}

void MemoryInterface::grant(int port, Cycles now) {
    Channel& channel = channels_[port];
    const Arbiter arbiter = arbiter_of(channel);
    const bool write = channel.presents_write();
    const Burst burst = channel.presented().pop();
    channel.released_at = now + 1_cy;
    favoured_[arbiter] = port + 1;
    context_.meter.memory_touched(in_own_mesh(burst.address), kWordBytes * burst.words,
                                  fabric_.number);
    if (write) {
        context_.meter.memory_stores(kWordBytes * burst.words);
    } else {
        require_landed(burst, now);
        if (channel.kind == Kind::engine) channel.client->read_granted(now);
    }
    if (arbiter == staging) {
        use_staging(port, burst, write, now);
    } else if (write) {
        write_dram(port, burst, now);
    } else {
        read_dram(port, burst, now);
    }
}

void MemoryInterface::require_landed(Burst read, Cycles now) const {
    if (!fabric_.far_writes.meet(read.address, kWordBytes * read.words)) return;
    context_.fault("hazard", now,
                   fmt::format("mesh {} reads {:#x} before another mesh's drain has landed there, "
                               "and gets stale data; no signal or ring waits for a drain to land, "
                               "so read it in a later round, or send it with the mover",
                               fabric_.number, read.address));
}

DramBurst MemoryInterface::whole_beats(int port, Burst burst, bool write, Cycles now) {
    const Count beat = context_.machine.gmem.beat.count();
    const Count address = burst.address & -beat;
    const Count beats =
        ceil_div(burst.address - address + (kWordBytes * burst.words).count(), beat);
    Counters& counters = context_.figures.counters;
    (write ? counters.gmem_write_bytes : counters.gmem_read_bytes) += beats * beat;
    return {.write = write,
            .source = channels_[port].kind == Kind::engine ? port + 1 : port,
            .address = address,
            .beats = beats,
            .addressed = now + 1_cy + context_.machine.port.crossing_cycles,
            .mesh = fabric_.number};
}

void MemoryInterface::show(DramBurst burst) {
    last_dram_event_ = std::max(last_dram_event_, burst.acknowledged);
    if (context_.observer == nullptr) return;
    for (Cycles* time : {&burst.addressed, &burst.moved, &burst.acknowledged}) {
        *time -= context_.origin;
    }
    context_.observer->dram(burst);
}

void MemoryInterface::ask_dram(const Outstanding& outstanding, Cycles from, Cycles now) {
    const DramBurst& burst = outstanding.burst;
    const Bytes size = context_.machine.gmem.beat * burst.beats;
    if (context_.observer != nullptr) {
        context_.observer->dram_request(fabric_.own_address(burst.address), size, burst.write,
                                        from - context_.origin);
    }
    to_dram_.send(context_.requests.add({.address = burst.address,
                                         .size = size,
                                         .write = burst.write,
                                         .local_address = in_own_mesh(burst.address),
                                         .tag = outstanding_.add(outstanding),
                                         .head = from.real(),
                                         .tail = from.real()}),
                  now);
}

void MemoryInterface::response(Handle handle, Cycles now) {
    const Request answer = context_.requests.take(handle);
    auto [burst, port, number, sent] = outstanding_.take(answer.tag);
    const Cycles crossing = context_.machine.port.crossing_cycles;
    const Cycles last = cycle_of(answer.tail);
    if (burst.write) {
        burst.moved = std::max(sent, last - answer.memory_latency);
        burst.acknowledged = burst.moved + answer.memory_latency;
        show(burst);
        writes_landed_at_ = std::max(writes_landed_at_, burst.moved + 1_cy);
        channels_[port].client->write_acknowledged(burst.acknowledged + crossing + 1_cy);
        return;
    }
    burst.moved = burst.acknowledged = last;
    show(burst);
    Return& read = from_dram_.waiting[number - from_dram_.returned];
    read.first = cycle_of(answer.head) + crossing;
    read.last = last + crossing;
    drain(from_dram_, now + 1_cy);
}

void MemoryInterface::read_dram(int port, Burst burst, Cycles now) {
    const DramBurst access = whole_beats(port, burst, false, now);
    const Count number = from_dram_.returned + from_dram_.waiting.size();
    from_dram_.waiting.push({port, burst.words});
    if (channels_[port].kind == Kind::engine) channels_[port].reads_from = kNever;
    ask_dram({access, port, number}, access.addressed, now);
}

void MemoryInterface::write_dram(int port, Burst burst, Cycles now) {
    // The grant passes a register and a queue before it selects the port's data.
    constexpr Cycles kSelectCycles{5};
    const Cycles crossing = context_.machine.port.crossing_cycles;
    const Cycles first_word = std::max(now + kSelectCycles, write_path_free_at_);
    const Cycles last_word = first_word + Cycles(burst.words - 1);
    // A port gives a word a cycle, so a wider path takes several ports' bursts side by side.
    write_path_free_at_ = first_word + Cycles(ceil_div(burst.words + 1, from_dram_.beat_words));
    if (channels_[port].kind == Kind::engine) channels_[port].client->write_granted(first_word);
    ask_dram(
        {.burst = whole_beats(port, burst, true, now), .port = port, .sent = last_word + crossing},
        first_word + crossing, now);
}

void MemoryInterface::use_staging(int port, Burst burst, bool write, Cycles now) {
    Counters& counters = context_.figures.counters;
    (write ? counters.staging_write_bytes : counters.staging_read_bytes) +=
        (kWordBytes * burst.words).count();
    const Cycles length = (write ? 1_cy : from_staging_.beat_cycles) * burst.words;
    staging_busy_ += length;
    if (write) {
        const Cycles done = now + length + 1_cy;
        from_staging_.free_at = done + 1_cy;
        writes_landed_at_ = std::max(writes_landed_at_, done);
        if (channels_[port].kind == Kind::engine) channels_[port].client->write_granted(now + 1_cy);
        channels_[port].client->write_acknowledged(done);
    } else {
        from_staging_.waiting.push(
            {port, burst.words, now + from_staging_.beat_cycles, now + length});
        drain(from_staging_, now + 1_cy);
    }
}

void MemoryInterface::drain(ReturnPath& path, Cycles earliest) {
    // A port's skid buffer takes this many beats while the port itself takes none.
    constexpr Count kSkidBeats = 2;
    while (!path.waiting.empty() && path.waiting.front().first != kNever &&
           channels_[path.waiting.front().port].accepts_from != kNever) {
        const Return burst = path.waiting.pop();
        ++path.returned;
        Channel& channel = channels_[burst.port];
        if (channel.kind == Kind::engine) {
            stream_to_engine(path, burst, earliest);
            continue;
        }
        const Cycles first_in = std::max(burst.first, path.free_at);
        const Cycles first_out =
            std::max(first_in + 1_cy, std::exchange(channel.accepts_from, kNever));
        const Count beats = ceil_div(burst.words, path.beat_words);
        Cycles last_in = std::max(first_in + path.beat_cycles * (beats - 1), burst.last);
        if (beats > kSkidBeats) {
            // The port empties the buffer a word a cycle.
            const Cycles behind_skid = path.beat_cycles * (beats - kSkidBeats - 1);
            last_in = std::max(last_in, first_out + (1_cy + behind_skid) * path.beat_words);
        }
        path.free_at = last_in + 1_cy;
        // A burst that fits the skid buffer frees the path early, but was at the head until now.
        channel.client->read_arrives(
            std::max({last_in + 1_cy, first_out + Cycles(burst.words - 1), earliest}));
    }
}

void MemoryInterface::stream_to_engine(ReturnPath& path, const Return& burst, Cycles earliest) {
    const Cycles first = std::max({burst.first, path.free_at, earliest});
    const Cycles last = std::max(first + path.beat_cycles * (burst.words - 1), burst.last);
    path.free_at = last + 1_cy;
    Channel& channel = channels_[burst.port];
    channel.client->words_arrive(first, last);
    if (&path != &from_dram_) return;
    channel.reads_from = last + 1_cy;
    if (!channel.reads.empty()) wake_at(channel.reads_from + 1_cy);
}

void MemoryInterface::collect() {
    std::vector<ResourceFigures>& resources = context_.figures.resources;
    resources.push_back({fabric_.name(std::string(kGmemResource)),
                         Cycles(checked_round(dram_->take_busy_cycles()))});
    resources.push_back(
        {fabric_.name(std::string(kStagingResource)), std::exchange(staging_busy_, {})});
}

}  // namespace tpusim
