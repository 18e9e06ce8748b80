#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hw/engine/module.hpp"
#include "hw/kohakutpu/fabric.hpp"
#include "hw/memory/memory_channel.hpp"
#include "hw/port/retry_queue.hpp"

namespace tpusim {

/// What lies behind a mesh's memory ports: round-robin arbiters, one path of `port.path_width` each
/// way to the DRAM, and the staging store.
class MemoryInterface final : public Module, private Requester {
public:
    class Client {
    public:
        virtual ~Client() = default;
        virtual void write_acknowledged(Cycles at) = 0;
        /// For a port: it takes the last word of its oldest read in cycle `at`.
        virtual void read_arrives(Cycles /*at*/) {}

        // These are for an engine.
        virtual void read_granted(Cycles /*now*/) {}
        /// The words of its oldest read come evenly, from cycle `first` to cycle `last`.
        virtual void words_arrive(Cycles /*first*/, Cycles /*last*/) {}
        /// It must give the write's words in the cycles from `first_word` on.
        virtual void write_granted(Cycles /*first_word*/) {}
    };
    /// An engine is the mover, or what lands the writes of other meshes. It never holds a word up,
    /// and has one read of the DRAM in flight.
    enum class Kind : std::uint8_t { port, engine };
    struct Burst {
        Count address = 0;
        Count words = 0;
        [[nodiscard]] bool staged() const { return address >= kStagingBase; }
    };

    MemoryInterface(Fabric& fabric, const ChannelFactory& make_channel);

    /// Returns the port's number for the calls below, whose times are all still to come.
    int attach(Client& client, Kind kind);
    void read(int port, Burst burst, Cycles from);
    void write(int port, Burst burst, Cycles from);
    /// The port can take one more read's words from this cycle.
    void accept_from(int port, Cycles from);

    /// The first cycle after the last write reached the DRAM or the staging store.
    [[nodiscard]] Cycles writes_landed_at() const { return writes_landed_at_; }
    /// The cycle of the DRAM's last data or acknowledgement.
    [[nodiscard]] Cycles last_dram_event() const { return last_dram_event_; }
    void collect();

private:
    /// A port has one address channel, and holds a request there until it is taken.
    struct Channel {
        Client* client = nullptr;
        Kind kind = Kind::port;
        TimedQueue<Burst> reads;
        TimedQueue<Burst> writes;
        Cycles released_at;
        Cycles accepts_from;
        /// A read of the DRAM that is presented before this waits, and keeps writes waiting too.
        Cycles reads_from;

        [[nodiscard]] Cycles presented_at() const {
            return std::max(released_at, std::min(reads.ready_at(), writes.ready_at()));
        }
        [[nodiscard]] bool presents_write() const { return writes.ready_at() <= presented_at(); }
        TimedQueue<Burst>& presented() { return presents_write() ? writes : reads; }
    };
    /// A read's words on their way back.
    struct Return {
        int port = 0;
        Count words = 0;
        /// kNever until the DRAM has answered.
        Cycles first = kNever;
        Cycles last;
    };
    /// A burst that the DRAM has yet to answer.
    struct Outstanding {
        DramBurst burst;
        int port = 0;
        /// A read's place among all that have gone to the DRAM.
        Count number = 0;
        /// When a write's last word has crossed to the DRAM's side.
        Cycles sent;
    };
    /// Reads come back in order, so one whose port is not ready holds up those behind it.
    struct ReturnPath {
        Ring<Return> waiting;
        /// It carries `beat_words` at a time, in `beat_cycles`.
        Count beat_words = 1;
        Cycles beat_cycles;
        Cycles free_at;
        /// How many reads have left `waiting`.
        Count returned = 0;
    };
    enum Arbiter { dram_reads, dram_writes, staging, arbiter_count };

    Cycles step(Cycles now) override;
    /// Without the bits that name the mesh.
    [[nodiscard]] Count in_own_mesh(Count address) const {
        return address & ~fabric_.own_address(0);
    }
    static Arbiter arbiter_of(Channel& channel);
    Cycles grant_at(Channel& channel) const;
    void grant(int port, Cycles now);
    void read_dram(int port, Burst burst, Cycles now);
    void write_dram(int port, Burst burst, Cycles now);
    void use_staging(int port, Burst burst, bool write, Cycles now);
    DramBurst whole_beats(int port, Burst burst, bool write, Cycles now);
    void ask_dram(const Outstanding& outstanding, Cycles from, Cycles now);
    void response(Handle handle, Cycles now) override;
    void retry(int target, Cycles now) override { to_dram_.retry(target, now); }
    void show(DramBurst burst);
    void require_landed(Burst read, Cycles now) const;
    /// No port sees a read before `earliest`, which is still to come.
    void drain(ReturnPath& path, Cycles earliest);
    void stream_to_engine(ReturnPath& path, const Return& burst, Cycles earliest);

    Fabric& fabric_;
    Context& context_;
    std::unique_ptr<MemoryChannel> dram_;
    RetryQueue to_dram_;
    Pool<Outstanding> outstanding_;
    std::vector<Channel> channels_;
    std::array<int, arbiter_count> favoured_{};
    ReturnPath from_dram_;
    ReturnPath from_staging_;
    Cycles write_path_free_at_;
    Cycles writes_landed_at_;
    Cycles last_dram_event_;
    Cycles staging_busy_;
};

}  // namespace tpusim
