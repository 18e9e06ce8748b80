#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/relayout/move.hpp"

namespace tpusim {
namespace {

/// The rows or the columns of one layout.
class LayoutAxis {
public:
    LayoutAxis(const Stored& stored, Count Extent::*axis) : stored_(stored), axis_(axis) {}

    /// Of an element on this axis, in bytes. Those of the two axes add up.
    [[nodiscard]] Count offset(Count position) const {
        const TensorLayout& layout = stored_.layout;
        Extent at{0, 0};
        at.*axis_ = position;
        const Extent block = layout.block;
        const Count element =
            layout.block_index(at.rows / block.rows, at.columns / block.columns) * block.area() +
            at.rows % block.rows * block.columns + at.columns % block.columns;
        return (element_bytes(stored_.format) * element).count();
    }

    /// The positions, above `unit`, at which the stride changes.
    [[nodiscard]] std::vector<Count> breaks(Count unit) const {
        const Count block = stored_.layout.block.*axis_;
        std::vector<Count> found;
        Count below = unit;
        for (const Count edge : {block, block * stored_.layout.tile.*axis_}) {
            if (edge > below && offset(edge) != edge / below * offset(below))
                found.push_back(below = edge);
        }
        return found;
    }

private:
    const Stored& stored_;
    Count Extent::*axis_;
};

/// Covers `extent` positions with moves from offset 0. Empty where the two layouts' blocks and
/// tiles do not nest.
std::vector<Move> moves_along(const LayoutAxis& from, const LayoutAxis& to, Count unit,
                              Count extent) {
    extent = round_up(extent, unit);
    std::vector<Count> edges = {unit};
    for (const LayoutAxis* axis : {&from, &to}) {
        for (const Count edge : axis->breaks(unit)) {
            if (edge < extent) edges.push_back(edge);
        }
    }
    std::ranges::sort(edges);
    std::vector<Move::Loop> inner;
    for (std::size_t i = 1; i < edges.size(); ++i) {
        if (edges[i] % edges[i - 1] != 0) return {};
        inner.push_back(
            {edges[i] / edges[i - 1], from.offset(edges[i - 1]), to.offset(edges[i - 1])});
    }
    std::vector<Move> moves;
    Count done = 0;
    for (auto edge = edges.rbegin(); done < extent; ++edge) {
        const Count count = (extent - done) / *edge;
        if (count > 0) {
            moves.push_back({from.offset(done), to.offset(done), inner});
            moves.back().loops.push_back({count, from.offset(*edge), to.offset(*edge)});
        }
        done += count * *edge;
        if (!inner.empty()) inner.pop_back();
    }
    return moves;
}

/// The bytes from one matrix of a batch to the next, if each starts where a layout's pattern does.
std::optional<Count> matrix_stride(const Stored& stored, Count batch, Extent matrix, Count unit) {
    const std::optional<Count> pitch = stored.layout.matrix_pitch(batch, matrix);
    if (!pitch) return {};
    const LayoutAxis rows(stored, &Extent::rows);
    const std::vector<Count> breaks = rows.breaks(unit);
    if (batch > 1 && *pitch % (breaks.empty() ? unit : breaks.back()) != 0) return {};
    return rows.offset(*pitch);
}

/// Each move steps by `unit`, which is contiguous in both layouts.
std::vector<Move> matrix_moves(const Stored& from, const Stored& to, Count batch, Extent matrix,
                               Extent unit) {
    const std::optional<Count> from_stride = matrix_stride(from, batch, matrix, unit.rows);
    const std::optional<Count> to_stride = matrix_stride(to, batch, matrix, unit.rows);
    if (!from_stride || !to_stride) return {};
    const auto along = [&](Count Extent::*axis) {
        return moves_along({from, axis}, {to, axis}, unit.*axis, matrix.*axis);
    };
    const Count word = kWordBytes.count();
    const Move::Loop run{(element_bytes(from.format) * unit.area()).count() / word, word, word};
    std::vector<Move> moves;
    for (const Move& rows : along(&Extent::rows)) {
        for (const Move& columns : along(&Extent::columns)) {
            Move& move = moves.emplace_back(Move{from.address + rows.from + columns.from,
                                                 to.address + rows.to + columns.to, rows.loops});
            move.loops.insert(move.loops.end(), columns.loops.begin(), columns.loops.end());
            move.loops.insert(move.loops.end(), {run, {batch, *from_stride, *to_stride}});
        }
    }
    return moves;
}

}  // namespace

std::variant<std::vector<Move>, std::string> moves_between(const Stored& from, const Stored& to) {
    const Bytes element = element_bytes(from.format);
    const bool like_blocks = from.layout.block == to.layout.block;
    for (const Extent block : {from.layout.block, to.layout.block}) {
        const Count run = (element * (like_blocks ? block.area() : block.columns)).count();
        if (run % kWordBytes.count() == 0) continue;
        return fmt::format("it moves runs of {} B, and a vector core only whole words of 32 B",
                           run);
    }
    const Extent unit =
        like_blocks ? from.layout.block : Extent{1, kWordBytes.count() / element.count()};
    for (const std::vector<Axis>& axes : {from.layout.axes, to.layout.axes}) {
        if (axes.size() != 3) continue;
        std::vector<Move> moves =
            matrix_moves(from, to, axes[0].size, {axes[1].size, axes[2].size}, unit);
        if (!moves.empty()) return moves;
    }
    return "no affine walk leads from one layout to the other";
}

}  // namespace tpusim
