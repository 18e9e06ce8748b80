#include "isa/machine/declare.hpp"

namespace tpusim::declare {
namespace {

constexpr Range kDelay = cycles(0, 1e5);
/// Wider than gmem.bandwidth's, so that a preset's rate fits at any clock.
constexpr Range kChannelBandwidth{Measure::bandwidth, 1e-6, 1e12};

void store_preset(Machine& machine, std::string_view text) {
    const std::vector<std::string> presets = {"ddr4", "ddr5", "lpddr5", "gddr6", "hbm2e", "hbm3"};
    machine.dram.preset = presets[choose(text, presets)];
}

}  // namespace

// clang-format off
// These have no default of their own: the preset supplies it.
std::vector<Parameter> dram_parameters() {
    return {
        custom("dram.preset", store_preset, {kAny, "ddr4", "ddr4, ddr5, lpddr5, gddr6, hbm2e or hbm3: the defaults of the other dram keys."}),
        number("dram.channel_bandwidth", TPUSIM_FIELD(dram.channel_bandwidth), kChannelBandwidth,
               {kAny, "", "Top rate of one channel or pseudo-channel. There are as many as gmem.bandwidth needs."}),
        number("dram.burst", TPUSIM_FIELD(dram.burst), bytes(16, 1024), {kAny, "", "Bytes that one read or write command moves."}),
        number("dram.banks", TPUSIM_FIELD(dram.banks), count(1, 1024), {kAny, "", "Banks in a channel, each with one open row."}),
        number("dram.bank_groups", TPUSIM_FIELD(dram.bank_groups), count(1, 1024),
               {kAny, "", "Groups that those banks form. If it does not divide dram.banks, their greatest common divisor is used."}),
        number("dram.stack_ids", TPUSIM_FIELD(dram.stack_ids), count(1, 16),
               {kAny, "", "Sets of dies in an HBM stack (SIDs), over which the bank groups are dealt."}),
        number("dram.row", TPUSIM_FIELD(dram.row), bytes(64, 0x1p20), {kAny, "", "Bytes in a row."}),
        number("dram.activate", TPUSIM_FIELD(dram.activate), kDelay, {kAny, "", "Time to open a row (tRCD)."}),
        number("dram.write_lead", TPUSIM_FIELD(dram.write_lead), kDelay,
               {kAny, "", "How much sooner than a read a write may follow an activate (tRCDRD less tRCDWR)."}),
        number("dram.precharge", TPUSIM_FIELD(dram.precharge), kDelay, {kAny, "", "Time to close a row (tRP)."}),
        number("dram.row_cycle", TPUSIM_FIELD(dram.row_cycle), kDelay,
               {kAny, "", "Least time between opening two rows of one bank (tRC)."}),
        number("dram.activate_gap", TPUSIM_FIELD(dram.activate_gap), kDelay,
               {kAny, "", "Least time between opening two rows of one channel (tRRD_S)."}),
        number("dram.group_activate_gap", TPUSIM_FIELD(dram.group_activate_gap), kDelay,
               {kAny, "", "The same within a bank group (tRRD_L)."}),
        number("dram.four_activate_window", TPUSIM_FIELD(dram.four_activate_window), kDelay,
               {kAny, "", "Time in which a channel opens at most four rows (tFAW)."}),
        number("dram.group_read_gap", TPUSIM_FIELD(dram.group_read_gap), kDelay,
               {kAny, "", "Least time between two reads of one bank group (tCCD_L). Between groups it is a burst's time."}),
        number("dram.group_write_gap", TPUSIM_FIELD(dram.group_write_gap), kDelay,
               {kAny, "", "The same for two writes (tCCD_L, or tCCD_L_WR)."}),
        number("dram.stack_id_gap", TPUSIM_FIELD(dram.stack_id_gap), kDelay,
               {kAny, "", "Idle time on the bus between reads from two sets of dies (tCCDR less tCCD_S)."}),
        number("dram.read_latency", TPUSIM_FIELD(dram.read_latency), kDelay,
               {kAny, "", "From a read command to its data on the pins (CL). It spaces commands, and adds nothing to gmem.latency."}),
        number("dram.write_latency", TPUSIM_FIELD(dram.write_latency), kDelay, {kAny, "", "The same for a write (CWL)."}),
        number("dram.read_to_precharge", TPUSIM_FIELD(dram.read_to_precharge), kDelay,
               {kAny, "", "From a read command until its row may be closed (tRTP)."}),
        number("dram.write_recovery", TPUSIM_FIELD(dram.write_recovery), kDelay,
               {kAny, "", "From the end of a write's data until its row may be closed (tWR)."}),
        number("dram.turnaround", TPUSIM_FIELD(dram.turnaround), kDelay,
               {kAny, "", "Idle time on the bus between reading and writing, at the least."}),
        number("dram.write_to_read", TPUSIM_FIELD(dram.write_to_read), kDelay,
               {kAny, "", "From the end of a write's data to a read command (tWTR_S)."}),
        number("dram.group_write_to_read", TPUSIM_FIELD(dram.group_write_to_read), kDelay,
               {kAny, "", "The same within a bank group (tWTR_L)."}),
        number("dram.refresh_interval", TPUSIM_FIELD(dram.refresh_interval), cycles(1, 1e9),
               {kAny, "", "Time from one refresh to the next (tREFI)."}),
        number("dram.refresh", TPUSIM_FIELD(dram.refresh), cycles(0, 1e6),
               {kAny, "", "Time that a refresh blocks a channel, closing its rows (tRFC)."}),
        number("dram.interleave", TPUSIM_FIELD(dram.interleave), bytes(16, 0x1p20),
               {kAny, "", "Consecutive bytes that lie in one row of one channel, up to dram.row."}),
        flag("dram.hash", TPUSIM_FIELD(dram.hash), {kAny, "", "Shuffle channels and banks by a hash of the address bits above them."}),
        number("dram.read_queue", TPUSIM_FIELD(dram.read_queue), count(1, 1024), {kAny, "", "Read bursts that a channel chooses among."}),
        number("dram.write_queue", TPUSIM_FIELD(dram.write_queue), count(1, 1024), {kAny, "", "Write bursts that a channel chooses among."}),
        number("dram.high_watermark", TPUSIM_FIELD(dram.high_watermark), ratio(0, 1),
               {kAny, "", "Share of the write queue at which a channel stops reading to write."}),
        number("dram.low_watermark", TPUSIM_FIELD(dram.low_watermark), ratio(0, 1),
               {kAny, "", "Share of the write queue under which it goes back to reading."}),
        number("dram.row_hit_cap", TPUSIM_FIELD(dram.row_hit_cap), count(0, 1e6),
               {kAny, "", "Row hits that may overtake an older request for another row of their bank."}),
        number("dram.write_batch_cap", TPUSIM_FIELD(dram.write_batch_cap), count(1, 1e6),
               {kAny, "", "The most that a channel writes while reads wait, in multiples of dram.write_queue."}),
    };
}
// clang-format on

}  // namespace tpusim::declare
