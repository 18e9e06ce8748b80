#pragma once

#include <span>
#include <vector>

#include "hw/engine/module.hpp"
#include "hw/memory/global_memory.hpp"
#include "hw/memory/memory_system.hpp"
#include "hw/memory/store_banks.hpp"
#include "hw/port/address_map.hpp"
#include "hw/port/retry_queue.hpp"

namespace tpusim {

/// A sliced, set-associative cache in front of the memory channels. A line is valid and dirty beat
/// by beat, so a write fetches nothing. It holds tags only: values stay in one memory.
class L2Cache final : public Module, public MemorySystem, private Requester {
public:
    L2Cache(Context& context, const ChannelFactory& make_channel);

    bool request(Handle handle, Cycles now) override;
    /// After the last stage, dirty lines count as written, untimed.
    void collect(bool last_stage) override;

private:
    /// One bit a beat.
    using Beats = std::uint64_t;
    static constexpr Count kNoLine = -1;
    /// Set in a message that names a slice, one of whose misses has ended, and not a request.
    static constexpr Handle kMissEnded = Handle{1} << 31;

    struct Line {
        Count tag = kNoLine;
        Beats valid = 0;
        Beats dirty = 0;
        /// When the fills that the channels have answered arrive.
        Cycles filled_at;
        /// The last of its fills, while they have yet to answer any.
        Handle mshr = kNoHandle;
        /// The stage whose footprint is known to have all of it.
        std::uint32_t counted_in = 0;

        /// Whether it is known when it has these beats of that line.
        [[nodiscard]] bool answers(Count line, Beats beats) const {
            return tag == line && (beats & ~valid) == 0 && mshr == kNoHandle;
        }
    };
    /// A miss status holding register, for one fill. It outlives its line's eviction, and ends no
    /// sooner than the line's earlier fills.
    struct Mshr {
        Count way = 0;
        int waits = 1;
        /// That of the line's next fill.
        Handle later = kNoHandle;
        Cycles filled_at;
        /// The reads that wait, linked in order through Pending::next.
        Handle first = kNoHandle;
        Handle last = kNoHandle;
    };
    /// A request between its look-up and its slice's data path.
    struct Pending {
        /// The answers that it waits for.
        int waits = 0;
        Cycles ready;
        Handle next = kNoHandle;
    };

    [[nodiscard]] Count first_way(const Request& request) const;
    /// The way that holds the request's line, or else the one to evict.
    [[nodiscard]] Count find_way(const Request& request);
    [[nodiscard]] Count search_set(const Request& request) const;
    [[nodiscard]] Beats beats_of(const Request& request) const;
    [[nodiscard]] Beats valid_beats(Count way, Count line) const;

    bool look_up(Handle handle, Cycles now);
    void look_up_train(Handle handle, Cycles now);
    void fetch_if_clean(Count way, Count line, Beats beats, Cycles now);
    void answer_in_trains(Handle handle, Bytes run, std::span<Cycles> readies);
    void allocate(Count way, Count line, Handle handle, Cycles now);
    void fetch(Count way, Beats beats, Cycles now);
    void await_fills(Count way, Handle handle);
    /// The request waits until the beats have left the L2.
    void write_out(Count line, Beats beats, Handle handle, Cycles now);
    void ask_gmem(Count line, Beats beats, bool write, Handle tag, Cycles now);
    void end_wait(Handle handle, Cycles ready);
    void answer(Handle handle, Cycles ready);
    void end_fill(Handle mshr, Cycles arrives, Cycles now);

    void response(Handle handle, Cycles now) override;
    void retry(int target, Cycles now) override { to_gmem_.retry(target, now); }
    void receive(Handle message, Cycles now) override;

    Context& context_;
    const Machine::L2& shape_;
    int line_shift_;
    int beat_shift_;
    /// Hashed, as in real caches, or the rows of a matrix would all fall in a few sets.
    Interleave sets_;
    /// By way, apart from the rest of each line, so that a look-up reads little.
    std::vector<Count> tags_;
    /// 0 for a way that has never been used.
    std::vector<Count> last_uses_;
    std::vector<Line> lines_;
    /// By a line's low bits, the way in which it was last seen. It spares most hits the search.
    std::vector<std::uint32_t> last_ways_;
    Count uses_ = 0;
    /// From 1.
    std::uint32_t stage_ = 1;
    Pool<Mshr> mshrs_;
    /// By the request's handle.
    std::vector<Pending> pending_;
    /// When each run of the train in hand that hit has its data.
    std::vector<Cycles> readies_;
    /// By slice, where `l2.misses_in_flight` limits them.
    std::vector<Count> misses_;
    StoreBanks slices_;
    GlobalMemory gmem_;
    RetryQueue to_gmem_;
};

}  // namespace tpusim
