#include "isa/machine/declare.hpp"

namespace tpusim::declare {
namespace {

void store_gmem_model(Machine& machine, std::string_view text) {
    machine.gmem.model = static_cast<GmemModel>(choose(text, {"ideal", "banked"}));
}

}  // namespace

// clang-format off
std::vector<Parameter> memory_parameters() {
    return {
        number("port.queue_flits", TPUSIM_FIELD(port.queue_flits), count(1, 65536),
               {kInOrder, "60", "Flits in a port's read queue, or in its write queue, at which it takes no more."}),
        number("port.write_slots", TPUSIM_FIELD(port.write_slots), count(1, 4096),
               {kInOrder, "16", "Write bursts that a port can hold while they are gathered and written."}),
        number("port.quantiser_cycles", TPUSIM_FIELD(port.quantiser_cycles), cycles(0, 1000),
               {kInOrder, "10 cycles", "Time to turn an entry of fp16 into mxfp7, after its last word."}),
        number("port.crossing_cycles", TPUSIM_FIELD(port.crossing_cycles), cycles(1, 1000),
               {kInOrder, "8 cycles", "Each way through the clock-crossing queues between the ports and the DRAM."}),
        number("port.path_width", TPUSIM_FIELD(port.path_width), bytes(32, 4096),
               {kInOrder, "32 B", "What the path that all the ports share carries in a cycle, each way to the DRAM. A burst takes whole cycles of it."}),
        number("staging.size", TPUSIM_FIELD(staging.size), bytes(0, 0x1p32),
               {kInOrder, "2 MiB", "The staging store, at addresses from 0x80_0000_0000."}),
        number("staging.word_cycles", TPUSIM_FIELD(staging.word_cycles), cycles(2, 1000),
               {kInOrder, "6 cycles", "Time to read one word of the staging store; it writes one a cycle."}),
        number("l2.size", TPUSIM_FIELD(l2.size), bytes(1024, 0x1p33), {kL2, "50 MiB", "All the slices together."}),
        number("l2.line", TPUSIM_FIELD(l2.line), bytes(64, 65536),
               {kL2, "2 KiB", "Bytes under one tag, and the most that one request asks for."}),
        number("l2.slices", TPUSIM_FIELD(l2.slices), count(1, 1024), {kCrossbarL2, "64", "Slices that lines are spread over."}),
        number("l2.ways", TPUSIM_FIELD(l2.ways), count(1, 256),
               {kL2, "16", "Lines in a set; the least recently used one is evicted."}),
        number("l2.latency", TPUSIM_FIELD(l2.latency), cycles(1, 1e5), {kL2, "140 cycles", "Time through a slice on a hit."}),
        number("l2.bandwidth", TPUSIM_FIELD(l2.bandwidth), kBandwidth,
               {kL2, "4096 B/cycle", "Reads and writes of all the slices together."}),
        flag("l2.warm", TPUSIM_FIELD(l2.warm),
             {kL2, "false", "Start with the first lines that the program touches resident, as many as fit."}),
        flag("l2.write_through", TPUSIM_FIELD(l2.write_through),
             {kL2, "false", "Pass each write on to the DRAM at once, and keep a clean copy."}),
        number("l2.misses_in_flight", TPUSIM_FIELD(l2.misses_in_flight), count(0, 1 << 20),
               {kL2, "0", "Misses that a slice may have outstanding; with that many it refuses the next. 0 is no limit."}),
        number("scratchpad.size", TPUSIM_FIELD(scratchpad.size), bytes(1024, 0x1p33),
               {kScratchpad, "32 MiB", "All the banks together, at addresses from 0x80_0000_0000."}),
        number("scratchpad.banks", TPUSIM_FIELD(scratchpad.banks), count(1, 1024),
               {kCrossbarScratchpad, "16", "Banks that its blocks are spread over."}),
        flag("scratchpad.at_cores", TPUSIM_FIELD(scratchpad.at_cores),
             {kTiledScratchpad, "false", "Put a bank on each core's tile, and not on each channel's. A core then writes to its own bank."}),
        number("scratchpad.latency", TPUSIM_FIELD(scratchpad.latency), cycles(1, 1e5),
               {kScratchpad, "40 cycles", "Time through a bank."}),
        number("scratchpad.bandwidth", TPUSIM_FIELD(scratchpad.bandwidth), kBandwidth,
               {kScratchpad, "4096 B/cycle", "Reads and writes of all the banks together."}),
        custom("gmem.model", store_gmem_model, {kAny, "ideal", "ideal (a fixed latency) or banked (rows, banks and refresh)."}),
        number("gmem.size", TPUSIM_FIELD(gmem.size), bytes(1024, 0x1p50), {kAny, "16 GiB", "A model must fit in it. Addresses from 0 up to this exist, and at most up to 512 GiB."}),
        number("gmem.latency", TPUSIM_FIELD(gmem.latency), cycles(1, 1e6),
               {kAny, "32 cycles", "The DRAM's own, from address to first data; when banked, for an open row."}),
        number("gmem.bandwidth", TPUSIM_FIELD(gmem.bandwidth), kBandwidth,
               {kAny, "64 B/cycle", "Datasheet rate of all the channels together."}),
        number("gmem.efficiency", TPUSIM_FIELD(gmem.efficiency), ratio(0.01, 1),
               {kAny, "1", "Share of that rate which the ideal model delivers; the banked model finds its own."}),
        number("gmem.beat", TPUSIM_FIELD(gmem.beat), bytes(32, 1024), {kAny, "64 B", "The least that crosses the DRAM interface."}),
        number("gmem.channels", TPUSIM_FIELD(gmem.channels), count(1, 1024), {kInterlocked, "1", "Independent memory controllers, such as HBM stacks. A banked one has as many channels as its bandwidth needs."}),
        number("gmem.interleave", TPUSIM_FIELD(gmem.interleave), bytes(64, 65536),
               {kUncached, "2 KiB", "Bytes that lie together in one channel or bank, and the most that one request asks for."}),
        number("gmem.reads_in_flight", TPUSIM_FIELD(gmem.reads_in_flight), count(1, 1024),
               {kInOrder, "1", "Read bursts that one memory port may have outstanding."}),
    };
}
// clang-format on

}  // namespace tpusim::declare
