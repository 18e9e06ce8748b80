#include "workloads/collectives/lower.hpp"

#include <algorithm>

#include "isa/formats/schema.hpp"
#include "workloads/collectives/choose.hpp"
#include "workloads/collectives/write_exchange.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

Extent as_matrix(const Shape& shape) {
    const Count columns = shape.empty() ? 1 : shape.back();
    return {element_count(shape) / columns, columns};
}

/// The stored matrix row by row, as far as it holds elements, in whole blocks across.
ExchangeView rows_view(const Stored& stored) {
    if (is_blocked(stored.format)) return {0, stored.size(), stored.address, stored.size()};
    const TensorLayout& layout = stored.layout;
    Extent used;
    for (const Axis& axis : layout.axes) {
        used.rows += (axis.size - 1) * axis.row_step;
        used.columns += (axis.size - 1) * axis.column_step;
    }
    const Count element = element_bytes(stored.format).count();
    const Count block = stored.block_bytes().count();
    const Count tile = block * layout.tile.area();
    const Count blocks_across = ceil_div(used.columns, layout.block.columns);
    const std::vector<ExchangeView::Dimension> inner_first = {
        {std::min(blocks_across, layout.tile.columns), block},
        {ceil_div(blocks_across, layout.tile.columns), tile},
        {layout.block.rows, layout.block.columns * element},
        {layout.tile.rows, block * layout.tile.columns},
        {layout.tiles.rows, tile * layout.tiles.columns}};

    ExchangeView view{.of = stored.address,
                      .run = Bytes(std::min(used.columns, layout.block.columns) * element)};
    view.size = view.run * inner_first[0].size * inner_first[1].size * used.rows;
    for (const ExchangeView::Dimension& next : inner_first) {
        std::vector<ExchangeView::Dimension>& dimensions = view.dimensions;
        if (next.size == 1) continue;
        if (dimensions.empty() && next.stride == view.run.count()) {
            view.run = view.run * next.size;
        } else if (!dimensions.empty() &&
                   next.stride == dimensions[0].size * dimensions[0].stride) {
            dimensions[0].size *= next.size;
        } else {
            dimensions.insert(dimensions.begin(), next);
        }
    }
    return view;
}

/// Where the collective reads x. Cutting it by rank needs its rows in order.
Stored collective_input(Compilation& compilation, const Call& call, bool cuts) {
    const TensorId id = call.inputs.at("x");
    const Extent matrix = as_matrix(call.shapes.at("x"));
    const std::optional<Stored> written = compilation.written(id);
    if (written && (!cuts || written->layout.matrix_pitch(1, matrix))) return *written;
    const Machine& machine = compilation.machine();
    const NumberFormat format = written ? written->format : compilation.result_format();
    const bool feeds_blocks = compilation.readers(call.output) > 0 && blocks_are_chunks(machine);
    return compilation.read(id,
                            feeds_blocks
                                ? TensorLayout::tiled(1, matrix, subtile_block(machine), {})
                                : word_rows(matrix, format),
                            format);
}

template <typename Enum, typename Words>
std::optional<Enum> pinned_as(const std::string& word, const Words& names) {
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
}

ChipRange senders_of(const Call& call, ChipGroup group, Count chips) {
    const ChipRange range{call.dim("first"), call.dim("senders")};
    if (range == ChipRange{}) return range;
    if (group.size * group.stride != chips || range.first % group.stride != 0 ||
        range.count % group.stride != 0 || range.first + std::max<Count>(range.count, 1) > chips) {
        refuse(
            "first and senders must name whole ranks of a group that spans all {} chips; use "
            "multiples of the stride, {}",
            chips, group.stride);
    }
    return range;
}

}  // namespace

void lower_collective(Compilation& compilation, const Call& call, CollectiveKind kind) {
    using enum CollectiveKind;
    const Machine& machine = compilation.machine();
    const ChipGroup group = group_of(call, machine.chips.count);
    if (machine.core().placed_units) {
        refuse("{} has no links for collectives; use a machine such as h200", machine.name);
    }
    if (machine.chips.count % checked_mul(group.size, group.stride) != 0) {
        refuse(
            "groups of {} with a stride of {} do not divide {}'s {} chips; set chips.count to {}",
            group.size, group.stride, machine.name, machine.chips.count,
            round_up(machine.chips.count, group.size * group.stride));
    }
    const bool cuts = kind != all_reduce && kind != send;
    const bool sums = kind == all_reduce || kind == reduce_scatter;
    const Stored x = collective_input(compilation, call, cuts);
    if ((sums && is_scaled(x.format)) || (cuts && is_blocked(x.format))) {
        refuse("its input was written as {}, which it cannot take apart; quantise after it",
               name(x.format));
    }
    const TensorState& input = compilation.tensors()[call.inputs.at("x")];
    if (!sums) compilation.set_range(call.output, input.reach, input.typical);
    if (!sums) compilation.mark_exact(call.output);
    if (group.size == 1 && input.logical.computed && !compilation.at_last_call()) {
        return compilation.alias(call.output, x);
    }
    const TensorLayout layout =
        cuts ? TensorLayout::tiled(1, as_matrix(call.output_shape), x.layout.block, x.layout.tile)
             : x.layout;
    const Stored y = compilation.write(call.output, layout, x.format);

    Collective collective{
        .kind = kind,
        .group = group,
        .format = is_elementwise(x.format) ? x.format : NumberFormat::bf16,
        .input = rows_view(x),
        .output = rows_view(y),
        .library_call = call.settings.at("library") == "nccl",
        .chips = kind == send ? senders_of(call, group, machine.chips.count) : ChipRange{},
        .algorithm = pinned_as<CollectiveAlgorithm>(call.settings.at("algorithm"), kAlgorithmNames),
        .protocol = pinned_as<Protocol>(call.settings.at("protocol"), schema::kWords<Protocol>)};
    collective.size = std::max(collective.input.size, collective.output.size);
    const CollectiveSchedule schedule = cheapest_collective(collective, machine).schedule;

    Count scratch = 0;
    if (const Bytes room = scratch_for(collective, schedule); room > 0_B) {
        const Count elements = room.count() / element_bytes(x.format).count();
        scratch = compilation
                      .scratch(call.name + ".received",
                               TensorLayout::row_major({1, elements}, elements), x.format)
                      .address;
    }
    compilation.add_stage(write_exchange(collective, schedule, scratch)).chips = collective.chips;
    compilation.note(
        fmt::format("{} of {} on {} {}: {}", call.kernel->name, binary_size(collective.size),
                    group.size, group.size == 1 ? "chip" : "chips",
                    group.size > 1            ? schedule_text(schedule)
                    : machine.chips.count > 1 ? "a copy"
                                              : "only a copy; set chips.count to link more"));
}

}  // namespace tpusim
