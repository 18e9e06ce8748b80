#include "workloads/copy/tiles.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// The loop along which an operand's elements lie side by side. One of a single trip is added where
/// there is none.
std::size_t lane_loop(CopyBox& box, std::size_t operand) {
    for (std::size_t i = 0; i < box.loops.size(); ++i) {
        if (box.loops[i].steps[operand] == 1) return i;
    }
    box.loops.emplace_back();
    return box.loops.size() - 1;
}

BoxLoop taken_out(CopyBox& box, std::size_t loop) { return std::exchange(box.loops[loop], {}); }

/// From elements to bytes.
bool in_whole_words(BoxPosition& position, const std::vector<TileOperand>& operands) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
        position[i] = checked_mul(position[i], element_bytes(operands[i].format).count());
        if (position[i] % kWordBytes.count() != 0) return false;
    }
    return true;
}

bool add_tile_box(std::vector<TileBox>& tiles, TileBox tile,
                  const std::vector<TileOperand>& operands) {
    // A piece takes a divisor of each loop, and a long one may have none.
    constexpr Count kFewTiles = 32;
    CopyBox& box = tile.box;
    box.simplify();
    if (!in_whole_words(box.start, operands)) return false;
    for (std::size_t i = 0; i < operands.size(); ++i) box.start[i] += operands[i].address;
    for (BoxLoop& loop : box.loops) {
        if (!in_whole_words(loop.steps, operands)) return false;
    }
    const auto longest = std::ranges::max_element(box.loops, {}, &BoxLoop::size);
    if (longest == box.loops.end() || longest->size < kFewTiles * kFewTiles ||
        box.trips() / longest->size * divisor_up_to(longest->size, 8 * kFewTiles) >= kFewTiles) {
        tiles.push_back(std::move(tile));
        return true;
    }
    for (const CopyBox& part :
         box.grouped_by(longest - box.loops.begin(), kFewTiles * kFewTiles / 4)) {
        tiles.push_back(tile);
        tiles.back().box = part;
    }
    return true;
}

bool add_transposed(std::vector<TileBox>& tiles, TileBox tile, CopyBox box, std::size_t lanes,
                    const std::vector<TileOperand>& operands) {
    const std::size_t source_lanes = lane_loop(box, 1);
    for (const CopyBox& columns : box.grouped_by(lanes, vec::kChunk)) {
        for (const CopyBox& square : columns.grouped_by(source_lanes, vec::kChunk)) {
            tile.box = square;
            std::array chunks = {taken_out(tile.box, source_lanes), taken_out(tile.box, lanes)};
            chunks[kTarget].steps[1] = chunks[1].steps[kTarget] = 0;
            tile.lanes = chunks[1].size;
            for (BoxLoop& loop : chunks) {
                if (loop.size == 1) loop.steps = {};
                if (!in_whole_words(loop.steps, operands)) return false;
            }
            tile.chunks = chunks;
            if (!add_tile_box(tiles, tile, operands)) return false;
        }
    }
    return true;
}

}  // namespace

bool passes_through_registers(NumberFormat format, const Machine& machine) {
    // Lanes of 24 bits would round an fp32, and integers wider than an operand.
    const bool exact = element_bytes(format) <= 2_B ||
                       (!is_scaled(format) && machine.vector.lane_format == LaneFormat::fp32);
    return machine.vector_converts(format) && exact;
}

bool add_tiles(std::vector<TileBox>& tiles, const CopyBoxes& boxes,
               const std::vector<TileOperand>& operands, const Machine& machine,
               const std::function<void(const Slice&)>& work) {
    TileBox tile{.work = work};
    bool loads = true;
    for (const TileOperand& operand : operands) {
        tile.formats.push_back(operand.format);
        tile.width =
            std::max(tile.width, kWordBytes.count() / element_bytes(operand.format).count());
        loads = loads && (work || passes_through_registers(operand.format, machine));
    }
    if (tile.width > machine.vector.max_length) return false;
    for (CopyBox box : boxes) {
        const std::size_t lanes = lane_loop(box, kTarget);
        const BoxLoop along = box.loops[lanes];
        const bool one_lane =
            along.size == 1 &&
            std::ranges::none_of(box.loops, [](const BoxLoop& loop) { return loop.steps[1] == 1; });
        bool alike = true;
        for (std::size_t i = 1; i < operands.size(); ++i) {
            tile.spread[i] =
                work && along.size > 1 && along.steps[i] == 0 && tile.width == vec::kChunk;
            alike = alike && (along.steps[i] == 1 || tile.spread[i] || one_lane);
        }
        if (!alike) {
            if (work || !loads || tile.width != vec::kChunk ||
                !add_transposed(tiles, tile, box, lanes, operands))
                return false;
            continue;
        }
        for (const CopyBox& part : box.grouped_by(lanes, tile.width)) {
            tile.box = part;
            tile.lanes = taken_out(tile.box, lanes).size;
            const bool as_it_lies =
                tile.lanes == tile.width && tile.formats[kTarget] == tile.formats[1];
            if ((!loads && !as_it_lies) || !add_tile_box(tiles, tile, operands)) return false;
        }
    }
    return true;
}

}  // namespace tpusim
