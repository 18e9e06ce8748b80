#include "workloads/copy/stops.hpp"

#include <algorithm>
#include <set>

#include "isa/vector/instruction.hpp"
#include "workloads/copy/box.hpp"

namespace tpusim {
namespace {

/// Whole words in every format.
constexpr Count kRowMultiple = 2 * vec::kChunk;

Count row_multiple(NumberFormat format) {
    return element_bytes(format) == 1_B ? kRowMultiple : vec::kChunk;
}

CopyForm with_layout(CopyForm form, TensorLayout layout) {
    form.stored.layout = std::move(layout);
    return form;
}

CopyPath with_stop(CopyPath path, TensorLayout layout) {
    const CopyForm here = path.end();
    const CopyForm there = with_layout(here, std::move(layout));
    path.stops.push_back({here, there, there});
    return path;
}

/// The rows and columns that hold elements.
Extent used_extent(const TensorLayout& layout) {
    Extent used;
    for (const Axis& axis : layout.axes) {
        used.rows += (axis.size - 1) * axis.row_step;
        used.columns += (axis.size - 1) * axis.column_step;
    }
    return used;
}

/// All the memory up to the last element as one run, which goes to a form that keeps the layout.
CopyPath with_memory_stop(CopyPath path, NumberFormat format, Count spacing) {
    const CopyForm here = path.end();
    const TensorLayout& layout = here.stored.layout;
    const Extent used = used_extent(layout);
    const Count blocks = layout.block_index((used.rows - 1) / layout.block.rows,
                                            (used.columns - 1) / layout.block.columns) +
                         1;
    const Count elements =
        round_up(checked_mul(blocks, layout.block.area()), row_multiple(here.stored.format));
    const CopyForm leaving = with_layout(here, TensorLayout::row_major({1, elements}, elements));
    CopyForm arriving{leaving.stored, spacing};
    arriving.stored.format = format;
    path.stops.push_back({leaving, arriving, with_layout(arriving, layout)});
    return path;
}

/// The strides in a tensor's numbers at which its layout's digits start.
std::vector<Count> digit_strides(const TensorLayout& layout) {
    std::vector<Count> strides = {1};
    for (const Axis& digit : number_digits(layout)) strides.push_back(strides.back() * digit.size);
    return strides;
}

/// How far a part's source moves as its target moves by a carrier's stride. Nothing where no loop
/// of it runs along the whole carrier.
std::optional<Count> source_stride(const StoredPart& part, Count size, Count target_stride) {
    if (part.gather.empty()) return {};
    for (const BoxLoop& loop : CopyBox::of(part.gather.front()).loops) {
        const Count step = loop.steps[kTarget];
        if (step <= 0 || loop.steps[1] <= 0 || target_stride % step != 0) continue;
        if (loop.size % (target_stride / step * size) == 0)
            return target_stride / step * loop.steps[1];
    }
    return {};
}

}  // namespace

Count element_count_of(const TensorLayout& layout) { return digit_strides(layout).back(); }

bool CopyPath::operator==(const CopyPath& other) const {
    return std::ranges::equal(stops, other.stops, [](const CopyStop& a, const CopyStop& b) {
        return a.form.stored.layout.same_as(b.form.stored.layout);
    });
}

CopyPath in_plain_rows(CopyPath path) {
    const CopyForm here = path.end();
    const TensorLayout& layout = here.stored.layout;
    if (offset_period(layout) == Extent{}) return path;
    const Extent used = used_extent(layout);
    const Extent matrix{round_up(used.rows, layout.block.rows),
                        round_up(used.columns, layout.block.columns)};
    const Count pitch = round_up(matrix.columns, row_multiple(here.stored.format));
    CopyStop stop{here, with_layout(here, TensorLayout::row_major(matrix, pitch))};
    stop.leaving.stored.layout.axes = stop.arriving.stored.layout.axes;
    stop.form = stop.arriving;
    stop.form.stored.layout.axes = layout.axes;
    path.stops.push_back(std::move(stop));
    return path;
}

CopyPath in_own_order(CopyPath path) {
    const Stored here = path.end().stored;
    if (number_digits(here.layout).size() < 2) return path;
    const Count elements = element_count_of(here.layout);
    return with_stop(
        std::move(path),
        TensorLayout::row_major({1, elements}, round_up(elements, row_multiple(here.format))));
}

CopyPath along_lanes(CopyPath path, Count size, Count stride) {
    const Count elements = element_count_of(path.end().stored.layout);
    if (elements % stride != 0) return path;
    // A slice keeps only some of an axis.
    if (elements / stride % size != 0) size = elements / stride;
    TensorLayout layout =
        TensorLayout::row_major({elements / size, size}, round_up(size, vec::kChunk));
    layout.axes = {{elements / size / stride, stride, 0}, {size, 0, 1}, {stride, 1, 0}};
    return with_stop(std::move(path), std::move(layout));
}

CopyPath spaced(CopyPath path) {
    const NumberFormat format = path.end().stored.format;
    return with_memory_stop(std::move(path), format, vec::kChunk);
}

CopyPath converted(CopyPath path, NumberFormat format) {
    return with_memory_stop(std::move(path), format, 1);
}

std::vector<Carrier> carriers(const std::vector<StoredPart>& parts, const Stored& target) {
    constexpr std::size_t kMostTried = 6;
    std::vector<Carrier> found;
    const StoredPart& first = parts.front();
    const CopyBox box = first.gather.empty() ? CopyBox{} : CopyBox::of(first.gather.front());
    for (const BoxLoop& loop : box.loops) {
        // The trips of the loop at which a digit of either layout starts.
        std::set<Count> edges = {1, loop.size};
        for (const std::size_t side : {kTarget, std::size_t{1}}) {
            const Count step = loop.steps[side];
            for (const Count stride :
                 digit_strides(side == kTarget ? target.layout : first.stored.layout)) {
                if (step > 0 && stride % step == 0 && loop.size % (stride / step) == 0)
                    edges.insert(stride / step);
            }
        }
        for (const Count low : edges) {
            for (const Count high : edges) {
                if (high <= low || high % low != 0) continue;
                Carrier carrier{high / low, low * loop.steps[kTarget]};
                for (const StoredPart& part : parts) {
                    if (const auto stride =
                            source_stride(part, carrier.size, carrier.target_stride)) {
                        carrier.source_strides.push_back(*stride);
                    }
                }
                // The lanes' own axis is the one that will not move in words.
                const bool keeps_lanes = carrier.target_stride == 1 && loop.steps[1] == 1;
                if (!keeps_lanes && carrier.source_strides.size() == parts.size())
                    found.push_back(carrier);
            }
        }
    }
    std::ranges::stable_sort(found, std::greater(), [](const Carrier& carrier) {
        return static_cast<double>(carrier.size) /
               static_cast<double>(round_up(carrier.size, vec::kChunk));
    });
    found.resize(std::min(found.size(), kMostTried));
    found.push_back({1, 1, std::vector<Count>(parts.size(), 1)});
    return found;
}

}  // namespace tpusim
