#include "isa/machine/cost_parameters.hpp"

#include <algorithm>

#include "isa/machine/declare.hpp"

namespace tpusim {
namespace {

using namespace declare;
using Cost = Machine::Cost;

struct CostDeclaration {
    std::string_view key;
    CostField field;
    double (*derive)(const Machine&);
    Range range;
    std::optional<Topology> only_on;
    std::string_view meaning;
};

double sustained_gmem_bandwidth(const Machine& machine) {
    if (machine.gmem.model == GmemModel::ideal) {
        return machine.gmem.bandwidth * machine.gmem.efficiency;
    }
    return machine.gmem.bandwidth *
           (1 - machine.dram.refresh.real() / machine.dram.refresh_interval.real());
}

// clang-format off
constexpr CostDeclaration kCostDeclarations[] = {
    {"cost.launch", &Cost::launch, [](const Machine& m) { return m.dispatch.launch.real(); },
     cycles(0, 1e9), kCrossbar, "Fixed cost of one launch. Auto is dispatch.launch."},
    {"cost.instance_cycles", &Cost::instance_cycles, [](const Machine& m) { return m.dispatch.instance_cycles.real(); },
     cycles(0, 1e6), kCrossbar, "Fixed cost of one instance. Auto is dispatch.instance_cycles."},
    {"cost.hit_latency", &Cost::hit_latency, [](const Machine& m) { return (m.noc.hop_cycles * 4 + m.l2.latency).real(); },
     cycles(1, 1e6), kCrossbar, "Round trip of a request that hits in the L2. Auto is four hops and l2.latency."},
    {"cost.miss_latency", &Cost::miss_latency, [](const Machine& m) { return m.gmem.latency.real(); },
     cycles(0, 1e7), kCrossbar, "What a miss adds to that, with its row open. Auto is gmem.latency."},
    {"cost.cluster_bandwidth", &Cost::cluster_bandwidth, [](const Machine& m) { return m.crossbar.cluster_bandwidth; },
     kBandwidth, kCrossbar, "What a cluster's link delivers. Auto is crossbar.cluster_bandwidth."},
    {"cost.group_bandwidth", &Cost::group_bandwidth, [](const Machine& m) { return m.crossbar.group_bandwidth; },
     kBandwidth, kCrossbar, "What a group's link delivers. Auto is crossbar.group_bandwidth."},
    {"cost.l2_bandwidth", &Cost::l2_bandwidth, [](const Machine& m) { return m.l2.bandwidth; },
     kBandwidth, kCrossbar, "What the slices deliver together. Auto is l2.bandwidth."},
    {"cost.gmem_bandwidth", &Cost::gmem_bandwidth, sustained_gmem_bandwidth,
     kBandwidth, kCrossbar, "What the channels deliver together from open rows. Auto is gmem.bandwidth, less gmem.efficiency or refresh."},
    {"cost.l2_size", &Cost::l2_size, [](const Machine& m) { return m.l2.size.real(); },
     bytes(1024, 0x1p34), kCrossbar, "Bytes that may be touched between two uses of a line that still hits. Auto is l2.size."},
};
// clang-format on

}  // namespace

std::vector<Parameter> cost_parameters() {
    std::vector<Parameter> table;
    for (const CostDeclaration& cost : kCostDeclarations) {
        table.push_back(automatic(cost.key, cost.field, cost.derive, cost.range,
                                  {cost.only_on, "auto", cost.meaning}));
    }
    return table;
}

double cost_constant(const Machine& machine, CostField field) {
    if (const std::optional<double>& given = machine.cost.*field) return *given;
    return std::find_if(std::begin(kCostDeclarations), std::end(kCostDeclarations),
                        [&](const CostDeclaration& cost) { return cost.field == field; })
        ->derive(machine);
}

}  // namespace tpusim
