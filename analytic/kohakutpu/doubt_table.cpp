// Written by scripts/fit_doubts.py.
#include "analytic/kohakutpu/doubts.hpp"

namespace tpusim::kohakutpu {

// clang-format off
std::span<const Doubt<Regime, Measure>> fitted_doubts() {
    using enum Measure;
    static constexpr std::array<Doubt<Regime, Measure>, 20> kDoubts = {{
        {Regime::blocked_requests, 0.00136, {backed_up, 1},
         {{{overlapped_reads, 4.25}, {port_mates, 3.25}, {few_waves, 2}, {shared_port, 1.25},
           {hazard, 1}, {banked, 0.75}, {kicks_followed, 0.25}}}},
        {Regime::blocked_requests, 0.000165, {backed_up, 2},
         {{{port_idle, 4.5}, {barrier, 1.75}, {noc, 1.75}, {working, 1.25},
           {long_transit, 1}, {reads_followed, 0.75}, {ideal, 0.75}, {dispatcher, 0.5}}}},
        {Regime::blocked_requests, 2.65e-06, {backed_up, 1},
         {{{bandwidth, 1.5}, {noc, 1.5}, {hazard, 1.25}, {port_mates, 1.25},
           {mean_kicks, 0.5}, {other_ports, 0.5}, {overlapped_reads, 0.5}}}},
        {Regime::blocked_handover, 0.000161, {handover_backed_up, 1.5},
         {{{backed_up, 2.75}, {other_ports, 2.75}, {shallow_port, 1.25}, {unoverlapped, 1},
           {mean_paces, 0.5}, {overlapped_reads, 0.5}, {mixed_words, 0.25}, {mean_kicks, 0.25}}}},
        {Regime::read_order, 0.0623, {order, 2.25},
         {{{latency, 2.5}, {worst_order, 2.25}, {banked, 1}, {shallow_routers, 1},
           {mean_paces, 0.75}}}},
        {Regime::read_order, 1.2e-06, {order, 1},
         {{{entry_engine, 3}, {working, 1.75}, {dispatcher, 1.5}, {shallow_port, 1.5},
           {mean_paces, 1.25}, {bandwidth, 1.25}, {short_window, 0.5}}}},
        {Regime::read_order, 5.83e-06, {order, 1},
         {{{latency, 4}, {worst_order, 2}, {overlapped_reads, 1.75}, {dispatcher, 1.25},
           {mean_kicks, 1}, {shallow_routers, 0.75}, {working, 0.5}, {mean_paces, 0.25}}}},
        {Regime::mixed_words, 2.81e-09, {mixed_words, 1},
         {{{bandwidth, 4.75}, {latency, 2.75}, {port_writes, 1.25}, {barrier, 1},
           {hazard, 1}, {unoverlapped, 1}, {port_idle, 0.75}}}},
        {Regime::mixed_words, 1.99e-06, {mixed_words, 1.25},
         {{{working, 3.5}, {shallow_port, 2.25}, {hazard, 1.25}, {overlapped_reads, 0.75},
           {shared_port, 0.5}, {many_waves, 0.5}, {ideal, 0.25}, {bus_turns, 0.25}}}},
        {Regime::mixed_words, 2.77e-05, {mixed_words, 1.5},
         {{{other_ports, 3.75}, {bandwidth, 2}, {shallow_port, 1.75}, {latency, 1.75},
           {overlapped_reads, 1.5}, {barrier, 1.25}, {entry_engine, 1}, {ideal, 0.25}}}},
        {Regime::mixed_words, 1.33e-05, {batching, 2},
         {{{port_writes, 4.75}, {overlapped_reads, 3}, {port_mates, 2.25}, {entry_engine, 2.25},
           {bandwidth, 1.5}, {long_transit, 1.5}, {latency, 1.25}, {few_waves, 0.75}}}},
        {Regime::shared_words, 0.000143, {words_meet, 1.75},
         {{{dram, 4.75}, {dram_writes, 2}, {banked_bus, 1.5}, {ideal, 0.75},
           {starved, 0.5}}}},
        {Regime::shared_words, 1.85e-08, {words_meet, 1},
         {{{working, 4.25}, {mean_port, 2}, {bandwidth, 1.5}, {shallow_port, 1.25},
           {short_window, 0.75}, {hazard, 0.75}, {port_idle, 0.75}, {many_waves, 0.5}}}},
        {Regime::shared_words, 6.88e-07, {words_among_entries, 1},
         {{{port_writes, 5.25}, {hazard, 5}, {dispatcher, 0.5}, {mean_kicks, 0.25}}}},
        {Regime::shared_words, 3.06e-50, {words_among_entries, 1},
         {{{dispatcher, 6}, {dram, 6}, {bandwidth, 6}, {worst_order, 6},
           {noc, 6}, {reads_followed, 6}, {mean_kicks, 6}, {ideal, 4}}}},
        {Regime::busy_bus, 2.47e-05, {banked_bus, 1.25},
         {{{long_transit, 3}, {port_writes, 2.5}, {starved, 2.25}, {working, 2},
           {no_handover, 1.5}, {worst_order, 1}}}},
        {Regime::busy_bus, 9.39e-07, {banked_bus, 1.5},
         {{{dram_writes, 4.5}, {bus_turns, 2.5}, {order, 1.5}, {mean_paces, 1.25},
           {mean_kicks, 0.75}, {entry_engine, 0.75}, {dram, 0.5}}}},
        {Regime::row_misses, 0.00176, {row_opening, 1.5},
         {{{short_window, 3.5}, {few_waves, 2.5}, {bandwidth, 1.25}, {latency, 1.25},
           {overlapped_reads, 0.75}, {reads_followed, 0.75}, {worst_order, 0.75}, {order, 0.5}}}},
        {Regime::row_misses, 3.23e-05, {row_opening, 1},
         {{{overlapped_reads, 3}, {long_transit, 2.75}, {port_mates, 1.5}, {noc, 1},
           {order, 1}, {many_waves, 0.75}, {mean_kicks, 0.5}}}},
        {Regime::row_misses, 0.00488, {row_opening, 1},
         {{{short_window, 3}, {latency, 2.25}, {few_waves, 2}, {entry_engine, 1.5},
           {other_ports, 1}, {overlapped_reads, 0.75}, {order, 0.5}}}},
    }};
    return kDoubts;
}
// clang-format on

}  // namespace tpusim::kohakutpu
