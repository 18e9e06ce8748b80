#include "analytic/memory/dram_model.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/memory/order_statistics.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// A controller's channels turn to writing each on its own, and a read waits for the last, so a
/// turn costs more the more there are. This number and the cube root were fitted to the simulator.
constexpr double kChannelsInStep = 8;

}  // namespace

DramModel::DramModel(const Machine& machine)
    : machine_(machine),
      latency_(cost_constant(machine, &Machine::Cost::miss_latency)),
      bandwidth_(cost_constant(machine, &Machine::Cost::gmem_bandwidth)) {
    if (machine.gmem.model == GmemModel::banked) banked_.emplace(machine);
}

// Many cores' streams share each channel, so a row serves only the runs of one request.
DramCost DramModel::cost(const DramLoad& load) const {
    const double per_byte = real(machine_.gmem.channels) / bandwidth_;
    if (!banked_) return {latency_, load.request * per_byte};

    const BankedModel& banked = *banked_;
    const Machine::Dram& dram = machine_.dram;
    const double run = banked.run_bytes(load.request);
    const double channels = real(banked.layout().channels);
    const double rows = channels * real(banked.layout().bank_groups);
    const double misses = 1 / std::clamp(load.request / rows / run, 1.0, dram.row.real() / run);
    const double traffic = load.read + load.written;
    const double writes = traffic > 0 ? load.written / traffic : 0;
    const double turning =
        load.after_reads ? 0
                         : writes * banked.turnaround(run) * std::cbrt(channels / kChannelsInStep);
    const double run_turn =
        std::lerp(banked.run_turn(run, false, misses), banked.run_turn(run, true, misses), writes) +
        turning;
    // `cost.gmem_bandwidth` already leaves out tRFC, but not the closing and opening around it.
    const double refreshing = dram.refresh.real() / dram.refresh_interval.real();
    const double at_full_rate = run / machine_.gmem.bandwidth * banked.channels();
    const double turn = load.request * per_byte * run_turn / at_full_rate * (1 - refreshing) /
                        banked.between_refreshes();

    const double in_refresh = (1 - banked.between_refreshes()) * banked.refresh_pause() / 2;
    const double runs = std::clamp(load.request / run, 1.0, channels);
    const double alone = std::max(banked.run_alone(run), turn * channels / runs);
    // A read meets a batch only while the channel is writing, which an idle one seldom is.
    const double busy = traffic > 0 ? std::min(1.0, load.greatest_rate * traffic / bandwidth_) : 0;
    const double in_batch = (1 - std::pow(1 - writes * busy, runs)) * banked.behind_writes(run);
    const double waits = banked.row_opening(bandwidth_ / run) + in_refresh + in_batch;
    return {latency_ + waits + alone - turn,
            turn,
            channels / runs,
            greatest_exponential(runs),
            banked.refresh_pause(),
            turning / run_turn,
            banked.posted_bytes() / bandwidth_};
}

}  // namespace tpusim
