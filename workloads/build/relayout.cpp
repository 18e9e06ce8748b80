#include "workloads/build/relayout.hpp"

#include <algorithm>

#include "workloads/copy/stops.hpp"
#include "workloads/relayout/route.hpp"

namespace tpusim {
namespace {

/// From a layout's blocks to its padded matrix, row-major. In elements, like the next.
HostCopy unblocking(const TensorLayout& layout) {
    const Count pitch = layout.padded().columns;
    const auto [block, tile] = std::pair(layout.block, layout.tile);
    const Count tile_size = tile.area() * block.area();
    return {.dimensions = {{layout.tiles.rows, layout.tiles.columns * tile_size,
                            tile.rows * block.rows * pitch},
                           {layout.tiles.columns, tile_size, tile.columns * block.columns},
                           {tile.rows, tile.columns * block.area(), block.rows * pitch},
                           {tile.columns, block.area(), block.columns},
                           {block.rows, block.columns, pitch},
                           {block.columns, 1, 1}}};
}

/// From the padded matrix to the tensor's own row-major order.
HostCopy unpadding(const TensorLayout& layout) {
    HostCopy copy;
    Count stride = 1;
    for (auto axis = layout.axes.rbegin(); axis != layout.axes.rend(); ++axis) {
        const Count step = axis->row_step * layout.padded().columns + axis->column_step;
        copy.dimensions.insert(copy.dimensions.begin(), {axis->size, step, stride});
        stride *= axis->size;
    }
    return copy;
}

HostCopy reversed_copy(HostCopy copy) {
    for (HostCopy::Dimension& dimension : copy.dimensions) {
        std::swap(dimension.from_stride, dimension.to_stride);
    }
    return copy;
}

bool moves_nothing(const HostCopy& copy) {
    return std::all_of(copy.dimensions.begin(), copy.dimensions.end(), [](const auto& dimension) {
        return dimension.size == 1 || dimension.from_stride == dimension.to_stride;
    });
}

/// One tensor's way through the host.
class RoundTrip {
public:
    RoundTrip(Compilation& compilation, const std::string& name, NumberFormat format,
              std::string_view reason)
        : compilation_(compilation), name_(name), format_(format) {
        compilation.note(
            fmt::format("{} changes its layout in a host round trip, which is not priced: {}",
                        excerpt(name), reason));
    }

    /// Gives the address of the tensor in its own row-major order.
    Count unpack(const Stored& from) {
        Count address = from.address;
        for (const HostCopy& step : {unblocking(from.layout), unpadding(from.layout)}) {
            if (moves_nothing(step)) continue;
            const Count next = room_for(from.layout);
            copy(step, address, next);
            address = next;
        }
        return address;
    }

    void pack(Count from, const Stored& to) {
        const HostCopy blocking = reversed_copy(unblocking(to.layout));
        const Count padded = moves_nothing(blocking) ? to.address : room_for(to.layout);
        copy(reversed_copy(unpadding(to.layout)), from, padded);
        if (padded != to.address) copy(blocking, padded, to.address);
    }

    void copy(const HostCopy& elements, Count from, Count to) {
        const Count width = element_bytes(format_).count();
        HostCopy bytes{from + elements.from * width, to + elements.to * width, width};
        for (const auto& [size, from_stride, to_stride] : elements.dimensions) {
            if (size > 1)
                bytes.dimensions.push_back({size, from_stride * width, to_stride * width});
        }
        while (!bytes.dimensions.empty() &&
               bytes.dimensions.back().from_stride == bytes.piece_bytes &&
               bytes.dimensions.back().to_stride == bytes.piece_bytes) {
            bytes.piece_bytes *= bytes.dimensions.back().size;
            bytes.dimensions.pop_back();
        }
        compilation_.add_host_step(std::move(bytes));
    }

    Count room_for(const TensorLayout& layout) {
        return compilation_.scratch(fmt::format("{}.host{}", name_, ++buffers_), layout, format_)
            .address;
    }

private:
    Compilation& compilation_;
    const std::string& name_;
    NumberFormat format_;
    int buffers_ = 0;
};

bool relayout_on_device(Compilation& compilation, const std::string& name, const Stored& from,
                        const Stored& to) {
    return copy_on_device(compilation, name,
                          {{from, {strided_copy({element_count_of(from.layout)}, {1})}}}, to);
}

}  // namespace

void relayout(Compilation& compilation, const std::string& name, const Stored& from,
              const Stored& to) {
    const Machine& machine = compilation.machine();
    if (machine.vector_core_count() == 0) {
        return relayout_on_host(compilation, name, from, to, "there is no vector core to move it");
    }
    const auto found = moves_between(from, to);
    const auto* reason = std::get_if<std::string>(&found);
    const credits::Forced& forced = compilation.options().route;
    const bool routed = reason == nullptr && (forced.route || forced.side);
    if (!routed && relayout_on_device(compilation, name, from, to)) return;
    if (reason != nullptr) return relayout_on_host(compilation, name, from, to, *reason);
    const auto& moves = std::get<std::vector<Move>>(found);
    const credits::RelayoutPlan plan =
        plan_route(compilation, {moves.front().permutation()}, false);
    if (plan.chosen) return take_route(compilation, name, plan, moves);
    compilation.note(fmt::format("{} is copied in order, to change its padding", excerpt(name)));
    std::vector<Grid> stages;
    stages.reserve(moves.size());
    for (const Move& move : moves)
        stages.push_back(moving_stage(move, credits::Side::scatter, 0_B, machine));
    add_relayout_stages(compilation, name, stages);
}

void relayout_on_host(Compilation& compilation, const std::string& name, const Stored& from,
                      const Stored& to, std::string_view reason) {
    RoundTrip trip(compilation, name, from.format, reason);
    trip.pack(trip.unpack(from), to);
}

void relayout_with_zeros(Compilation& compilation, const std::string& name, const Stored& from,
                         const Stored& to) {
    if (relayout_on_device(compilation, name, from, to)) return;
    relayout_on_host(compilation, name, from, to,
                     "a GEMM would sum its padding, which must be cleared");
}

void gather_on_host(Compilation& compilation, const std::string& name,
                    const std::vector<StoredPart>& parts, const Stored& to) {
    if (is_blocked(to.format)) {
        refuse(
            "tensor {} was written as {}, whose blocks cannot be taken apart; quantise it after "
            "this kernel",
            excerpt(name), tpusim::name(to.format));
    }
    RoundTrip trip(compilation, name, to.format, "its elements are gathered one by one");
    const bool in_order =
        moves_nothing(unblocking(to.layout)) && moves_nothing(unpadding(to.layout));
    const Count gathered = in_order ? to.address : trip.room_for(to.layout);
    for (const StoredPart& part : parts) {
        const Count plain = trip.unpack(part.stored);
        for (const HostCopy& piece : part.gather) trip.copy(piece, plain, gathered);
    }
    if (!in_order) trip.pack(gathered, to);
}

}  // namespace tpusim
