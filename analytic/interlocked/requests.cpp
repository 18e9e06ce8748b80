#include "analytic/interlocked/requests.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

constexpr double kRounding = 1e-9;
/// A piece is at most this share of the bytes in flight, so that reads and writes can take turns.
constexpr double kLargestPiece = 0.25;
/// A pass of more windows than this is worked out as if it were this many, stretched.
constexpr double kMostWindows = 16;

}  // namespace

void Pass::explain(Delays& delays) const {
    const double added = std::max(0.0, (arrived - asked) / stretch - route->least);
    delays.unloaded += route->least;
    delays
        .added[slowest >= Shared::reads_in_flight && route->saturated ? route->busiest : slowest] +=
        added;
    // Requests that still wait for room in flight are in no queue.
    const double queued =
        std::min(added, std::max(route->residence - route->least, route->burst / 2));
    delays.latency += route->in_memory;
    delays.noc += route->in_hops;
    delays.bandwidth += route->wait + route->in_channel;
    (route->busiest < Shared::banks ? delays.noc : delays.bandwidth) +=
        std::max(0.0, queued - route->wait);
}

/// Requests that leave together.
struct Requests::Piece {
    /// When the first and the last of them leave.
    double head = 0;
    double tail = 0;
    /// The room that they take, and their share of the pass.
    double bytes = 0;
    double share = 0;
    /// One request's share of them.
    double one = 1;
    /// How many times their latency counts.
    double stretch = 1;
    /// When the first and the last would be back, if each took the mean's time.
    struct Back {
        double first = 0;
        double last = 0;

        void hold_until(const Back& other) {
            first = std::max(first, other.first);
            last = std::max(last, other.last);
        }
        [[nodiscard]] double mean() const { return (first + last) / 2; }
    };
    /// For all of them, and for those that go on to the DRAM.
    Back back;
    Back from_dram;
};

void Requests::Lane::give_back(double at, double bytes) {
    if (bytes <= 0) return;
    auto place = returns.begin();
    while (place != returns.end() && place->at > at) ++place;
    if (returns.size() < most_returns) {
        returns.insert(place, {at, bytes});
        return;
    }
    if (place == returns.end() || (place != returns.begin() && place[-1].at - at < at - place->at))
        --place;
    place->bytes += bytes;
    place->at += (at - place->at) * bytes / place->bytes;
}

Requests::Requests(const Prices& prices, Bytes window, std::size_t most_returns,
                   ChannelQueues channels)
    : stagger_(prices.stagger),
      window_(window.real()),
      reads_{.room = window_, .most_returns = most_returns},
      writes_(reads_),
      channels_(std::move(channels)),
      arrivals_(prices.sites.size()) {}

void Requests::ask(const Pass& pass) {
    Lane& lane = pass.route->writes ? writes_ : reads_;
    if (lane.next < lane.passes.size()) return lane.passes.push_back(pass);
    lane.passes.assign(1, pass);
    lane.next = 0;
    schedule(lane);
}

void Requests::schedule(Lane& lane) const {
    lane.next_at = kUnknown;
    if (lane.next == lane.passes.size()) return;
    const Pass& pass = lane.passes[lane.next];
    const Route& route = *pass.route;
    double at = std::max(lane.free, pass.next_ready());
    double lacking =
        std::min({route.request, pass.bytes() * (1 - pass.sent), window_}) * (1 - kRounding) -
        lane.room;
    for (auto back = lane.returns.rbegin(); lacking > 0 && back != lane.returns.rend(); ++back) {
        lacking -= back->bytes;
        at = std::max(at, back->at);
    }
    lane.next_at = at;
}

inline Requests::Piece Requests::cut(Lane& lane, const Pass& pass) const {
    const Route& route = *pass.route;
    for (; !lane.returns.empty() && lane.returns.back().at <= lane.next_at; lane.returns.pop_back())
        lane.room += lane.returns.back().bytes;
    const double longest = kMostWindows * window_;
    const double scale = pass.bytes() > longest ? pass.bytes() / longest : 1;
    const double whole = std::min(pass.bytes(), longest);
    const double left = whole * (1 - pass.sent);
    const double most = std::min(lane.room, kLargestPiece * window_) * (1 + kRounding);
    Piece piece{.head = lane.next_at, .bytes = left, .stretch = pass.stretch * scale};
    if (left > most)
        piece.bytes = std::min(
            left, std::max(1.0, real(static_cast<Count>(most / route.request))) * route.request);
    piece.share = piece.bytes / whole;
    piece.one = std::min(1.0, route.request / piece.bytes);
    piece.tail = piece.head + (pass.ready - pass.asked) * piece.share * (1 - piece.one);
    return piece;
}

inline double Requests::write_hold(const Pass& pass, const Piece& piece) const {
    const Route& route = *pass.route;
    // Its first bytes may find room in the L2, and push nothing out.
    const double pushing = std::min(piece.share, pass.sent - route.clean);
    if (pushing <= 0) return 0;
    const double hold = route.holds[Shared::channels] * pass.stretch * pushing / (1 - route.clean);
    // With no read in the last half of a window, the DRAM's bus is not turned around.
    const double start = std::max(free_[Shared::channels], piece.head);
    const bool alone = reads_served_ < start - hold * window_ / 2 / piece.bytes;
    return alone && !route.through_store ? hold * (1 - route.dram.turning) : hold;
}

template <Shared resource>
inline void Requests::serve(Pass& pass, Piece& piece) {
    const Route& route = *pass.route;
    double hold = route.holds[resource] * pass.copies * pass.stretch * piece.share;
    if (resource == Shared::channels && route.writes) hold = write_hold(pass, piece);
    if (resource == Shared::channels)
        hold += route.pushes * (pass.pushing - 1) * pass.copies * pass.stretch * piece.share;
    if (hold <= 0) return;
    const double asked = resource <= Shared::link_out
                             ? piece.head
                             : piece.head - stagger_.lead * route.lead_used -
                                   (route.writes ? stagger_.early_writes : 0);
    double start = std::max(free_[resource], asked);
    double end = start + hold;
    if (resource == Shared::channels && pass.channel_shares != nullptr) {
        end = channels_.serve(pass.channel_shares, asked, hold);
        start = std::max(asked, end - hold);
    }
    free_[resource] = end;
    if (resource == (route.outward ? Shared::network_in : Shared::network_out)) return;

    double after = route.after[resource] * piece.stretch;
    // A write is acknowledged once it is in a queue, which is half full on average.
    if (resource == Shared::channels && route.writes) after -= route.dram.posted / 2;
    if (resource == Shared::channels && !route.writes) reads_served_ = end;
    const double single = std::min(hold, route.least - route.after[resource]);
    const Piece::Back back{start + std::max(single, hold * piece.one) + after, end + after};
    (resource >= Shared::channels && !route.writes ? piece.from_dram : piece.back).hold_until(back);

    double done = back.last + route.overdue * piece.stretch;
    if (resource == Shared::network_in) {
        const double turn = std::max(0.0, end - piece.head);
        done += std::clamp(pass.later, route.unfairness.least * turn, route.unfairness.most * turn);
    }
    if (resource == Shared::channels) pass.latest = done + route.late * piece.stretch;
    if (done <= pass.arrived) return;
    pass.arrived = done;
    pass.slowest = resource;
}

void Requests::return_room(Lane& lane, const Route& route, Piece& piece) const {
    // Requests miss whole, so the fractions are carried from piece to piece.
    double missed = route.delayed;
    if (missed > 0 && missed < 1) {
        lane.unmissed += missed * piece.bytes / std::min(route.request, piece.bytes);
        const double requests = real(static_cast<Count>(lane.unmissed));
        lane.unmissed -= requests;
        missed = std::min(1.0, requests * piece.one);
    }
    const double miss = route.miss * piece.stretch;
    // A hit on a line that is still on its way waits for it.
    const double earliest = route.leader < 0 ? 0 : arrivals_[route.leader];
    lane.give_back(std::max(earliest, piece.back.mean() - miss * route.delayed),
                   piece.bytes * (1 - missed));
    piece.from_dram.hold_until(piece.back);
    lane.give_back(piece.from_dram.mean() + miss * (1 - route.delayed), piece.bytes * missed);
}

void Requests::change_lead(const Route& route, const Piece& piece, bool last) {
    const Parting& parting = route.parting;
    double& lead = stagger_.lead;
    // The mean core had its turn at a hot block half way through the others'.
    if (last) lead = std::max(lead, route.herd / 2);
    if (parting.first == 0) return;
    // Cores that share lines wait for the same misses, and so close up.
    if (lead > parting.first && route.askers > 1 && route.delayed > 0)
        lead *= std::pow(route.askers, -route.delayed * piece.share);
    lead = std::max(lead, parting.first);
    if (last) lead = std::max(lead, std::min(parting.widest, lead * parting.gain));
}

const Pass* Requests::send(bool writes) {
    Lane& lane = writes ? writes_ : reads_;
    Pass& pass = lane.passes[lane.next];
    const Route& route = *pass.route;
    Piece piece = cut(lane, pass);
    const bool held_back = piece.head > pass.next_ready();
    pass.sent += piece.share;
    lane.room -= piece.bytes;

    const double round_trip = (route.least + route.mean_wait) * piece.stretch;
    piece.back = {piece.head + round_trip, piece.tail + round_trip};
    const double unqueued = piece.tail + (route.least + route.wait) * piece.stretch;
    if (unqueued > pass.arrived) {
        pass.arrived = unqueued;
        pass.slowest = route.busiest;
    }
    serve<Shared::link_in>(pass, piece);
    serve<Shared::link_out>(pass, piece);
    serve<Shared::network_in>(pass, piece);
    serve<Shared::network_out>(pass, piece);
    serve<Shared::banks>(pass, piece);
    serve<Shared::channels>(pass, piece);
    serve<Shared::misses>(pass, piece);
    if (held_back && pass.arrived < unqueued + route.least)
        pass.slowest = writes ? Shared::writes_in_flight : Shared::reads_in_flight;

    return_room(lane, route, piece);
    lane.free = std::max(piece.tail, piece.head + pass.paced * piece.share);
    const bool last = pass.sent >= 1 - kRounding;
    change_lead(route, piece, last);
    if (last) {
        pass.left = piece.head + (pass.ready - pass.asked) * piece.share;
        pass.arrived =
            std::max(pass.arrived, writes ? pass.left + route.to_first_byte * pass.stretch
                                          : stagger_.opening + route.least);
        arrivals_[pass.site] = pass.arrived;
        ++lane.next;
    }
    schedule(lane);
    return last ? &pass : nullptr;
}

}  // namespace tpusim
