#include "analytic/counts/interlink_traffic.hpp"
#include "analytic/counts/traffic.hpp"

namespace tpusim {
namespace {

void accumulate(Count& counter, Count each, Count times) {
    counter = checked_add(counter, checked_mul(each, times));
}

/// The most that crosses the DRAM interface in one burst.
Bytes burst_bytes(const Site& site, const Machine& machine) {
    if (const auto* fill = site.as<Fill>()) return machine.entry_bytes(fill->format);
    return site.as<VectorRun>() != nullptr ? kWordBytes : kWordBytes * machine.cluster.burst_words;
}

/// Each burst is rounded out to whole beats on its own.
Count port_bytes_in_beats(const Site& site, const Access& access, const Machine& machine) {
    const Count burst = burst_bytes(site, machine).count();
    const Count whole = access.run.count() / burst;
    Access part = access;
    part.run = Bytes(burst);
    part.axes.push_back({burst, whole});
    Count beats = whole > 0 ? blocks_touched(site, part, machine.gmem.beat) : 0;
    if (const Count rest = access.run.count() % burst; rest > 0) {
        part = {access.writes, access.address + whole * burst, Bytes(rest), access.axes};
        beats = checked_add(beats, blocks_touched(site, part, machine.gmem.beat));
    }
    return (machine.gmem.beat * site.asking(beats)).count();
}

void count_memory(Counters& counters, const Site& site, const Access& access,
                  const Machine& machine) {
    if (access.on_chip()) {
        accumulate(access.writes ? counters.staging_write_bytes : counters.staging_read_bytes,
                   access.bytes().count(), site.asking(site.executions));
    } else {
        accumulate(access.writes ? counters.gmem_write_bytes : counters.gmem_read_bytes,
                   port_bytes_in_beats(site, access, machine), 1);
    }
}

/// Counts the links that the flits of one execution cross.
class Routes {
public:
    Routes(const Survey& survey, const Site& site, const Machine& machine)
        : survey_(survey), site_(site), machine_(machine), layout_(machine.layout) {}

    [[nodiscard]] Count links_from(const Survey::OnUnit& on) const {
        const Count there_and_back = layout_.links(layout_.dispatch_port(on.unit), on.unit) +
                                     layout_.links(on.unit, layout_.dispatcher());
        Count links = site_.envelopes() * there_and_back;
        for (const Access& access : site_.accesses) {
            const auto* fill = site_.as<Fill>();
            links += fill != nullptr ? of_fill(*fill, access, on) : of_bursts(access, on.unit);
        }
        for (const Send& send : site_.sends) links += of_send(send, on);
        return links;
    }

private:
    /// One request a run, and each entry once for each receiver, all from the asker's port.
    [[nodiscard]] Count of_fill(const Fill& fill, const Access& access,
                                const Survey::OnUnit& on) const {
        if (site_.share == 0 || on.core % site_.share != 0) return 0;
        const Coord port = layout_.port_of(on.unit);
        Count to_receivers = layout_.links(port, on.unit);
        for (const Coord peer : fill.peers) to_receivers += layout_.links(port, peer);
        for (Count i = 1; i < site_.share; ++i) {
            to_receivers += layout_.links(port, survey_.placement.clusters[on.core + i]);
        }
        const Count entries = access.bytes().count() / machine_.entry_bytes(fill.format).count();
        const Count words = machine_.entry_bytes(NumberFormat::mxfp7).count() / kWordBytes.count();
        return access.runs() * layout_.links(on.unit, port) + entries * words * to_receivers;
    }

    /// A read is a request and its words; a write is a header, its words and an acknowledgement.
    [[nodiscard]] Count of_bursts(const Access& access, Coord unit) const {
        const Count bursts = ceil_div(access.run.count(), burst_bytes(site_, machine_).count());
        const Count words = ceil_div(access.run.count(), kWordBytes.count());
        if (const std::optional<Coord> port = far_port_of(site_)) {
            // The acknowledgements go to the sender's cell in the far mesh.
            return checked_mul(access.runs(),
                               (words + bursts) * to_far_cell(unit, layout_.port_of(unit), *port) +
                                   bursts * layout_.links(*port, unit));
        }
        const Count flits = checked_mul(access.runs(), words + bursts * (access.writes ? 2 : 1));
        return checked_mul(flits, layout_.links(unit, layout_.port_of(unit)));
    }

    /// The links of both meshes, without those of the interlink.
    [[nodiscard]] Count to_far_cell(Coord from, Coord via, Coord to) const {
        return layout_.links(from, via) + layout_.links(layout_.dispatch_port(to), to);
    }

    [[nodiscard]] Count of_send(const Send& send, const Survey::OnUnit& on) const {
        const bool to_own_core = !send.to.unit.has_value();
        const Coord receiver =
            to_own_core ? survey_.placement.vector_cores.at(on.core) : *send.to.unit;
        const Count data =
            (send.words + send.bursts) *
            (send.to.mesh
                 ? to_far_cell(on.unit, send.to.via.value_or(layout_.port_of(on.unit)), receiver)
                 : layout_.links(on.unit, receiver));
        if (to_own_core) return data + send.bursts * layout_.links(receiver, layout_.dispatcher());
        if (!send.to.signal) return data;
        return data + send.bursts * layout_.links(receiver, send.to.acknowledge.value_or(on.unit));
    }

    const Survey& survey_;
    const Site& site_;
    const Machine& machine_;
    const Layout& layout_;
};

}  // namespace

void count_port_traffic(Counters& counters, const Survey& survey, const Site& site,
                        const Machine& machine) {
    const Routes routes(survey, site, machine);
    for (const Survey::OnUnit& on : survey.by_unit(site)) {
        accumulate(counters.link_transfers, routes.links_from(on), on.executions);
    }
    for (const Access& access : site.accesses) count_memory(counters, site, access, machine);
}

}  // namespace tpusim
