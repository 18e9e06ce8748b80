#include "analytic/kohakutpu/links/chain_round.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/counts/interlink_traffic.hpp"
#include "analytic/kohakutpu/contention.hpp"
#include "analytic/kohakutpu/group.hpp"
#include "analytic/kohakutpu/links/packet_order.hpp"
#include "analytic/kohakutpu/round.hpp"

namespace tpusim::kohakutpu {
namespace {

const Round& round_of(const MeshPart& part) { return std::get<Round>(part.survey.stage->work); }

bool only_waits(const DispatchStep& step) {
    return std::holds_alternative<Await>(step) || std::holds_alternative<Barrier>(step) ||
           std::holds_alternative<AwaitRing>(step);
}

/// One pricing of a round on all the meshes. Whatever starts first is priced first: a task of any
/// mesh, or a packet. A host takes its next step as soon as the one before is known to be done.
class ChainPass {
public:
    /// `movers` is when each mesh's mover read its DRAM in an earlier pass, or empty.
    ChainPass(std::span<MeshPart> parts, bool scripted, const std::vector<MoverReads>& movers)
        : parts_(parts),
          scripted_(scripted),
          machine_(*parts.front().state->rates.machine),
          mover_rates_(machine_),
          hosts_(hosts_of(parts)),
          links_(fabrics()) {
        for (Count i = 0; i < std::ssize(hosts_); ++i)
            hosts_[i].timeline.fabric().attach(&links_.packer(i),
                                               movers.empty() ? nullptr : &movers[i]);
    }

    /// Returns false if a mesh has too many reads to follow.
    bool run() {
        // What is still awaited once all is priced ends a script, or never comes.
        for (bool again = true; again;) {
            price_until({});
            again = false;
            for (Count i = 0; i < std::ssize(hosts_) && !again; ++i) again = take_step(i);
        }
        return std::ranges::none_of(hosts_, &Host::has_given_up);
    }

    void write() {
        double cycles = 0;
        for (Host& host : hosts_) cycles = std::max(cycles, host.timeline.times().cycles);
        for (std::size_t i = 0; i < parts_.size(); ++i) {
            Host& host = hosts_[i];
            host.timeline.times().cycles = cycles;
            parts_[i].outcome = host.timeline.finish(parts_[i].figures).value_or(StageOutcome{});
            parts_[i].mover_busy = host.mover_busy;
        }
    }

    [[nodiscard]] std::vector<MoverReads> mover_reads() const {
        std::vector<MoverReads> all;
        all.reserve(hosts_.size());
        for (const Host& host : hosts_) all.push_back(host.mover_reads);
        return all;
    }

private:
    struct Host {
        Host(const MeshPart& part, RoundTimeline::Pricing pricing)
            : steps(round_of(part).steps),
              active_steps(steps.rend() -
                           std::find_if_not(steps.rbegin(), steps.rend(), only_waits)),
              reads(part.state->rates.follows_reads
                        ? std::optional(ReadOrder(part.state->rates, false))
                        : std::nullopt),
              timeline(round_of(part), *part.state, reads ? &*reads : nullptr, std::move(pricing)) {
        }

        [[nodiscard]] bool has_given_up() const { return reads && reads->given_up(); }

        const std::vector<DispatchStep>& steps;
        /// The steps after so many only wait.
        std::size_t active_steps;
        std::size_t next = 0;
        /// It is in the middle of a step, which prices on.
        bool stepping = false;
        /// Its next step has been handed to the links.
        std::optional<double> started;
        std::optional<ReadOrder> reads;
        RoundTimeline timeline;
        std::array<Count, interlink::kMostMeshes> rings_awaited{};
        MoverReads mover_reads;
        double mover_busy = 0;
    };

    std::deque<Host> hosts_of(std::span<MeshPart> parts) {
        std::deque<Host> hosts;
        for (const MeshPart& part : parts)
            hosts.emplace_back(part, [this](const auto& enough) { price_until(enough); });
        return hosts;
    }

    std::vector<Fabric*> fabrics() {
        std::vector<Fabric*> all;
        all.reserve(hosts_.size());
        for (Host& host : hosts_) all.push_back(&host.timeline.fabric());
        return all;
    }

    [[nodiscard]] Count position(Count mesh) const {
        return interlink::position_of(machine_, mesh);
    }

    void price_until(const std::function<bool()>& enough) {
        while (!(enough && enough()) && std::ranges::none_of(hosts_, &Host::has_given_up)) {
            if (!take_known_steps() && !price_earliest()) return;
        }
    }

    bool take_known_steps() {
        bool taken = false;
        for (Count i = 0; i < std::ssize(hosts_); ++i) {
            const Host& host = hosts_[i];
            while (!host.stepping && host.next < host.active_steps && is_known(i))
                taken = take_step(i);
        }
        return taken;
    }

    bool price_earliest() {
        Host* first = nullptr;
        double time = std::numeric_limits<double>::infinity();
        for (Host& host : hosts_) {
            RoundTimeline& mesh = host.timeline;
            const double start = next_start(mesh.sequencers(), mesh.fabric().reads());
            if (start >= time) continue;
            first = &host;
            time = start;
        }
        if (links_.next_time() < time) {
            links_.advance(time);
            return true;
        }
        const auto price = [&](Host& host) {
            return price_next(host.timeline.sequencers(), host.timeline.fabric().reads(), time);
        };
        if (first == nullptr) return std::ranges::any_of(hosts_, price);
        price(*first);
        return true;
    }

    bool is_known(Count i) {
        Host& host = hosts_[i];
        const DispatchStep& step = host.steps[host.next];
        if (host.started) return links_.step_done(i).has_value();
        if (const auto* await = std::get_if<Await>(&step)) return host.timeline.is_known(*await);
        if (const auto* all = std::get_if<Barrier>(&step)) return host.timeline.is_known(*all);
        const auto* await = std::get_if<AwaitRing>(&step);
        if (await == nullptr) return true;
        const Count from = position(await->mesh);
        return std::ssize(links_.doorbells(i, from)) >= host.rings_awaited[from] + await->rings;
    }

    /// Returns false if the host has none left.
    bool take_step(Count i) {
        Host& host = hosts_[i];
        if (host.next == host.steps.size()) return false;
        const DispatchStep& step = host.steps[host.next];
        host.stepping = true;
        if (host.started) {
            end_on_links(i, *std::exchange(host.started, std::nullopt));
        } else if (const auto* move = std::get_if<MoveWords>(&step)) {
            start_move(i, *move);
        } else if (const auto* ring = std::get_if<RingDoorbell>(&step)) {
            host.started = host.timeline.now();
            links_.ring(i, position(ring->mesh), host.timeline.now());
        } else if (const auto* await = std::get_if<AwaitRing>(&step)) {
            await_rings(i, *await);
        } else {
            host.timeline.follow(step);
        }
        host.stepping = false;
        if (!host.started) ++host.next;
        return true;
    }

    void start_move(Count i, const MoveWords& move) {
        Host& host = hosts_[i];
        const double start = host.timeline.now() - mover_rates_.kick +
                             interlink::move_setup(std::ssize(move.dimensions)).real();
        MoverClock mover(move, start, mover_rates_);
        const Count to = position(destination_mesh(move, parts_[i].mesh, machine_, scripted_));
        if (to != i) {
            host.started = start;
            return links_.move(i, to, std::move(mover));
        }
        const double done = mover.finish_locally();
        links_.move_within(i, mover.writes());
        host.mover_reads.add(mover.reads());
        host.mover_busy += done - start;
        host.timeline.note_done(done);
    }

    void end_on_links(Count i, double start) {
        Host& host = hosts_[i];
        const double done = links_.step_done(i).value_or(start);
        host.timeline.note_done(done);
        if (!std::holds_alternative<MoveWords>(host.steps[host.next])) return;
        host.mover_reads.add(links_.mover_reads(i));
        host.mover_busy += done - start;
    }

    void await_rings(Count i, const AwaitRing& await) {
        const Count from = position(await.mesh);
        const std::vector<double>& counted = links_.doorbells(i, from);
        const Count last =
            std::min(hosts_[i].rings_awaited[from] += await.rings, std::ssize(counted));
        if (last > 0) hosts_[i].timeline.note_done(counted[last - 1]);
    }

    std::span<MeshPart> parts_;
    bool scripted_;
    const Machine& machine_;
    /// With no competition for the memory.
    Rates mover_rates_;
    std::deque<Host> hosts_;
    PacketOrder links_;
};

/// Sets the rates at which a mesh's ports share its memory, and whether their reads are followed.
void share_memory_of(MeshPart& part) {
    Rates& rates = part.state->rates;
    const PortLoads loads(part.survey, *rates.machine, part.state->routes);
    rates.share_memory(contention_of(loads, part.footprint, part.state->routes, nullptr),
                       part.figures.counters);
    rates.follows_reads = (rates.memory_can_limit(part.figures.counters) ||
                           rates.machine->gmem.reads_in_flight > 1) &&
                          loads.all_entries > 0 && loads.all_entries < ReadOrder::kMostEffort;
}

bool mover_meets_units(const MeshPart& part) {
    const Counters& counters = part.figures.counters;
    return counters.mover_bytes > 0 && counters.l1_fill_bytes + counters.vector_fill_bytes > 0;
}

}  // namespace

void time_chain_round(std::span<MeshPart> parts, bool scripted) {
    std::vector<std::map<int, VectorTracker>> vector_cores;
    for (MeshPart& part : parts) {
        share_memory_of(part);
        vector_cores.push_back(part.state->vector_cores);
    }
    // A fill is priced whole as it starts, so the moves that it meets come from a pass before.
    std::vector<MoverReads> movers;
    for (;;) {
        ChainPass pass(parts, scripted, movers);
        if (!pass.run()) {
            for (MeshPart& part : parts) part.state->rates.follows_reads = false;
        } else if (movers.empty() && std::ranges::any_of(parts, mover_meets_units)) {
            movers = pass.mover_reads();
        } else {
            return pass.write();
        }
        for (std::size_t i = 0; i < parts.size(); ++i)
            parts[i].state->vector_cores = vector_cores[i];
    }
}

}  // namespace tpusim::kohakutpu
