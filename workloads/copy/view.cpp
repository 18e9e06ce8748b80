#include "workloads/copy/view.hpp"

namespace tpusim {

bool keeps_order(const Gather& gather, Count from_elements, Count to_elements) {
    if (gather.size() != 1 || from_elements != to_elements) return false;
    const CopyBox box = CopyBox::of(gather.front());
    return box.trips() == to_elements &&
           (box.loops.empty() ||
            (box.loops.size() == 1 && box.loops[0].steps == BoxPosition{1, 1}));
}

std::optional<Stored> view_of(const Stored& source, const Gather& gather, Count elements) {
    if (gather.size() != 1 || is_blocked(source.format)) return {};
    CopyBoxes boxes = {CopyBox::of(gather.front())};
    if (boxes.front().trips() != elements || !place_in_matrix(boxes, 1, source.layout, 1))
        return {};
    const CopyBox& box = boxes.front();
    Stored view = source;
    TensorLayout& layout = view.layout;
    layout.axes.clear();
    Extent last{0, 0};
    for (const BoxLoop& loop : box.loops) {
        const Axis axis{loop.size, loop.steps[kMatrixRow], loop.steps[kMatrixColumn]};
        if (axis.row_step < 0 || axis.column_step < 0 || axis.row_step + axis.column_step == 0)
            return {};
        layout.axes.insert(layout.axes.begin(), axis);
        last.rows += (axis.size - 1) * axis.row_step;
        last.columns += (axis.size - 1) * axis.column_step;
    }
    const Extent corner{box.start[kMatrixRow], box.start[kMatrixColumn]};
    const Extent period = offset_period(layout);
    const Extent block = layout.block;
    // Kernels take a tensor's address for that of a block, and walk it a block at a time.
    if (corner.rows % std::max(period.rows, block.rows) != 0 ||
        corner.columns % std::max(period.columns, block.columns) != 0) {
        return {};
    }
    const Bytes offset = source.block_bytes() * layout.block_index(corner.rows / block.rows,
                                                                   corner.columns / block.columns);
    if (offset.count() % kWordBytes.count() != 0) return {};
    view.address += offset.count();
    layout.tiles.rows = ceil_div(last.rows + 1, block.rows * layout.tile.rows);
    // Overlapping windows can have more elements than the memory that they lie in.
    if (elements > layout.padded().area()) return {};
    return view;
}

}  // namespace tpusim
