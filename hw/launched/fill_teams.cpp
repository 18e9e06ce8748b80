#include "hw/launched/fill_teams.hpp"

namespace tpusim {

Bytes FillTeams::join(Count seat, Count share, const Member& member, const MemoryExtent& extent,
                      Bytes entry, Cycles now) {
    const Count rank = seat % share;
    const Count first = seat - rank;
    const auto part_start = [&](Count of) {
        return entry * (extent.size.count() / entry.count() * of / share);
    };
    Team& team = teams_[{first, share}];
    team.joined.resize(share);
    if (team.joined[rank] == team.gathering.size()) team.gathering.push(fills_.add(Members(share)));
    fills_[team.gathering[team.joined[rank]++]][rank] = member;

    if (std::find(team.joined.begin(), team.joined.end(), 0) == team.joined.end()) {
        for (Count& joined : team.joined) --joined;
        const Handle fill = team.gathering.pop();
        const Handle ticket = member.copies->open(
            {this, fill, extent.size, static_cast<int>(first), static_cast<int>(share)});
        for (Count i = 0; i < share; ++i) {
            fills_[fill][i].copies->read_part(ticket, extent, part_start(i), part_start(i + 1),
                                              now);
        }
    }
    return part_start(rank + 1) - part_start(rank);
}

void FillTeams::copy_done(Count tag, const Delay& delay, Cycles now) {
    for (const Member& member : fills_.take(static_cast<Handle>(tag))) {
        member.listener->copy_done(member.tag, delay, now);
    }
}

}  // namespace tpusim
