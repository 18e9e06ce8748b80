#include "hw/core/interlocked/shared_fills.hpp"

namespace tpusim {
namespace {

/// Where one member's whole entries of a fill begin.
Bytes part_start(Bytes entry, Count entries, Count rank, TeamShape shape) {
    return entry * (entries * rank / shape.size);
}

}  // namespace

SharedFills::SharedFills(Context& context)
    : Module("shared_fills", context.calendar), machine_(context.machine), relay_(machine_) {}

Bytes SharedFills::join(Count core, const Fill& fill, const Member& member,
                        const MemoryExtent& extent, Cycles now) {
    const TeamShape shape{fill.share, fill.share_stride};
    if (core >= std::ssize(last_seats_)) last_seats_.resize(core + 1);
    Seat& seat = last_seats_[core][static_cast<std::size_t>(fill.side)];
    if (seat.team == nullptr || seat.shape != shape) {
        seat = {shape, shape.first_of(core), shape.rank_of(core)};
        seat.team = &teams_[{seat.first_core, shape}];
        seat.team->members.resize(shape.size);
    }
    const Count rank = seat.rank;
    if (seat.entries != fill.entries || seat.entry * fill.entries != extent.size) {
        seat.entries = fill.entries;
        seat.entry = Bytes(extent.size.count() / fill.entries);
        seat.part = part_start(seat.entry, fill.entries, rank + 1, shape) -
                    part_start(seat.entry, fill.entries, rank, shape);
    }
    const Bytes part = seat.part;
    Team& team = *seat.team;
    team.members[rank] = member;
    if (++team.joined == shape.size) {
        team.joined = 0;
        Sender* sender =
            machine_.cluster.relay ? &team.senders[static_cast<std::size_t>(fill.side)] : nullptr;
        const Handle handle =
            fills_.add({seat.first_core, shape, extent, seat.entry, fill.entries, sender});
        if (handle >= members_.size()) members_.resize(handle + 1);
        // Each member writes its place anew, so what is left there does not matter.
        members_[handle].resize(shape.size);
        members_[handle].swap(team.members);
        if (sender != nullptr) sender->push(handle);
        if (sender == nullptr || sender->size() == 1) start(handle, now);
        for (const Member& each : members_[handle]) each.cluster->team_ready(now);
    }
    return part;
}

void SharedFills::start(Handle handle, Cycles now) {
    OpenFill& fill = fills_[handle];
    const MemoryExtent& extent = fill.extent;
    const Bytes entry = fill.entry;
    if (fill.sender != nullptr) {
        fill.relayed =
            now + cycle_after(relay_.cycles(fill.entries, entry, extent.address >= kOnChipBase));
    }
    const Handle job = members_[handle].front().copies->open(
        {this, handle, extent.size, static_cast<int>(fill.first_core),
         static_cast<int>(fill.shape.size), static_cast<int>(fill.shape.stride)});
    Bytes from;
    for (Count rank = 0; rank < fill.shape.size; ++rank) {
        const Bytes to = rank + 1 == fill.shape.size
                             ? extent.size
                             : part_start(entry, fill.entries, rank + 1, fill.shape);
        members_[handle][rank].copies->read_part(job, extent, std::exchange(from, to), to, now);
    }
}

void SharedFills::copy_done(Count tag, const Delay& delay, Cycles now) {
    const auto handle = static_cast<Handle>(tag);
    OpenFill& fill = fills_[handle];
    if (fill.relayed > now) {
        fill.delay = {.noc = (fill.relayed - now).real()};
        return post(fill.relayed, handle);
    }
    fill.delay = delay;
    receive(handle, now);
}

void SharedFills::receive(Handle handle, Cycles now) {
    const Count size = fills_[handle].shape.size;
    const Delay delay = fills_[handle].delay;
    if (Sender* sender = fills_[handle].sender) {
        sender->pop();
        if (!sender->empty()) start(sender->front(), now);
    }
    // A member may open another fill, which moves the lists.
    for (Count rank = 0; rank < size; ++rank) {
        const Member member = members_[handle][rank];
        member.listener->copy_done(member.tag, delay, now);
    }
    fills_.release(handle);
}

}  // namespace tpusim
