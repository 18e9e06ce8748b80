// The members of Compilation that make a tensor of other tensors' elements.

#include <algorithm>

#include "workloads/build/compilation.hpp"
#include "workloads/build/relayout.hpp"
#include "workloads/copy/view.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

/// As the next kernel most likely reads it. A kernel's own tensor of three axes is a GEMM's batch.
TensorLayout gathered_layout(const Shape& shape, const std::optional<Stored>& like,
                             NumberFormat format, bool for_gemm, const Machine& machine) {
    const Count columns = shape.empty() ? 1 : shape.back();
    const Count batch = for_gemm && shape.size() == 3 ? shape.front() : 1;
    const Extent matrix{element_count(shape) / batch / columns, columns};
    if (!copies_on_device(machine, format)) {
        return TensorLayout::row_major({1, element_count(shape)}, element_count(shape));
    }
    if (!like || !blocks_are_chunks(machine))
        return word_rows({batch * matrix.rows, columns}, format);
    TensorLayout layout = TensorLayout::tiled(
        batch, matrix, for_gemm ? entry_block(machine) : subtile_block(machine), {});
    // Images stay in strips of columns.
    if (!for_gemm && like->layout.tile.rows > 1) std::swap(layout.tile.rows, layout.tiles.rows);
    return layout;
}

/// Of the stored matrix: the last that holds an element.
Count last_row(const TensorLayout& layout) {
    Count row = 0;
    for (const Axis& axis : layout.axes) row += (axis.size - 1) * axis.row_step;
    return row;
}

/// Row-major. The last axes share a row where the copy moves them as one.
TensorLayout result_layout(const Shape& shape, const std::vector<GatherPart>& parts,
                           NumberFormat format) {
    Count columns = shape.empty() ? 1 : shape.back();
    const Count elements = element_count(shape);
    const CopyBox box = CopyBox::of(parts.front().gather.front());
    if (parts.size() == 1 && box.trips() == elements && !box.loops.empty() &&
        box.loops.front().size % columns == 0) {
        columns = box.loops.front().size;
    }
    return word_rows({elements / columns, columns}, format);
}

}  // namespace

TensorId Compilation::gathered(TensorId source, const std::string& suffix, Shape shape,
                               Gather gather) {
    const LogicalTensor original = tensors_[source].logical;
    const TensorId id = add_tensor(
        {original.name + "." + suffix, std::move(shape), original.computed}, call_number());
    tensors_[id].placed = tensors_[source].placed;
    set_range(id, tensors_[source].reach, tensors_[source].typical);
    if (!original.computed) {
        tensors_[id].source = source;
        tensors_[id].gather = std::move(gather);
    } else if (const GatherPart part{source, std::move(gather)}; !make_view(id, part)) {
        gather_into(id, {part});
    }
    return id;
}

void Compilation::assemble(const std::vector<GatherPart>& parts) {
    const TensorId id = call_->output;
    TensorState& output = tensors_[id];
    const TensorState& first = tensors_[parts.front().source];
    const bool is_result = output.readers == 0 || output.logical.result;
    if (parts.size() == 1 && !first.logical.computed && !is_result && !output.placed) {
        output.logical.computed = output.intermediate = false;
        output.placed = first.placed;
        output.source = parts.front().source;
        output.gather = parts.front().gather;
        return set_range(id, first.reach, first.typical);
    }
    set_range(id, first.reach, first.typical);
    // The user expects a result in its own order.
    const bool may_stay = !is_result || keeps_order(parts.front().gather, first.logical.elements(),
                                                    output.logical.elements());
    if (parts.size() > 1 || !first.logical.computed || !may_stay || !make_view(id, parts.front()))
        gather_into(id, parts);
    const NumberFormat format = tensors_[id].copies.front().format;
    const auto alike = [&](const GatherPart& part) {
        return tensors_[part.source].copies.front().format == format;
    };
    if (std::ranges::all_of(parts, alike)) mark_exact(id);
}

bool Compilation::make_view(TensorId id, const GatherPart& part) {
    const TensorState& from = tensors_[part.source];
    TensorState& to = tensors_[id];
    const Stored& source = from.copies.front();
    const Count elements = to.logical.elements();
    const bool same = keeps_order(part.gather, from.logical.elements(), elements);
    const std::optional<Stored> view = same ? source : view_of(source, part.gather, elements);
    if (!view || (to.placed && view->address < kOnChipBase)) return false;
    // Its readers may read whole rows of blocks, and some rows after the last.
    const bool overruns =
        view->address >= kOnChipBase &&
        Bytes(view->address - kOnChipBase) + view->size() > machine_.addressed_store_size();
    if (overruns) return false;
    alias(id, *view);
    to.view = from.view || elements < from.logical.elements();
    to.zero_padding = from.zero_padding && !to.view;
    to.spare_rows = same ? from.spare_rows : 0;
    // Some columns of every row. Their last row of blocks ends within the source's next.
    if (!same && last_row(view->layout) == last_row(source.layout)) {
        const Count padding = source.layout.padded().rows - view->layout.padded().rows;
        to.spare_rows = std::max(from.spare_rows + padding - source.layout.block.rows, Count{0});
    }
    return true;
}

void Compilation::gather_into(TensorId id, const std::vector<GatherPart>& parts) {
    std::optional<Stored> lead;
    for (const GatherPart& part : parts) {
        if (!lead) lead = written(part.source);
    }
    const NumberFormat format = lead ? lead->format : result_format();
    const auto layout_of = [&](TensorId tensor, bool for_gemm) {
        return gathered_layout(tensors_[tensor].logical.shape, lead, format, for_gemm, machine_);
    };
    std::vector<StoredPart> sources;
    for (const GatherPart& part : parts) {
        const std::optional<Stored> from = written(part.source);
        sources.push_back(
            {from ? *from : read(part.source, layout_of(part.source, false), format), part.gather});
    }
    const bool is_output = id == call_->output;
    const bool is_last = is_output && readers(id) == 0 && copies_on_device(machine_, format);
    const Stored to = add_copy(id,
                               is_last ? result_layout(tensors_[id].logical.shape, parts, format)
                                       : layout_of(id, !is_output),
                               format, {}, true);
    tensors_[id].zero_padding = true;
    const std::string tensor_name = tensors_[parts.front().source].logical.name;
    for (const StoredPart& source : sources) {
        if (source.stored.format == format && source.stored.shift == to.shift) continue;
        if (copies_on_device(machine_, format) && !is_scaled(format) &&
            !is_scaled(source.stored.format))
            continue;
        refuse("its inputs were written as {} and as {}; cast them to one format first",
               name(format), name(source.stored.format));
    }
    if (!copy_on_device(*this, tensor_name, sources, to))
        gather_on_host(*this, tensor_name, sources, to);
}

Stored Compilation::buffer(const std::string& name, const TensorLayout& layout,
                           NumberFormat format) {
    const TensorState state{.last_call = call_number(),
                            .intermediate = machine_.scratchpad.size > 0_B};
    const std::optional<Count> address =
        allocate_on_chip(state, name, {0, layout, format}, {}, true);
    return address ? Stored{*address, layout, format} : scratch(name, layout, format);
}

}  // namespace tpusim
