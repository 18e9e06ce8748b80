#include "analytic/interlocked/doubts.hpp"

#include <cmath>

namespace tpusim {
namespace {

struct Factor {
    Measure measure{};
    double power = 0;
};

/// One way to be far off: its cause over a limit, times what makes that cause count.
struct Doubt {
    Regime regime;
    double limit;
    Factor cause;
    std::array<Factor, 6> conditions;
};

/// A condition that is absent lessens a doubt, and does not rule it out.
constexpr double kLeastCondition = 0.004;

// The limits and powers were fitted to the simulator's runs, as docs/model.md says.
constexpr auto kDoubts = [] {
    using enum Measure;
    return std::array{
        // The last core starts late on a busy link, with no other work to hide that.
        Doubt{
            Regime::unfair_network, 0.00041, {opening, 1.5}, {{{network, 4}, {unoverlapped, 2.5}}}},
        // Its own fills starve while writes fill their link.
        Doubt{
            Regime::unfair_network, 0.00073, {starved, 0.5}, {{{write_link, 1}, {unrelayed, 4.5}}}},
        // One turn of all the cores is a large part of the stage.
        Doubt{Regime::staggered_start, 0.43, {parting, 2}, {}},
        // One request holds a channel for a large part of the stage.
        Doubt{Regime::hot_blocks,
              0.0024,
              {longest_turn, 3},
              {{{relayed, 0.5}, {herd_scatter, 1}, {refresh_in_slack, 0.5}}}},
        // A few unlucky cores hold up the rest.
        Doubt{Regime::hot_blocks,
              0.003,
              {straggle, 2.5},
              {{{not_waiting, 2.5}, {queued, 1}, {few_requests, 2}}}},
        // Herds queue at channels, and the buffers do not cover that.
        Doubt{Regime::hot_blocks, 0.071, {herd_scatter, 1.5}, {{{queue_in_slack, 4}}}},
        // Cores wait for reads of which only some miss.
        Doubt{Regime::partial_misses,
              0.00045,
              {miss_scatter, 1.5},
              {{{waiting, 3.5}, {triangular, 1}, {unoverlapped, 0.5}, {queued, 0.5}}}},
        // Cores wait for lines that only just hit, or only just miss.
        Doubt{Regime::near_capacity, 0.11, {marginal, 2.5}, {{{waiting, 2}}}},
        // Cores that drifted apart would queue for the lines that they share.
        Doubt{Regime::l2_drift, 0.024, {drift, 1.5}, {{{queue_in_slack, 1}, {mixed, 0.5}}}},
        // Reads and writes take turns at the DRAM, with no slack for a refresh.
        Doubt{Regime::dram_pauses,
              0.00095,
              {refresh_in_slack, 1.5},
              {{{mixed, 2.5}, {channel_scatter, 2.5}, {fair_network, 1.5}, {network, 1.5}}}},
        // A busy array has few buffers with which to ride out a refresh.
        Doubt{Regime::dram_pauses,
              0.002,
              {refresh, 4},
              {{{memory, 6}, {array, 2.5}, {no_cache, 2.5}, {few_buffers, 2.5}}}},
        // Memory is the limit and is yet idle for a part, as if all cores came to it at once.
        Doubt{Regime::core_overlap,
              0.0043,
              {unoverlapped, 4.5},
              {{{memory, 6},
                {starved, 2},
                {no_array, 0.5},
                {waiting, 1},
                {few_requests, 1},
                {network, 0.5}}}},
        // A step waits for its busiest channel, and the next has no buffer to run ahead in.
        Doubt{Regime::short_ring,
              0.026,
              {channel_scatter, 6},
              {{{few_buffers, 5},
                {unrelayed, 2},
                {relayed, 1.5},
                {array, 1.5},
                {mixed, 1},
                {fair_network, 0.5}}}},
    };
}();

}  // namespace

ByRegime doubts_of(const Measures& measures) {
    ByRegime sums{};
    for (const Doubt& doubt : kDoubts) {
        if (measures[doubt.cause.measure] == 0) continue;
        double size = std::pow(measures[doubt.cause.measure] / doubt.limit, doubt.cause.power);
        for (const auto& [measure, power] : doubt.conditions) {
            if (power > 0) size *= std::pow(measures[measure] + kLeastCondition, power);
        }
        sums[static_cast<std::size_t>(doubt.regime)] += size;
    }
    return sums;
}

}  // namespace tpusim
