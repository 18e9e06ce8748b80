#pragma once

#include <vector>

#include "hw/port/request.hpp"
#include "hw/program/instruction_stream.hpp"
#include "hw/stats/footprints.hpp"
#include "isa/figures/tensor_tags.hpp"

namespace tpusim {

/// Counts a stage's accesses as they happen. Units report theirs by tensor, and memory reports
/// what it sees, so that the two can be held against each other. `unit` is a StallCounter::unit().
class AccessMeter {
public:
    void attach(const Program& program, const Machine& machine);
    void open(const Stage& stage);
    /// Also adds the sweeps to the figures' counters.
    void close(StageFigures& figures);

    /// `asked` is this cluster's part of the read.
    void fill(int unit, const Issued& issued, Bytes asked);
    void sweep(int unit, const Issued& issued);
    /// A drain, or a sweep that emits, sends this much to memory.
    void drain(const Issued& issued, Bytes size);

    /// Another unit's words arrive in a cluster, or in a vector core.
    void receive(Buffer buffer, Bytes size) { accesses_of(buffer, counts_).fills += size; }
    void vector_receive(Bytes size) { vector_l1().fills += size; }
    void vector_fill(Count address, Bytes size);
    void vector_drain(Count address, Bytes size);
    void vector_work(Count loaded_words, Count stored_words);
    void vector_holds(int unit, Count first_word, Count words);

    /// A mover's copy.
    void move(Count from, Count to, Bytes size);

    /// `address` is within the mesh.
    void memory_touched(Count address, Bytes size, Count mesh = 0) {
        footprints_.touch_memory(mesh, address, size);
    }
    void memory_delivers(Bytes size) { counts_.delivered += size; }
    void memory_stores(Bytes size) { counts_.stored += size; }
    /// All three, for a request that a memory system takes.
    void memory_serves(const Request& request) {
        request.for_each_run([&](Count address, Bytes size) { memory_touched(address, size); });
        if (request.write) return memory_stores(request.size);
        memory_delivers(request.size * request.receivers);
    }

private:
    /// The executions of one fill or sweep, which are multiplied out when the stage ends.
    struct Tally {
        /// A buffer's slots, and how much of it the instruction covers.
        struct Hold {
            Bytes slot;
            Bytes size;
        };
        const Instruction* instruction = nullptr;
        Count executions = 0;
        /// The sweeps that did not accumulate.
        Count overwrites = 0;
        Bytes asked_of_gmem;
        Bytes asked_on_chip;
        /// A fill has only `a`, for its own side.
        Hold a;
        Hold b;
        Hold sums;
    };

    Tally& tally_of(const Issued& issued);
    [[nodiscard]] Tally first_tally(const Instruction& instruction) const;
    void count_fills(const Tally& tally, const Fill& fill);
    void count_sweeps(const Tally& tally, const Gemm& gemm, Counters& counters);
    Accesses& vector_l1() { return counts_.of(TensorTag::vector)[Storage::vector_l1]; }

    const Machine* machine_ = nullptr;
    TensorTags tags_;
    /// By Instruction::id.
    std::vector<OperandTags> operands_;
    std::vector<Tally> tallies_;
    AccessCounts counts_;
    Footprints footprints_;
};

}  // namespace tpusim
