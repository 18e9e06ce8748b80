#pragma once

#include "hw/engine/module.hpp"
#include "hw/port/address_map.hpp"
#include "hw/port/retry_queue.hpp"
#include "hw/stats/context.hpp"
#include "isa/machine/coalescing.hpp"

namespace tpusim {

/// Bytes in memory, as runs of equal length at equal strides.
struct MemoryExtent {
    Count address = 0;
    Bytes size;
    /// 0 is one run of everything.
    Bytes run;
    Count stride = 0;

    /// Calls visit(address, offset within the extent, length) for each run.
    template <typename Visit>
    void for_each_run(const Visit& visit) const {
        const Bytes length = run > 0_B ? run : size;
        Count start = address;
        for (Bytes offset; offset < size; offset += length, start += stride) {
            visit(start, offset, std::min(length, size - offset));
        }
    }
};

class CopyListener {
public:
    virtual ~CopyListener() = default;
    /// The source gives up the last of a write in cycle `at`, which may still be to come.
    virtual void copy_sent(Count /*tag*/, Cycles /*at*/) {}
    /// The last of a read has arrived, or the last of a write has been acknowledged.
    virtual void copy_done(Count tag, const Delay& delay, Cycles now) = 0;
};

/// One copy, which may be made of several extents and be fetched by several cores.
struct CopyJob {
    CopyListener* listener = nullptr;
    Count tag = 0;
    /// More than 0.
    Bytes size;
    /// The evenly spaced cores that receive a read; 0 is the core that asks, alone.
    int first_receiver = 0;
    int receivers = 0;
    int receiver_stride = 1;

    Bytes sent;
    /// What has been answered, and the cycle by which all of that arrives.
    Bytes answered;
    Cycles arrives;
    Delay delay;
};

/// Moves data for a cluster and its vector core. It cuts extents into requests of at most a block,
/// in order, and keeps no more than `cluster.bytes_in_flight` outstanding each way.
class CopyEngine final : public Module, private Requester {
public:
    CopyEngine(Context& context, Responder& network, Pool<CopyJob>& jobs, int core);

    Handle open(const CopyJob& job) { return jobs_.add(job); }
    void read(Handle job, const MemoryExtent& extent, Cycles now) {
        read_part(job, extent, {}, extent.size, now);
    }
    /// Only the bytes from `from` up to `to` of the extent.
    void read_part(Handle job, const MemoryExtent& extent, Bytes from, Bytes to, Cycles now);
    /// The source gives up the data at `bytes_per_cycle`.
    void write(Handle job, const MemoryExtent& extent, double bytes_per_cycle, Cycles now);

private:
    struct Pending {
        Handle job = kNoHandle;
        Count address = 0;
        Bytes left;
        Bytes left_in_run;
        Bytes run;
        /// From the end of one run to the start of the next.
        Count gap = 0;
        double cycles_per_byte = 0;
    };
    /// A request that has been answered, and is in flight until cycle `at`.
    struct Arrival {
        Cycles at;
        Bytes size;
    };
    /// The same for a train, whose last run arrives at `tail`.
    struct Train {
        double tail = 0;
        Bytes run;
        Count runs = 1;
    };
    /// The shape of a request.
    struct Cut {
        Bytes run;
        Count runs = 1;
        Count stride = 0;
        bool is_train = false;
    };
    struct Lane {
        Ring<Pending> queue;
        Bytes in_flight;
        /// By rising time. They need an event only while the queue waits for their room.
        Ring<Arrival> arrivals;
        /// They are parted into arrivals only when the queue waits.
        Ring<Train> trains;
        /// When the source has given up all that was sent so far.
        double source_free = 0;
    };

    static void enqueue(Lane& lane, Handle job, const MemoryExtent& extent, Bytes from, Bytes to,
                        double cycles_per_byte);
    [[nodiscard]] Cut next_cut(const Pending& next, Bytes room, bool write) const;
    static void take_arrivals(Lane& lane, Cycles now);
    static void add_arrival(Lane& lane, Cycles at, Bytes size);
    void part_trains(Lane& lane) const;
    void issue(Lane& lane, Cycles now);
    void response(Handle request, Cycles now) override;
    void retry(int target, Cycles now) override { to_network_.retry(target, now); }
    Cycles step(Cycles now) override;
    /// All of a job has arrived.
    void receive(Handle job, Cycles now) override;

    RequestPool& requests_;
    RetryQueue to_network_;
    AddressMap map_;
    Pool<CopyJob>& jobs_;
    int core_;
    Count block_;
    Bytes limit_;
    Coalescing coalescing_;
    Lane reads_;
    Lane writes_;
};

}  // namespace tpusim
