#include "workloads/meshes/traffic.hpp"

#include <algorithm>
#include <utility>

#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

/// The widths of the mover's counts, and of the sum of its strides.
constexpr Count kMostMoveCount = 0xffff;
constexpr Count kMoveStrideReach = Count{1} << 31;
/// A broadcast's piece is long enough to make a ring's latency small, and there are few enough to
/// keep the scripts short.
constexpr Count kLeastPieceWords = 256;
constexpr Count kMostPieces = 16;

bool fits_the_mover(const Move& move) {
    Count from = 0;
    Count to = 0;
    for (const Move::Loop& loop : move.loops) {
        from += loop.from_stride * (loop.size - 1);
        to += loop.to_stride * (loop.size - 1);
    }
    return std::ssize(move.loops) <= interlink::kMoveDimensions &&
           std::max(from, to) < kMoveStrideReach;
}

/// The trips of one loop from `first` on.
Move part_of(Move move, std::size_t level, Count first, Count trips) {
    Move::Loop& loop = move.loops[level];
    move.from += first * loop.from_stride;
    move.to += first * loop.to_stride;
    loop.size = trips;
    return move;
}

/// Cuts a move, whose loops are innermost first, into those that the mover's registers hold.
void add_mover_steps(Move move, std::vector<DispatchStep>& steps) {
    std::erase_if(move.loops, [](const Move::Loop& loop) { return loop.size == 1; });
    const auto too_long = [](const Move::Loop& loop) { return loop.size > kMostMoveCount; };
    if (const auto found = std::ranges::find_if(move.loops, too_long); found != move.loops.end()) {
        constexpr Count kInner = (kMostMoveCount + 1) / 2;
        const Move::Loop loop = *found;
        const auto level = found - move.loops.begin();
        Move folded = part_of(move, level, 0, kInner);
        folded.loops.insert(
            folded.loops.begin() + level + 1,
            {loop.size / kInner, loop.from_stride * kInner, loop.to_stride * kInner});
        add_mover_steps(std::move(folded), steps);
        if (const Count rest = loop.size % kInner; rest > 0)
            add_mover_steps(part_of(move, level, loop.size - rest, rest), steps);
        return;
    }
    if (!fits_the_mover(move)) {
        const std::size_t outermost = move.loops.size() - 1;
        const Count trips = move.loops[outermost].size;
        add_mover_steps(part_of(move, outermost, 0, trips / 2), steps);
        add_mover_steps(part_of(move, outermost, trips / 2, trips - trips / 2), steps);
        return;
    }
    MoveWords words{move.from, move.to, {}, true};
    for (auto loop = move.loops.rbegin(); loop != move.loops.rend(); ++loop)
        words.dimensions.push_back({loop->size, loop->from_stride, loop->to_stride});
    if (words.dimensions.empty()) words.dimensions.emplace_back();
    steps.emplace_back(std::move(words));
}

}  // namespace

Move contiguous_move(Count from, Count to, Bytes bytes) {
    const Count word = kWordBytes.count();
    return {from, to, {{ceil_div(bytes.count(), word), word, word}}};
}

MeshTraffic::MeshTraffic(const Machine& machine)
    : unrung_(machine.interlink.chain.size()), awaited_(unrung_.size()) {
    for (const Count mesh : machine.interlink.chain) scripts_.push_back({mesh});
}

void MeshTraffic::move(Count from, Count to, const Move& words, credits::Side side) {
    if (words.bytes() == 0_B) return;
    if (unrung_[from] != to) ring_last_receiver(from);
    Move placed = words.in_walking_order(side);
    placed.from = interlink::on_mesh(scripts_[from].mesh, placed.from);
    placed.to = interlink::on_mesh(scripts_[to].mesh, placed.to);
    add_mover_steps(std::move(placed), scripts_[from].steps);
    if (to != from) unrung_[from] = to;
}

void MeshTraffic::ring_last_receiver(Count from) {
    const std::optional<Count> to = std::exchange(unrung_[from], std::nullopt);
    if (!to) return;
    scripts_[from].steps.emplace_back(RingDoorbell{scripts_[*to].mesh});
    awaited_[*to].push_back({scripts_[from].mesh});
}

void MeshTraffic::broadcast(Count address, Bytes size, Count meshes) {
    const Count words = ceil_div(size.count(), kWordBytes.count());
    const Count pieces =
        meshes > 2 ? std::clamp<Count>(words / kLeastPieceWords, 1, kMostPieces) : 1;
    const Count each = round_up(ceil_div(words, pieces), interlink::kMoveRunWords);
    for (Count first = 0; first < words; first += each) {
        const Count start = address + (kWordBytes * first).count();
        const Move piece =
            contiguous_move(start, start, kWordBytes * std::min(each, words - first));
        for (Count from = 0; from + 1 < meshes; ++from) {
            move(from, from + 1, piece);
            ring_last_receiver(from);
            scripts_[from + 1].steps.emplace_back(awaited_[from + 1].back());
            awaited_[from + 1].pop_back();
        }
    }
}

bool MeshTraffic::empty() const {
    return std::ranges::all_of(scripts_, [](const MeshScript& each) { return each.steps.empty(); });
}

Round MeshTraffic::finish() {
    for (Count from = 0; from < std::ssize(scripts_); ++from) ring_last_receiver(from);
    Round round;
    for (std::size_t i = 0; i < scripts_.size(); ++i) {
        std::vector<DispatchStep>& steps = scripts_[i].steps;
        steps.insert(steps.end(), awaited_[i].begin(), awaited_[i].end());
        if (!steps.empty()) round.scripts.push_back(std::move(scripts_[i]));
    }
    return round;
}

}  // namespace tpusim
