#include "workloads/copy/box.hpp"

#include <algorithm>
#include <numeric>

namespace tpusim {
namespace {

struct DigitReach {
    Count least = 0;
    Count greatest = 0;
};

/// The trips of a loop, from `first` on, before the last digit of a position carries. `others` is
/// how far the other loops move that digit.
Count trips_without_carry(Count start, Count step, Count first, DigitReach others, Count base) {
    const Count digit = ((start + first * step) % base + base) % base;
    const Count below = digit + others.least;
    const Count above = base - 1 - digit - others.greatest;
    if (below < 0 || above < 0) return 0;
    return (step > 0 ? above : below) / std::abs(step) + 1;
}

/// Nothing where a position's last digit in this base is affine over the box. Otherwise smaller
/// boxes, or the same with a loop split in two.
CopyBoxes cut_at_carry(const CopyBox& box, std::size_t position, Count base) {
    std::optional<std::size_t> widest;
    for (std::size_t i = 0; i < box.loops.size(); ++i) {
        const BoxLoop& loop = box.loops[i];
        if (loop.size == 1 || loop.steps[position] % base == 0) continue;
        if (!widest ||
            std::abs(loop.steps[position]) > std::abs(box.loops[*widest].steps[position])) {
            widest = i;
        }
    }
    if (!widest) return {};
    DigitReach others;
    for (std::size_t i = 0; i < box.loops.size(); ++i) {
        const Count reach = box.loops[i].steps[position] % base * (box.loops[i].size - 1);
        if (i != *widest) (reach < 0 ? others.least : others.greatest) += reach;
    }
    const Count size = box.loops[*widest].size;
    const Count step = box.loops[*widest].steps[position] % base;
    const Count head = trips_without_carry(box.start[position], step, 0, others, base);
    if (head >= size) return {};
    const Count period = base / std::gcd(step, base);
    const bool head_aligns =
        head > 0 && head < period &&
        trips_without_carry(box.start[position], step, head, others, base) >= period;
    if (size > period && !head_aligns) return box.grouped_by(*widest, period);
    const Count cut = std::max<Count>(head, 1);
    return {box.part(*widest, 0, cut), box.part(*widest, cut, size - cut)};
}

/// Takes the last digit off a position, and adds it to others, times `weights`. A base of 0 takes
/// all that is left.
bool take_digit(CopyBoxes& boxes, std::size_t position, Count base, const BoxPosition& weights,
                std::size_t most) {
    const auto take = [&](BoxPosition& values) {
        const Count digit = base == 0 ? values[position] : values[position] % base;
        values[position] = base == 0 ? 0 : values[position] / base;
        for (std::size_t i = 0; i < values.size(); ++i) values[i] += digit * weights[i];
    };
    for (std::size_t i = 0; i < boxes.size();) {
        CopyBoxes parts = base == 0 ? CopyBoxes{} : cut_at_carry(boxes[i], position, base);
        if (parts.empty()) {
            take(boxes[i].start);
            for (BoxLoop& loop : boxes[i].loops) take(loop.steps);
            ++i;
            continue;
        }
        boxes[i] = std::move(parts.front());
        if (parts.size() > 1) boxes.push_back(std::move(parts.back()));
        if (boxes.size() > most) return false;
    }
    return true;
}

/// The digits of a row or a column, innermost first. Their steps, in elements, are column_steps.
std::vector<Axis> offset_digits(const TensorLayout& layout, Count Extent::*axis) {
    const bool rows = axis == &Extent::rows;
    const Count block = layout.block.area();
    const Count tile = checked_mul(block, layout.tile.area());
    TensorLayout digits;
    digits.axes = {{layout.tiles.*axis, 0, rows ? checked_mul(tile, layout.tiles.columns) : tile},
                   {layout.tile.*axis, 0, rows ? block * layout.tile.columns : block},
                   {layout.block.*axis, 0, rows ? layout.block.columns : 1}};
    return number_digits(digits);
}

}  // namespace

BoxLoop BoxLoop::every(Count apart, Count count) const {
    BoxLoop loop{count, steps};
    for (Count& step : loop.steps) step = checked_mul(step, apart);
    return loop;
}

CopyBox CopyBox::of(const HostCopy& copy) {
    CopyBox box{{copy.to, copy.from}};
    for (const auto& [size, from_stride, to_stride] : copy.dimensions) {
        box.loops.push_back({size, {to_stride, from_stride}});
    }
    box.simplify();
    return box;
}

Count CopyBox::trips() const {
    Count count = 1;
    for (const BoxLoop& loop : loops) count = checked_mul(count, loop.size);
    return count;
}

CopyBox CopyBox::part(std::size_t loop, Count first, Count count) const {
    CopyBox box = *this;
    for (std::size_t i = 0; i < start.size(); ++i) box.start[i] += first * loops[loop].steps[i];
    box.loops[loop].size = count;
    return box;
}

CopyBoxes CopyBox::grouped_by(std::size_t loop, Count group) const {
    const Count size = loops[loop].size;
    CopyBoxes boxes;
    if (size >= group) {
        boxes.push_back(part(loop, 0, group));
        boxes.back().loops.push_back(loops[loop].every(group, size / group));
    }
    if (size % group != 0) boxes.push_back(part(loop, size - size % group, size % group));
    return boxes;
}

void CopyBox::simplify() {
    std::erase_if(loops, [](const BoxLoop& loop) { return loop.size == 1; });
    std::ranges::stable_sort(loops, {},
                             [](const BoxLoop& loop) { return std::abs(loop.steps[kTarget]); });
    std::vector<BoxLoop> joined;
    for (const BoxLoop& loop : loops) {
        if (!joined.empty() && joined.back().every(joined.back().size, 1).steps == loop.steps) {
            joined.back().size *= loop.size;
        } else {
            joined.push_back(loop);
        }
    }
    loops = std::move(joined);
}

std::vector<Axis> number_digits(const TensorLayout& layout) {
    std::vector<Axis> digits = merged_axes(layout.axes);
    std::ranges::reverse(digits);
    return digits;
}

Extent offset_period(const TensorLayout& layout) {
    Extent period;
    for (const auto axis : {&Extent::rows, &Extent::columns}) {
        const std::vector<Axis> digits = offset_digits(layout, axis);
        for (std::size_t i = 0; i + 1 < digits.size(); ++i) period.*axis *= digits[i].size;
    }
    return period;
}

bool place_in_matrix(CopyBoxes& boxes, std::size_t operand, const TensorLayout& layout,
                     std::size_t most) {
    const std::vector<Axis> digits = number_digits(layout);
    for (const Axis& digit : digits) {
        BoxPosition weights{};
        weights[kMatrixRow] = digit.row_step;
        weights[kMatrixColumn] = digit.column_step;
        const Count base = &digit == &digits.back() ? 0 : digit.size;
        if (!take_digit(boxes, operand, base, weights, most)) return false;
    }
    for (CopyBox& box : boxes) box.simplify();
    return true;
}

bool place_in_memory(CopyBoxes& boxes, std::size_t operand, const TensorLayout& layout,
                     Count spacing, std::size_t most) {
    if (!place_in_matrix(boxes, operand, layout, most)) return false;
    for (const std::size_t position : {kMatrixColumn, kMatrixRow}) {
        const std::vector<Axis> digits =
            offset_digits(layout, position == kMatrixRow ? &Extent::rows : &Extent::columns);
        for (const Axis& digit : digits) {
            BoxPosition weights{};
            weights[operand] = checked_mul(digit.column_step, spacing);
            const Count base = &digit == &digits.back() ? 0 : digit.size;
            if (!take_digit(boxes, position, base, weights, most)) return false;
        }
    }
    for (CopyBox& box : boxes) box.simplify();
    return true;
}

}  // namespace tpusim
