#include "analytic/counts/interlink_traffic.hpp"

#include <algorithm>

#include "isa/base/real.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim {
namespace {

using MoveStride = Count MoveWords::Dimension::*;

/// Cuts `words` into bursts, each with its header, and those into packets.
void add_bursts(FarTraffic& traffic, Count words, Count burst_words, Count times,
                const Machine& machine) {
    const auto add = [&](Count each, Count bursts) {
        const Count all = checked_mul(bursts, times);
        const Count packets = ceil_div(each + 1, machine.interlink.packet_beats);
        traffic.packets = checked_add(traffic.packets, checked_mul(packets, all));
        traffic.beats = checked_add(traffic.beats, checked_mul(each + 1, all));
    };
    if (words == 0) return;
    add(burst_words, words / burst_words);
    if (words % burst_words > 0) add(words % burst_words, 1);
}

/// The words that follow the one before them in memory, and in the same beat of the DRAM.
Count words_sharing_a_beat(const MoveWords& move, Count base, MoveStride stride, Count beat) {
    Count shared = 0;
    Count rewind = 0;
    for (std::size_t level = move.dimensions.size(); level-- > 0;) {
        const MoveWords::Dimension& stepping = move.dimensions[level];
        if (stepping.size > 1 && stepping.*stride - rewind == kWordBytes.count()) {
            IndexNest nest;
            Affine address = base + stepping.*stride;
            for (std::size_t outer = 0; outer <= level; ++outer) {
                nest.trips.emplace_back(move.dimensions[outer].size - (outer == level ? 1 : 0));
                address = address + Affine::index(outer) * move.dimensions[outer].*stride;
            }
            for (const IndexNest::Residue& residue : nest.residues(address, beat)) {
                if (residue.remainder != 0) shared += residue.points;
            }
        }
        rewind += stepping.*stride * (stepping.size - 1);
    }
    return shared;
}

/// Each run of consecutive words is rounded out to whole beats. A page ends with a beat.
Count moved_bytes_in_beats(const MoveWords& move, Count base, MoveStride stride, bool in_runs,
                           const Machine& machine) {
    const Count beat = machine.gmem.beat.count();
    const Count shared = in_runs ? words_sharing_a_beat(move, base, stride, beat) : 0;
    return checked_mul(words_of(move) - shared, round_up(kWordBytes.count(), beat));
}

}  // namespace

std::optional<Coord> far_port_of(const Site& site) {
    const Destination* to = destination_of(*site.instruction);
    const Window* window = to != nullptr ? std::get_if<Window>(to) : nullptr;
    return window != nullptr ? window->far_port : std::nullopt;
}

std::vector<FarTraffic> far_traffic_of(const Site& site, const Machine& machine) {
    std::vector<FarTraffic> all;
    const Count burst = machine.cluster.burst_words;
    for (const Access& access : site.accesses) {
        if (!far_port_of(site)) break;
        add_bursts(all.emplace_back(FarTraffic{interlink::mesh_of(access.address.constant())}),
                   ceil_div(access.run.count(), kWordBytes.count()), burst,
                   checked_mul(access.runs(), site.executions), machine);
    }
    for (const Send& send : site.sends) {
        if (!send.to.mesh) continue;
        add_bursts(all.emplace_back(FarTraffic{*send.to.mesh}), send.words,
                   site.as<VectorRun>() != nullptr ? send.words / send.bursts : burst,
                   site.executions, machine);
    }
    return all;
}

Count words_of(const MoveWords& move) {
    Count words = 1;
    for (const MoveWords::Dimension& dimension : move.dimensions)
        words = checked_mul(words, dimension.size);
    return words;
}

Count destination_mesh(const MoveWords& move, Count mesh, const Machine& machine, bool scripted) {
    return scripted && interlink::is_linked(machine) ? interlink::mesh_of(move.to.constant())
                                                     : mesh;
}

void count_move(const MoveWords& move, bool remote, Counters& source, Counters& destination,
                const Machine& machine) {
    const Count bytes = (kWordBytes * words_of(move)).count();
    const Count from = move.from.constant();
    const Count to = move.to.constant();
    Counters read;
    Counters written;
    read.mover_bytes = bytes;
    if (from >= kOnChipBase) {
        read.staging_read_bytes = bytes;
    } else {
        read.gmem_read_bytes =
            moved_bytes_in_beats(move, from, &MoveWords::Dimension::from_stride, true, machine);
    }
    if (to >= kOnChipBase) {
        written.staging_write_bytes = bytes;
    } else {
        written.gmem_write_bytes = moved_bytes_in_beats(move, to, &MoveWords::Dimension::to_stride,
                                                        move.coalesce && !remote, machine);
    }
    source.add(read);
    destination.add(written);
}

void count_accesses(const MoveWords& move, const TensorTags& tags, const Machine& machine,
                    AccessCounts& counts) {
    const auto at = [&](const Affine& address) -> Accesses& {
        const Count first = address.constant();
        return counts.of(tags.at(first, TensorTag::result))[memory_level(first, machine)];
    };
    const Bytes size = kWordBytes * words_of(move);
    at(move.from).reads += size;
    at(move.to).updates += size;
    counts.stored += size;
}

void add_to_footprint(const MoveWords& move, Footprint& footprint) {
    const auto add = [&](Count address, MoveStride stride, std::vector<Region> Touched::*list) {
        std::vector<Region::Axis> axes;
        axes.reserve(move.dimensions.size());
        for (const MoveWords::Dimension& dimension : move.dimensions)
            axes.push_back({dimension.*stride, dimension.size});
        Touched& store = address >= kOnChipBase ? footprint.on_chip : footprint.gmem;
        (store.*list).emplace_back(address, kWordBytes.count(), std::move(axes));
        store.distinct += kWordBytes * words_of(move);
    };
    add(move.from.constant(), &MoveWords::Dimension::from_stride, &Touched::read);
    add(move.to.constant(), &MoveWords::Dimension::to_stride, &Touched::written);
}

// The mover walks a word a cycle, and each word for another mesh is a packet of its own.
Floor floor_of(const MoveWords& move, bool remote, const Machine& machine) {
    const double words = real(words_of(move));
    const double reading = move.from.constant() >= kOnChipBase
                               ? 0
                               : words * kWordBytes.real() / machine.peak_gmem_bandwidth();
    const double cycles = std::max(reading, words * real(remote ? 1 + kPacketOverhead : 1));
    return {cycles, cycles};
}

}  // namespace tpusim
