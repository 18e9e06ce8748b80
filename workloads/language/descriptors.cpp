#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/language/vector_storage.hpp"

namespace tpusim::language {
namespace {

bool same_use(const DescriptorUse& a, const DescriptorUse& b) {
    const auto same_stride = [](Stride x, Stride y) {
        return x.bound == y.bound && x.step == y.step;
    };
    return a.band_step == b.band_step && a.points_outside == b.points_outside &&
           std::ranges::equal(a.strides, b.strides, same_stride);
}

/// Numbers uses that are needed at the same time. False where they are too many.
bool assign_together(const std::vector<DescriptorUse*>& uses, VectorStorage& storage) {
    std::array<const DescriptorUse*, vec::kDescriptors> taken{};
    const auto take = [&](DescriptorUse& use, const auto& suits) {
        // The last descriptors went to the uses that matter least, so those are shared first.
        for (int number = vec::kDescriptors - 1; number >= 0; --number) {
            const DescriptorUse* holder = taken.at(number);
            const bool joins = holder != nullptr && !use.points_outside && same_use(*holder, use);
            if (!joins && (holder != nullptr || !suits(number))) continue;
            use.descriptor = number;
            taken.at(number) = &use;
            return true;
        }
        return false;
    };
    const auto knows = [&](int number, const DescriptorUse& use) {
        return std::ranges::any_of(storage.descriptors.at(number), [&](const DescriptorUse& known) {
            return same_use(known, use);
        });
    };
    std::vector<DescriptorUse*> fresh;
    for (DescriptorUse* use : uses) {
        if (!take(*use, [&](int number) { return knows(number, *use); })) fresh.push_back(use);
    }
    for (DescriptorUse* use : fresh) {
        const auto unused =
            std::ranges::find_if(storage.descriptors, [](const auto& all) { return all.empty(); }) -
            storage.descriptors.begin();
        if (!take(*use, [](int) { return false; }) && !take(*use, [&](int number) {
                return unused == vec::kDescriptors || number == unused;
            })) {
            return false;
        }
        if (!knows(use->descriptor, *use)) storage.descriptors.at(use->descriptor).push_back(*use);
    }
    return true;
}

}  // namespace

void assign_descriptors(VectorStorage& storage, const TileProgram& program,
                        const Schedule& schedule) {
    for (const std::size_t id : runs_by_depth(program, schedule)) {
        RunFrame& frame = storage.frames[id];
        std::vector<DescriptorUse*> uses;
        for (auto& [value, tile] : frame.sources) {
            if (!tile.first_register) uses.push_back(&tile.inside);
        }
        for (L1Tile& tile : frame.sinks) {
            if (!tile.first_register) uses.push_back(&tile.inside);
            if (tile.outside) uses.push_back(&*tile.outside);
        }
        if (!assign_together(uses, storage)) {
            refuse(
                "{}: this needs more walks at once than the vector core's {} descriptors; use "
                "fewer stores and shapes of tile together",
                schedule.runs[id].place, vec::kDescriptors);
        }
        for (std::size_t first = 0; first < frame.fetches.size(); first += kFetchGroup) {
            uses.clear();
            for (std::size_t i = first; i < std::min(first + kFetchGroup, frame.fetches.size());
                 ++i) {
                uses.push_back(&frame.sources.at(frame.fetches[i]).outside.value());
            }
            assign_together(uses, storage);
        }
    }
}

}  // namespace tpusim::language
