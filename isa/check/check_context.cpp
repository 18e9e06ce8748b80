#include "isa/check/check_context.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/interlink_checks.hpp"

namespace tpusim::checks {
namespace {

void known_indices(std::string_view field, const Affine& value, const IndexSpace& space) {
    if (value.coefficients().size() <= space.depth()) return;
    refuse("{} uses index ${}, but the last in scope is ${}; put it inside that loop", field,
           value.coefficients().size() - 1, space.depth() - 1);
}

/// The first and the last byte of a window, from its address.
Interval window_offsets(const Window& window, Count blocks, Bytes block) {
    const Count run = window.run == 0 ? blocks : window.run;
    const Count runs = ceil_div(blocks, run);
    const Count last_start = checked_mul(runs - 1, window.stride);
    Count end = checked_add(last_start, (block * (blocks - (runs - 1) * run)).count());
    if (runs > 1) {
        const Count highest_whole_run = std::max<Count>(0, last_start - window.stride);
        end = std::max(end, checked_add(highest_whole_run, (block * run).count()));
    }
    return {std::min<Count>(0, last_start), end - 1};
}

}  // namespace

Store vector_l1(const Machine& machine) {
    return {"the vector core's L1", machine.vector.l1_words, "words", "vector.l1_words"};
}

void at_least(std::string_view field, Count value, Count least) {
    if (value < least) refuse("{} is {}; make it {} or more", field, value, least);
}

void between(std::string_view field, Count value, Count least, Count most) {
    if (value < least || value > most) refuse("{} is {}; use {} to {}", field, value, least, most);
}

void addresses_exist(std::string_view field, Interval addresses, const Machine& machine) {
    if (addresses.least < 0) {
        refuse("{} reaches address {}, below 0; move the data up", field, addresses.least);
    }
    const bool on_chip = addresses.least >= kOnChipBase;
    if (on_chip && !machine.has_addressed_store()) {
        refuse(
            "{} is at {:#x}, in a staging store or scratchpad, which {} lacks; use gmem, below "
            "{:#x}",
            field, addresses.least, machine.name, machine.gmem.size.count());
    }
    const Bytes size = on_chip ? machine.addressed_store_size() : machine.gmem.size;
    const Count end = (on_chip ? kOnChipBase : 0) + size.count();
    if (addresses.greatest >= end) {
        refuse(
            "{0} reaches address {1:#x}, but {2} ends at {3:#x} ({4}); move the data down, or "
            "raise {2}.size",
            field, addresses.greatest, on_chip ? name(machine.store_kind) : "gmem", end,
            binary_size(size));
    }
}

void format_exists(NumberFormat format, const std::vector<NumberFormat>& formats,
                   std::string_view key) {
    if (std::find(formats.begin(), formats.end(), format) != formats.end()) return;
    std::vector<std::string> names;
    names.reserve(formats.size());
    for (const NumberFormat known : formats) names.emplace_back(name(known));
    refuse("the format {} is not among {}; use {}", name(format), key, join(names, " or "));
}

void CheckContext::in_scope(std::string_view field, const Affine& value) const {
    known_indices(field, value, space);
    if (value.coefficient(kWaveIndex) != 0) {
        refuse("{} uses wave, which may only turn a ring, as in 64*(wave%2); use a grid index",
               field);
    }
}

void CheckContext::in_scope(std::string_view field, const Place& place) const {
    in_scope(field, place.base);
    known_indices(field, place.turn, space);
    // The cost model keeps a record for each buffer.
    constexpr Count kDeepestRing = 65536;
    between("a ring's depth", place.depth, 1, kDeepestRing);
}

Count CheckContext::end_of(std::string_view field, const Place& place, Count count) const {
    in_scope(field, place);
    if (space.empty()) return 0;
    const Interval starts = space.range(place);
    if (starts.least < 0) refuse("{} comes to {}; keep it at 0 or more", field, starts.least);
    return checked_add(starts.greatest, count);
}

void CheckContext::fits(std::string_view field, const Place& place, Count count,
                        const Store& store) const {
    const Count end = end_of(field, place, count);
    if (end <= store.capacity) return;
    refuse("{} overflows: it needs {} {} and has {}; use a smaller tile, or raise {}", store.name,
           end, store.elements, store.capacity, store.key);
}

void CheckContext::in_memory(std::string_view field, const Window& window, Count blocks,
                             Bytes block) const {
    in_scope(field, window.address);
    at_least("run", window.run, 0);
    if (!machine.core().strided_windows && (window.run != 0 || window.stride != 0)) {
        refuse("this cluster moves contiguous blocks only; use one instruction for each run");
    }
    if (window.run == 0 && window.stride != 0) refuse("stride does nothing alone; give run too");
    if (space.empty()) return;
    const Count word = kWordBytes.count();
    const Count excess = window.stride % word != 0
                             ? window.stride % word
                             : space.greatest_remainder({window.address}, word);
    if (excess != 0) {
        refuse("{} can be {} bytes off a word; keep addresses and strides to multiples of {}",
               field, excess, word);
    }
    const Interval starts = space.range(window.address);
    const Interval offsets = window_offsets(window, blocks, block);
    const Interval addresses{checked_add(starts.least, offsets.least),
                             checked_add(starts.greatest, offsets.greatest)};
    if (window.far_port) return far_addresses_exist(field, window, addresses, *this);
    own_addresses_exist(field, addresses, *this);
}

void CheckContext::in_l1(std::string_view field, Side side, const Place& place, Count entries,
                         NumberFormat format) {
    const Machine::Cluster& cluster = machine.cluster;
    const Count end = end_of(field, place, entries);
    if (space.empty()) return;
    if (!machine.core().banked_l1) {
        Bytes& extent = l1_extents.at(static_cast<std::size_t>(side));
        extent = std::max(extent, machine.entry_bytes(format) * end);
        const Bytes total = l1_extents[0] + l1_extents[1];
        if (total <= cluster.l1_size) return;
        refuse(
            "L1 overflows: side a takes {} B and side b {} B, {} B in all, and cluster.l1_size "
            "is {} B; use a smaller tile or fewer buffers",
            grouped(l1_extents[0].count()), grouped(l1_extents[1].count()), grouped(total.count()),
            grouped(cluster.l1_size.count()));
    }
    const Count bank = cluster.l1_bank_entries;
    if (end > cluster.l1_banks * bank) {
        refuse(
            "L1 overflows: {} needs {} entries, and a side has {}; use a smaller tile, or raise "
            "cluster.l1_banks",
            field, end, cluster.l1_banks * bank);
    }
    if (const Count offset = space.greatest_remainder(place, bank); offset + entries > bank) {
        refuse(
            "L1 overflows: {} takes {} entries from entry {} of a bank, and a bank has {}; use "
            "a smaller tile, or start it lower in the bank",
            field, entries, offset, bank);
    }
}

}  // namespace tpusim::checks
