#include "workloads/language/cluster_storage.hpp"

#include <algorithm>
#include <array>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::language {
namespace {

/// More would not fit in the instructions that a cluster looks ahead over.
constexpr Count kDeepestRing = 8;

struct Tenant {
    Buffers* buffers;
    Interval lifetime;
    /// Each side of L1 has addresses of its own.
    Side side;
    /// Of the loop whose trips turn it.
    std::size_t loop_depth;
    Count most_depth;
    std::string_view place;

    [[nodiscard]] Count size() const { return checked_mul(buffers->blocks.area(), buffers->depth); }
};

/// Gives the room that they take. Sharing room makes one wait for another, so they do that only
/// where they must.
Count place_tenants(const std::vector<Tenant>& tenants, bool share_room) {
    std::array<Packing, 2> sides;
    for (const Tenant& tenant : tenants) {
        tenant.buffers->pitch = tenant.buffers->blocks.area();
        tenant.buffers->first = sides.at(static_cast<std::size_t>(tenant.side))
                                    .take(tenant.size(), share_room ? tenant.lifetime : Interval{});
    }
    return checked_add(sides[0].end(), sides[1].end());
}

/// Deepens the rings, those of inner loops first. Gives the room taken, which is over `capacity`
/// only at the least depths.
Count deepen(const std::vector<Tenant>& tenants, Count capacity) {
    Count doubled = 0;
    for (const Tenant& tenant : tenants) {
        doubled = checked_add(doubled, checked_mul(2, tenant.buffers->blocks.area()));
    }
    const bool share_room = doubled > capacity;
    std::vector<Tenant> by_need = tenants;
    std::ranges::stable_sort(by_need, std::greater(), &Tenant::loop_depth);
    for (Count depth = 2; depth <= kDeepestRing; ++depth) {
        for (const Tenant& tenant : by_need) {
            if (tenant.buffers->depth != depth - 1 || depth > tenant.most_depth) continue;
            ++tenant.buffers->depth;
            if (place_tenants(tenants, share_room) > capacity) --tenant.buffers->depth;
        }
    }
    return place_tenants(tenants, share_room);
}

std::string_view place_of_largest(const std::vector<Tenant>& tenants) {
    return std::ranges::max(tenants, {}, &Tenant::size).place;
}

/// A fill may not leave its bank, and with no interlocks it needs a buffer that is not being swept.
void place_in_banks(const std::vector<Tenant>& tenants, const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    const Count pitch = cluster.l1_bank_entries / (cluster.l1_banks > 1 ? 1 : 2);
    std::array<Count, 2> ends{};
    for (const Tenant& tenant : tenants) {
        Count& end = ends.at(static_cast<std::size_t>(tenant.side));
        *tenant.buffers = {tenant.buffers->blocks, end, 2, pitch};
        end = checked_add(end, tenant.buffers->blocks.area());
        if (end <= pitch && tenant.buffers->blocks.area() < cluster.l1_bank_entries) continue;
        refuse(
            "{}: the operands on one side take {} entries of L1, and {} has room for {}; use "
            "smaller tiles",
            tenant.place, end, machine.name, std::min(pitch, cluster.l1_bank_entries - 1));
    }
}

}  // namespace

ClusterStorage::ClusterStorage(const TileProgram& program, const Schedule& schedule,
                               const Lifetimes& lifetimes, const Machine& machine,
                               NumberFormat operands)
    : rings(schedule.rings.size()) {
    const Machine::Cluster& cluster = machine.cluster;
    if (rings.empty()) return;
    if (machine.cluster_count() == 0) {
        refuse("{}: a dot needs a cluster, and {} has none", schedule.rings.front().place,
               machine.name);
    }
    std::vector<Tenant> tenants;
    for (std::size_t i = 0; i < rings.size(); ++i) {
        const OperandRing& ring = schedule.rings[i];
        rings[i] = {.blocks = {ceil_div(ring.operand.size.rows, cluster.subtile),
                               ceil_div(ring.operand.size.columns, cluster.entry_depth)},
                    .depth = ring.least_depth};
        // The vector core names only the first words of a side, so what it feeds comes first.
        tenants.insert(
            ring.operand.fed ? tenants.begin() : tenants.end(),
            {&rings[i], lifetimes.rings.at(i), ring.side, program.scopes[ring.scope].depth,
             ring.operand.fed || ring.scope == kInstance ? 2 : kDeepestRing, ring.place});
    }
    if (machine.core().banked_l1) {
        place_in_banks(tenants, machine);
    } else {
        const Bytes entry = machine.entry_bytes(operands);
        const Bytes taken = entry * deepen(tenants, cluster.l1_size.count() / entry.count());
        if (taken > cluster.l1_size) {
            refuse(
                "{}: the operands take {} of L1, and {}'s cluster.l1_size is {}; use smaller tiles",
                place_of_largest(tenants), binary_size(taken), machine.name,
                binary_size(cluster.l1_size));
        }
    }

    tenants.clear();
    Count taken = 0;
    for (const auto& [id, lifetime] : lifetimes.sums) {
        const TileValue& sum = program.values[id];
        sums[id] = {.blocks = {ceil_div(sum.shape.rows, cluster.subtile),
                               sum.shape.columns / cluster.subtile},
                    .depth = schedule.overlapping_sums.contains(id) ? 2 : 1};
        tenants.push_back({&sums[id], lifetime, Side::a, program.scopes[sum.scope].depth, 2,
                           sum.products.front().place});
        taken = std::max(taken, tenants.back().size());
    }
    if (machine.core().accumulator_offsets) taken = deepen(tenants, cluster.accumulator_subtiles);
    if (taken > cluster.accumulator_subtiles) {
        refuse(
            "{}: the sums take {} sub-tiles, and {}'s cluster.accumulator_subtiles is {}; use "
            "smaller tiles",
            place_of_largest(tenants), taken, machine.name, cluster.accumulator_subtiles);
    }
}

}  // namespace tpusim::language
