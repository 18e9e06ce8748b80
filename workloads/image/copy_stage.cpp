#include "workloads/image/copy_stage.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/image/tiled_stage.hpp"

namespace tpusim {
namespace {

using CopyLoops = std::vector<HostCopy::Dimension>;

enum CopyDescriptor : std::uint8_t { kCopyFrom, kCopyTo };

/// The fewest loops, in the order of the target from its innermost.
CopyLoops merged_copy_loops(CopyLoops loops) {
    std::ranges::stable_sort(loops, {}, &HostCopy::Dimension::to_stride);
    CopyLoops merged;
    for (const HostCopy::Dimension& loop : loops) {
        if (loop.size == 1) continue;
        if (!merged.empty() && loop.from_stride == merged.back().size * merged.back().from_stride &&
            loop.to_stride == merged.back().size * merged.back().to_stride) {
            merged.back().size *= loop.size;
        } else {
            merged.push_back(loop);
        }
    }
    return merged;
}

/// With tiles of up to `most` words, which must fit L1.
Grid copy_in_tiles(const StridedCopy& copy, const CopyLoops& loops, Count most,
                   const Machine& machine) {
    TiledWork work{.pointers = {{kCopyFrom, copy.from}, {kCopyTo, copy.to}}, .buffer_words = 1};
    Strides from;
    Strides to;
    for (const HostCopy::Dimension& loop : loops) {
        Cut cut = cut_evenly(loop.size, most / work.buffer_words);
        from.push_back({cut.size, loop.from_stride});
        to.push_back({cut.size, loop.to_stride});
        if (!can_walk(from, machine) || !can_walk(to, machine)) {
            cut = {loop.size, 1, 1};
            from.back().bound = to.back().bound = 1;
        }
        work.buffer_words *= cut.size;
        work.loops.insert(work.loops.begin(),
                          {cut.count, {cut.step * loop.from_stride, cut.step * loop.to_stride}});
    }
    work.describe = [&](Nest& nest) {
        describe(nest, kCopyFrom, from);
        describe(nest, kCopyTo, to);
    };
    work.fill = [](Code& code, Count word) { code.add(vec::fill(kCopyFrom, word)); };
    work.work = [](Code& code, Count word) { code.add(vec::drain(kCopyTo, word)); };
    std::optional<Grid> grid = tiled_stage(work, machine);
    if (!grid) {
        refuse("a vector core of {} cannot hold the code of a copy; raise vector.imem_words",
               machine.name);
    }
    return std::move(*grid);
}

}  // namespace

StridedCopy copy_of_pixels(const ImageView& from, const ImageView& to, const Image& shape,
                           const Machine& machine) {
    const Count word = kWordBytes.count();
    StridedCopy copy{
        from.address,
        to.address,
        {{pixel_words(machine), word, word},
         {shape.batch, from.image_step, to.image_step},
         {ceil_div(shape.channels, strip_channels(machine)), from.strip_step, to.strip_step}}};
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        copy.loops.push_back({shape.size[i], from.step[i], to.step[i]});
    }
    return copy;
}

Grid copy_stage(const StridedCopy& copy, const Machine& machine) {
    // A smaller tile would be all overhead.
    constexpr Count kLeastWords = 32;
    require_vector_core(machine);
    const CopyLoops loops = merged_copy_loops(copy.loops);
    Count words = 1;
    for (const HostCopy::Dimension& loop : loops) words = checked_mul(words, loop.size);
    const Count room = std::min(usable_l1_words(machine) / 2, machine.vector.max_walk);
    const Count share = ceil_div(words, machine.vector_core_count());
    std::vector<Grid> stages;
    for (const Count most : {share + share / 2, std::min(share, room) / 3}) {
        if (!stages.empty() && most < kLeastWords) break;
        stages.push_back(copy_in_tiles(
            copy, loops, std::max<Count>(std::min(std::max(most, kLeastWords), room), 1), machine));
    }
    return quickest_stage(std::move(stages), machine);
}

Grid clearing_stage(Count address, Bytes size, NumberFormat format, const Machine& machine) {
    const Count word = kWordBytes.count();
    const Count words = size.count() / word;
    const Count slice = machine.vector.max_length / vec::kChunk;
    const Cut cut = cut_evenly(
        words, std::min({ceil_div(words, machine.vector_core_count()), usable_l1_words(machine),
                         machine.vector.max_walk, slice * machine.vector.imem_words / 4}));
    Code code;
    for (Count first = 0; first < cut.size; first += slice) {
        code.length(std::min(slice, cut.size - first) * vec::kChunk);
        if (first == 0) code.apply(vec::Opcode::mov, 0, code.number(0));
        code.add(vec::store(0, format, kCopyFrom, first));
    }
    code.add(vec::halt());
    const Count draining = code.entry();
    code.add(vec::drain(kCopyTo, 0));
    code.add(vec::halt());

    Nest nest;
    const Affine piece = nest.dimension("piece", cut.count);
    nest.setup([&] {
        nest.add(code.instruction());
        describe_l1(nest, kCopyFrom, {{slice, 1}});
        describe(nest, kCopyTo, {{cut.size, word}});
        nest.add(VectorRun{});
    });
    nest.add(DescriptorBase{kCopyTo, {piece * (cut.step * word) + address}});
    nest.add(VectorRun{draining});
    return nest.finish();
}

}  // namespace tpusim
