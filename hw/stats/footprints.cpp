#include "hw/stats/footprints.hpp"

#include <algorithm>
#include <bit>

#include "isa/figures/tensor_tags.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim {

void Footprints::WordSet::add(Count address, Bytes size) {
    constexpr std::uint64_t kBits = 64;
    constexpr std::uint64_t kPageSlots = std::tuple_size_v<Page>;
    constexpr std::uint64_t kWord = kWordBytes.count();
    const std::uint64_t end = (address + size.count() + kWord - 1) / kWord;
    for (std::uint64_t word = address / kWord; word < end;) {
        const std::uint64_t slot = word / kBits;
        const std::uint64_t page = slot / kPageSlots;
        if (page >= pages_.size()) pages_.resize(page + 1);
        if (!pages_[page]) pages_[page] = std::make_unique<Page>();
        const std::uint64_t count = std::min(end - word, kBits - word % kBits);
        std::uint64_t& held = (*pages_[page])[slot % kPageSlots];
        const std::uint64_t fresh = ~std::uint64_t{0} >> (kBits - count) << word % kBits & ~held;
        if (fresh != 0) {
            held |= fresh;
            words_ += fresh == ~std::uint64_t{0} ? static_cast<int>(kBits) : std::popcount(fresh);
        }
        word += count;
    }
}

Bytes Footprints::WordSet::size() const { return kWordBytes * words_; }

void Footprints::RangeSet::insert(Bytes begin, Bytes end) {
    const auto first =
        std::ranges::lower_bound(ranges_, begin, std::less<>(), &std::pair<Bytes, Bytes>::second);
    if (first != ranges_.end() && first->first <= begin && end <= first->second) return;
    auto last = first;
    for (; last != ranges_.end() && last->first <= end; ++last) {
        begin = std::min(begin, last->first);
        end = std::max(end, last->second);
    }
    ranges_.insert(ranges_.erase(first, last), {begin, end});
    latest_ = {begin, end};
}

Bytes Footprints::RangeSet::size() const {
    Bytes sum;
    for (const auto& [begin, end] : ranges_) sum += end - begin;
    return sum;
}

void Footprints::touch_memory(Count mesh, Count address, Bytes size) {
    Memories& memories = meshes_[mesh];
    if (address >= kOnChipBase) return memories.on_chip.add(address - kOnChipBase, size);
    memories.gmem.add(address, size);
}

std::vector<LevelFigures> Footprints::take(const Machine& machine) {
    std::vector<LevelFigures> levels;
    const auto hold = [&](Storage storage, Bytes touched, Bytes held) {
        if (touched == 0_B) return;
        auto level = std::ranges::find(levels, name(storage), &LevelFigures::name);
        if (level == levels.end()) level = levels.insert(level, {std::string(name(storage))});
        level->footprint += touched;
        level->peak = std::max(level->peak, held);
    };
    for (const Memories& mesh : meshes_) hold(Storage::gmem, mesh.gmem.size(), mesh.gmem.size());
    if (const std::optional<Storage> shared = shared_level(machine)) {
        for (const Memories& mesh : meshes_) {
            const Bytes touched = (machine.has_cache() ? mesh.gmem : mesh.on_chip).size();
            hold(*shared, touched, std::min(touched, machine.shared_store_size()));
        }
    }
    for (const Storage storage : {Storage::l1, Storage::accumulator, Storage::vector_l1}) {
        for (const auto& [a, b, accumulator, vector_l1] : units_) {
            const Bytes size = storage == Storage::l1            ? a.size() + b.size()
                               : storage == Storage::accumulator ? accumulator.size()
                                                                 : vector_l1.size();
            hold(storage, size, size);
        }
    }
    *this = {};
    return levels;
}

}  // namespace tpusim
