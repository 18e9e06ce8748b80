#pragma once

#include <vector>

#include "analytic/interlocked/phases.hpp"

namespace tpusim {

/// What reaches the DRAM of one access, in one part of a stage.
struct Misses {
    /// Bytes read from the DRAM, and written back to it, for each byte delivered or sent.
    double fetched = 0;
    double written_back = 0;
    /// The share of its requests that wait for the DRAM, whether they or another core's missed.
    double delayed = 0;
    /// How many cores receive each line at about the same time.
    double sharers = 1;
    /// Where the same few lines are asked for again and again: their busiest slice over the mean.
    double crowding = 1;
    /// The chance that a fill has such a request, on the core that is worst off.
    double exposed = 0;
    /// The chance that a fill which mostly hits has a line that was lost by chance.
    double stray = 0;
    /// The standard deviation of `fetched` from wave to wave, over its mean.
    double swing = 0;
    /// The share of a write that is done before it pushes any dirty line out.
    double clean = 0;
    /// A write that comes when the stage has nothing left to read.
    bool after_reads = false;
    /// A write that closes the first wave or the last, whose `clean` is its own.
    bool closes = false;
};

struct AccessUse {
    ByPhase<Misses> fresh;
    /// After the first trip of a loop that the address ignores.
    ByPhase<Misses> again;
    /// The bytes of a mean request.
    double request = 0;
    /// The instruction that reads most of the same lines before it, or -1.
    int leader = -1;
};

struct MemoryUse {
    /// By Instruction::id, then in the order of the site's accesses.
    std::vector<std::vector<AccessUse>> accesses;
    double fetched = 0;
    double written_back = 0;
    double left_dirty = 0;
    /// The share of each phase that is over before its misses push any dirty line out.
    ByPhase<double> clean{};
    /// By how many bytes `fetched` may be off, as lines only just hit in the L2 or only just miss.
    double marginal = 0;
    /// The bytes that would be fetched again if cores that share lines drifted apart: as far as
    /// their buffers allow, and as far as they could in a whole instance.
    double drifting = 0;
    double drifting_far = 0;
};

/// With no cache, each request goes to its channel or to its bank of the scratchpad.
/// Where the channels are followed one by one, their crowding is left out.
MemoryUse uncached_use(const Survey& survey, bool follows_channels, const Machine& machine);

}  // namespace tpusim
