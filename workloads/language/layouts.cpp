#include "workloads/language/layouts.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim::language {
namespace {

constexpr Extent kRowMajorBlock{1, vec::kChunk};

bool holds_drain(const std::vector<Step>& steps) {
    return std::ranges::any_of(steps, [](const Step& step) {
        return step.kind == Step::Kind::drain || holds_drain(step.body) || holds_drain(step.late);
    });
}

Extent blocks_over(Extent size, Extent block) {
    return {ceil_div(size.rows, block.rows), ceil_div(size.columns, block.columns)};
}

/// Whether slices that were planned for `view` can read what a kernel wrote, where it lies.
bool lies_ready(const TensorView& view, const Stored& written, const TensorState& tensor) {
    const TensorLayout& wanted = view.stored.layout;
    const TensorLayout& found = written.layout;
    const bool like_blocks = wanted.block.rows == 1
                                 ? found.block.rows == 1 && found.block.columns % vec::kChunk == 0
                                 : found.block == wanted.block;
    return like_blocks && found.tile == wanted.tile && written.format == view.stored.format &&
           merged_axes(found.axes) == merged_axes(wanted.axes) &&
           found.padded().rows >= wanted.padded().rows &&
           found.padded().columns >= wanted.padded().columns &&
           (!view.needs_zeros || tensor.zero_padding);
}

}  // namespace

std::pair<Affine, Affine> TensorView::corner(const TensorSlice& slice) const {
    Affine row;
    Affine column;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        if (axes[i].row_step != 0) row = std::move(row) + slice.starts[i] * axes[i].row_step;
        if (axes[i].column_step != 0)
            column = std::move(column) + slice.starts[i] * axes[i].column_step;
    }
    return {row, column};
}

Count TensorView::pitch() const {
    return (element_bytes(stored.format) *
            checked_mul(stored.layout.padded().columns, stored.layout.block.rows))
        .count();
}

Affine TensorView::address(const TensorSlice& slice) const {
    const Count block_rows = stored.layout.block.rows;
    const auto [row, column] = corner(slice);
    return floor_quotient(row, block_rows).value() * pitch() +
           column * (element_bytes(stored.format) * block_rows).count() + stored.address;
}

Window TensorView::window(const TensorSlice& slice) const {
    const Extent block = stored.layout.block;
    const auto [row, column] = corner(slice);
    return stored.window(floor_quotient(row, block.rows).value(),
                         floor_quotient(column, block.columns).value(),
                         blocks_over(slice.size, block));
}

struct TensorViews::Access {
    const TensorSlice& slice;
    std::string_view place;
    Extent block;
    NumberFormat format;
    /// What it moves is padded to multiples of this.
    Extent granule;
    /// It must move no element of the tensor that is outside the slice.
    bool exact = false;
    /// Each slice must be contiguous.
    bool contiguous = false;
    Side side = Side::a;
    /// Its rows past the tensor's end reach only rows past the output's.
    bool spare_rows = false;
};

TensorViews::TensorViews(const TileProgram& program, const Schedule& schedule,
                         const Compilation& compilation, bool keeps_blocks)
    : program_(&program), operand_format_(compilation.result_format()) {
    const Machine& machine = compilation.machine();
    const Target& target = program.target;
    const std::vector<bool> mixes_rows = values_that_mix_rows(schedule);
    for (const TileRun& run : schedule.runs) {
        for (const ValueId id : run.values) {
            const TileValue& load = program.values[id];
            if (load.op != Op::load) continue;
            const std::optional<Stored> written =
                compilation.written(id_of(load.slice.tensor, compilation));
            const NumberFormat format = written ? written->format : compilation.result_format();
            if (!vector_cores_hold(machine, format) || element_bytes(format) < 2_B) {
                refuse(
                    "{}: {}'s vector cores cannot take {} in {} a chunk at a time; cast it first",
                    load.place, machine.name, program.text->tensors[load.slice.tensor].name,
                    name(format));
            }
            const bool blocked = program.text->multiplies
                                     ? load.slice.size.rows > 1 || target.chunk.rows > 1
                                     : keeps_blocks && written && written->layout.block.rows > 1 &&
                                           fits_blocks(load.slice, machine);
            loads_[id] = add({.slice = load.slice,
                              .place = load.place,
                              .block = blocked ? subtile_block(machine) : kRowMajorBlock,
                              .format = format,
                              .granule = target.granule,
                              .spare_rows = !mixes_rows[id] && rows_follow_output(load.slice)});
        }
    }
    choose_operand_format(schedule, compilation);
    for (std::size_t i = 0; i < schedule.rings.size(); ++i) {
        const OperandRing& ring = schedule.rings[i];
        if (ring.operand.fed) continue;
        const TileValue& load = program.values[ring.operand.value];
        const bool computed =
            compilation.written(id_of(load.slice.tensor, compilation)).has_value();
        rings_[i] =
            add({.slice = load.slice,
                 .place = load.place,
                 .block = entry_block(machine),
                 .format = computed ? compilation.result_format() : operand_format_,
                 .granule = entry_block(machine),
                 .exact = true,
                 .contiguous = !machine.core().strided_windows,
                 .side = machine.core().l1_format ? ring.side : Side::a,
                 .spare_rows = !mixes_rows[ring.operand.value] && rows_follow_output(load.slice)});
    }
    add_output(schedule, compilation, keeps_blocks);
    for (TensorView& view : views_) {
        lay_out(view);
        if (&view == &output()) continue;
        const TensorId id = id_of(view.tensor, compilation);
        const std::optional<Stored> written = compilation.written(id);
        view.in_place = written && lies_ready(view, *written, compilation.tensors()[id]);
        if (view.in_place) view.stored = *written;
    }
}

TensorId TensorViews::id_of(std::size_t tensor, const Compilation& compilation) const {
    return compilation.call().inputs.at(program_->text->tensors[tensor].name);
}

/// The sides of L1 count in entries of one format, and a drain undoes one pair of scales. So a
/// narrow --dtype holds only where the host packs every operand for the array alone.
void TensorViews::choose_operand_format(const Schedule& schedule, const Compilation& compilation) {
    const Machine& machine = compilation.machine();
    const auto is_packed = [&](const OperandRing& ring) {
        if (ring.operand.fed) return false;
        const std::size_t tensor = program_->values[ring.operand.value].slice.tensor;
        return !compilation.written(id_of(tensor, compilation)) &&
               std::ranges::count(views_, tensor, &TensorView::tensor) == 0;
    };
    const auto is_alone = [&](const TileSweep& sweep) {
        return !is_scaled(compilation.operand_format()) ||
               program_->values[sweep.sum].products.size() == 1;
    };
    if (machine.core().l1_format || (std::ranges::all_of(schedule.rings, is_packed) &&
                                     std::ranges::all_of(schedule.sweeps, is_alone))) {
        operand_format_ = compilation.operand_format();
    } else if (!machine.multiplies(operand_format_)) {
        refuse(
            "{}: this kernel's dots need operands in {}, which {}'s array does not take; multiply "
            "only inputs that the host supplies, in one dot for each sum",
            schedule.rings.front().place, name(operand_format_), machine.name);
    }
}

bool TensorViews::fits_blocks(const TensorSlice& slice, const Machine& machine) const {
    const Count side = machine.cluster.subtile;
    const Extent size = program_->target.whole_granules(slice.size);
    return side % vec::kChunk == 0 && slice.row_axis && slice.column_axis &&
           size.rows % side == 0 && size.columns % side == 0 &&
           is_multiple(slice.starts[*slice.row_axis], side) &&
           is_multiple(slice.starts[*slice.column_axis], side);
}

/// Rows stay apart, except in what becomes a dot's second operand or is summed down its rows.
std::vector<bool> TensorViews::values_that_mix_rows(const Schedule& schedule) const {
    std::vector<bool> marked(program_->values.size());
    std::vector<ValueId> open;
    for (const TileSweep& sweep : schedule.sweeps) {
        open.push_back(sweep.product.b.value);
        if (sweep.product.a.transposed) open.push_back(sweep.product.a.value);
    }
    while (!open.empty()) {
        const ValueId id = open.back();
        open.pop_back();
        if (marked[id]) continue;
        marked[id] = true;
        const TileValue& value = program_->values[id];
        open.insert(open.end(), value.operands.begin(), value.operands.end());
        for (const Product& product : value.products) open.push_back(product.a.value);
        if (value.op != Op::carried && value.op != Op::result) continue;
        open.insert(open.end(),
                    {program_->carries[value.carry].initial, program_->carries[value.carry].next});
    }
    return marked;
}

bool TensorViews::rows_follow_output(const TensorSlice& slice) const {
    if (!slice.row_axis) return false;
    const Affine& start = slice.starts[*slice.row_axis];
    // Two loops may have one position, so only the grid's indices compare.
    if (start.coefficients().size() > kFirstGridIndex + program_->grid.size()) return false;
    return std::ranges::all_of(program_->stores, [&](const TileStore& store) {
        const std::optional<std::size_t> axis = store.slice.row_axis;
        return axis && store.slice.starts[*axis] == start &&
               program_->tensors.back()[*axis] == program_->tensors[slice.tensor][*slice.row_axis];
    });
}

std::size_t TensorViews::add(const Access& access) {
    const TensorSlice& slice = access.slice;
    const Shape& factors = program_->tensors[slice.tensor];
    TensorView wanted{slice.tensor, slice.row_axis, slice.column_axis, {}, factors};
    TensorLayout& layout = wanted.stored.layout;
    layout.block = access.block;
    if (access.contiguous) layout.tile = blocks_over(slice.size, access.block);
    wanted.stored.format = access.format;
    wanted.stored.side = access.side;
    auto view = std::ranges::find_if(views_, [&](const TensorView& known) {
        return known.tensor == slice.tensor && known.row_axis == slice.row_axis &&
               known.column_axis == slice.column_axis &&
               known.stored.layout.block == layout.block &&
               known.stored.layout.tile == layout.tile && known.stored.format == access.format &&
               known.stored.side == access.side;
    });
    if (view == views_.end()) view = views_.insert(view, wanted);
    const auto cover = [&](std::optional<std::size_t> axis, Count size, Count granule, Count unit,
                           bool rows) {
        if (!axis) {
            view->needs_zeros = view->needs_zeros || access.exact;
            return;
        }
        const Affine& start = slice.starts[*axis];
        const bool ends = start.is_constant() && start.constant() + size >= factors[*axis];
        const bool whole = size % granule == 0 || ends || !access.exact;
        if (!whole || !is_multiple(start, unit)) {
            refuse(
                "{}: along index {} of {}, this machine moves tiles that start at multiples of {} "
                "and hold multiples of {}, or else the whole axis; change the tile",
                access.place, *axis + 1, program_->text->tensors[slice.tensor].name, unit, granule);
        }
        const Count last = slice.last_starts[*axis];
        view->reach[*axis] =
            std::max(view->reach[*axis], checked_add(last, round_up(size, granule)));
        const Count read = checked_add(last, access.exact ? round_up(size, granule) : size);
        if (read > factors[*axis] && !(rows && access.spare_rows)) view->needs_zeros = true;
    };
    cover(slice.row_axis, slice.size.rows, access.granule.rows,
          layout.block.rows * layout.tile.rows, true);
    cover(slice.column_axis, slice.size.columns, access.granule.columns,
          layout.block.columns * layout.tile.columns, false);
    return view - views_.begin();
}

void TensorViews::add_output(const Schedule& schedule, const Compilation& compilation,
                             bool keeps_blocks) {
    const Machine& machine = compilation.machine();
    const Target& target = program_->target;
    const std::vector<TileStore>& stores = program_->stores;
    const auto fits = [&](const TileStore& store) { return fits_blocks(store.slice, machine); };
    const bool blocked =
        program_->text->multiplies
            ? stores.front().slice.size.rows > 1 || target.chunk.rows > 1
            : keeps_blocks && target.output_is_read && std::ranges::all_of(stores, fits);
    for (const TileStore& store : stores) {
        const std::size_t view =
            add({.slice = store.slice,
                 .place = store.place,
                 .block = blocked ? subtile_block(machine) : kRowMajorBlock,
                 .format = compilation.result_format(),
                 .granule = target.granule,
                 .exact = true,
                 .contiguous = !machine.core().strided_windows && holds_drain(schedule.steps)});
        if (&store != &stores.front() && view != output_) {
            refuse("{}: this store slices other axes than the one at {}; slice the same ones",
                   store.place, stores.front().place);
        }
        output_ = view;
    }
}

/// The axes between the two that are sliced lie side by side, as heads do, and the rest one below
/// another.
void TensorViews::lay_out(TensorView& view) const {
    const Shape& factors = program_->tensors[view.tensor];
    TensorLayout& layout = view.stored.layout;
    const Extent unit{layout.block.rows * layout.tile.rows,
                      layout.block.columns * layout.tile.columns};
    // The vector core moves whole granules of a row-major tensor too.
    const Count least_columns = program_->target.granule.columns;
    Extent all{
        round_up(view.row_axis ? view.reach[*view.row_axis] : 1, unit.rows),
        round_up(view.column_axis ? view.reach[*view.column_axis] : least_columns, unit.columns)};
    view.axes.resize(factors.size());
    for (std::size_t axis = factors.size(); axis-- > 0;) {
        const bool beside =
            view.row_axis && view.column_axis && *view.row_axis < axis && axis < *view.column_axis;
        Axis& placed = view.axes[axis] = {factors[axis]};
        if (axis == view.row_axis || axis == view.column_axis) {
            (axis == view.row_axis ? placed.row_step : placed.column_step) = 1;
            continue;
        }
        Count& extent = beside ? all.columns : all.rows;
        (beside ? placed.column_step : placed.row_step) = extent;
        extent = checked_mul(extent, factors[axis]);
    }
    layout.axes = view.axes;
    if (layout.block.rows == 1) layout.block.columns = all.columns;
    layout.tiles = {all.rows / unit.rows, layout.block.rows == 1 ? 1 : all.columns / unit.columns};
}

void TensorViews::allocate(Compilation& compilation) {
    for (TensorView& view : views_) {
        Stored& stored = view.stored;
        if (view.in_place || &view == &output()) continue;
        const TensorId id = id_of(view.tensor, compilation);
        stored = compilation.written(id) && view.needs_zeros
                     ? compilation.read_zero_padded(id, stored)
                     : compilation.read(id, stored.layout, stored.format, stored.side);
    }
    Stored& result = views_[output_].stored;
    result = compilation.write(compilation.call().output, result.layout, result.format);
}

}  // namespace tpusim::language
