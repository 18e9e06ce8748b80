#include "workloads/language/vector_writer.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::language {
namespace {

Stride stride_at(const DescriptorUse& use, std::size_t dimension) {
    return dimension < use.strides.size() ? use.strides[dimension] : Stride{};
}

}  // namespace

TensorSlice Site::at(TensorSlice slice) const {
    for (Affine& start : slice.starts) start = at(start);
    return slice;
}

Interval Site::range(const Affine& value) const {
    return value.is_constant() ? Interval{value.constant(), value.constant()} : space.range(value);
}

Place Site::buffer(const Buffers& buffers, ScopeId scope, const Affine& offset, Count unit) const {
    return ring((offset + buffers.first) * unit, turns[scope], buffers.depth, buffers.pitch * unit);
}

void Site::loop(const std::string& name, const Affine& trips, const Nest::Block& block) {
    if (range(trips).greatest < 1) return;
    nest.loop(name, trips, [&](const Affine& index) {
        if (index.is_constant()) return block(index);
        space.enter(trips);
        if (!space.empty()) block(index);
        space.leave();
    });
}

Drain drain_of(const Plan& plan, const Site& site, ValueId sum, Count subtiles,
               const Affine& offset) {
    Drain drain{subtiles,
                site.buffer(plan.cluster.sums.at(sum), plan.program.values[sum].scope, offset)};
    const TileSweep& sweep = *std::ranges::find(plan.schedule.sweeps, sum, &TileSweep::sum);
    for (const std::size_t ring : {sweep.a, sweep.b}) {
        if (!plan.schedule.rings[ring].operand.fed)
            drain.shift += plan.views.of_ring(ring).stored.shift;
    }
    return drain;
}

const RunCode* VectorWriter::code_of(std::size_t id) {
    const TileRun& run = plan_.schedule.runs[id];
    StartRanges starts;
    std::vector<Count> key = {static_cast<Count>(id)};
    for (const ValueId number : run.values) {
        const TileValue& value = plan_.program.values[number];
        if (!value.indices) continue;
        const Interval range = starts[number] = site_.range(site_.at(value.indices->start));
        key.insert(key.end(), {range.least, range.greatest});
    }
    if (const auto known = cache_.find(key); known != cache_.end()) return &known->second;
    std::optional<RunCode> code =
        write_run(plan_.program, plan_.schedule, run, plan_.vector.frames[id], starts);
    return code ? &(cache_[key] = std::move(*code)) : nullptr;
}

Count VectorWriter::address_of(const std::vector<std::uint32_t>& words, std::string_view place) {
    const auto [found, fresh] = addresses_.try_emplace(words, std::ssize(words_));
    if (fresh) words_.insert(words_.end(), words.begin(), words.end());
    if (std::ssize(words_) > plan_.machine.vector.imem_words) {
        refuse(
            "{}: with this, the vector code takes {} words, and {}'s vector.imem_words is {}; it "
            "is written out for each chunk of a row, so use tiles of fewer columns, or a loop over "
            "them",
            place, grouped(std::ssize(words_)), plan_.machine.name,
            grouped(plan_.machine.vector.imem_words));
    }
    return found->second;
}

/// The setup leaves each descriptor as its first use has it, so only what differs is set here.
void VectorWriter::set(const DescriptorUse& use, const Affine& band, const Place& outside) {
    const std::vector<DescriptorUse>& all = plan_.vector.descriptors.at(use.descriptor);
    for (int dimension = 0; dimension < vec::kDimensions; ++dimension) {
        const Stride own = stride_at(use, dimension);
        const auto differs = [&](const DescriptorUse& other) {
            const Stride theirs = stride_at(other, dimension);
            return theirs.bound != own.bound || theirs.step != own.step;
        };
        if (std::ranges::any_of(all, differs)) {
            site_.nest.add(DescriptorDimension{use.descriptor, dimension, own.step, own.bound});
        }
    }
    const auto moves = [](const DescriptorUse& other) {
        return other.points_outside || other.band_step != 0;
    };
    if (std::ranges::any_of(all, moves)) {
        site_.nest.add(DescriptorBase{use.descriptor,
                                      use.points_outside ? outside : Place{band * use.band_step}});
    }
}

/// Fetches are runs of their own, which need not wait for the array.
void VectorWriter::fetch(std::size_t id, const RunCode& code, const Affine& band, bool each_band) {
    const RunFrame& frame = plan_.vector.frames[id];
    for (std::size_t first = 0; first < frame.fetches.size(); first += kFetchGroup) {
        std::vector<std::uint32_t> words;
        for (std::size_t i = first; i < std::min(first + kFetchGroup, frame.fetches.size()); ++i) {
            const ValueId number = frame.fetches[i];
            const TileValue& value = plan_.program.values[number];
            const L1Tile& tile = frame.sources.at(number);
            if (!code.read.contains(number) || each_band != (frame.bands == 1 || !tile.one_line))
                continue;
            Affine address;
            if (value.op == Op::index) {
                const IndexTable& table = plan_.index_tables.at(number);
                const Affine entry =
                    floor_quotient(site_.at(value.indices->start) - table.least, table.step)
                        .value();
                address = entry * (kWordBytes * kHomeWords).count() + table.address;
            } else {
                address = plan_.views.of_load(number).address(site_.at(value.slice)) +
                          band * tile.band_bytes;
            }
            set(tile.outside.value(), band, {address});
            words.push_back(vec::fill(tile.outside->descriptor, tile.word));
        }
        if (words.empty()) continue;
        words.push_back(vec::halt());
        site_.nest.add(VectorRun{address_of(words, plan_.schedule.runs[id].place)});
    }
}

void VectorWriter::hand_over(std::size_t id, ValueId sum, const Affine& band, bool whole) {
    const RunFrame& frame = plan_.vector.frames[id];
    const L1Tile& tile = frame.sources.at(sum);
    const Extent blocks = plan_.cluster.sums.at(sum).blocks;
    const Count subtiles = whole ? blocks.area() : tile.block_rows(frame.lines) * blocks.columns;
    Drain drain = drain_of(plan_, site_, sum, subtiles, band * (tile.one_line ? 0 : subtiles));
    drain.format = tile.format;
    drain.to = Transfer{.offset = {tile.word}};
    site_.nest.add(std::move(drain));
}

void VectorWriter::run_band(std::size_t id, Count pc, const Affine& band) {
    const TileRun& run = plan_.schedule.runs[id];
    const RunFrame& frame = plan_.vector.frames[id];
    VectorRun envelope{pc};
    // Another run's sums may be on their way to any word of the frame.
    if (plan_.machine.core().interlocks && !plan_.schedule.sweeps.empty() && frame.words > 0) {
        envelope.takes = {frame.first};
        envelope.taken_words = frame.words;
    }
    std::set<int> ready;
    const auto set_inside = [&](const L1Tile& tile) {
        if (!tile.first_register && ready.insert(tile.inside.descriptor).second)
            set(tile.inside, band);
    };
    for (const auto& source : frame.sources) set_inside(source.second);
    for (std::size_t i = 0; i < run.sinks.size(); ++i) {
        const Sink& sink = run.sinks[i];
        const L1Tile& tile = frame.sinks[i];
        set_inside(tile);
        if (sink.kind == Sink::Kind::store) {
            const TensorSlice slice = site_.at(plan_.program.stores[sink.target].slice);
            set(tile.outside.value(), band,
                {plan_.views.output().address(slice) + band * tile.band_bytes});
        }
        if (sink.kind != Sink::Kind::feed) continue;
        const OperandRing& ring = plan_.schedule.rings[sink.target];
        const Buffers& buffers = plan_.cluster.rings[sink.target];
        const Count entry_words =
            plan_.machine.entry_bytes(tile.format).count() / kWordBytes.count();
        // The base of a drain to the cluster has 16 bits.
        constexpr Count kReachableWords = 1 << 16;
        envelope.fed_side = ring.side;
        envelope.fed_entries = buffers.blocks.area() / frame.bands;
        if ((buffers.first + buffers.depth * buffers.pitch - envelope.fed_entries) * entry_words >=
            kReachableWords) {
            refuse(
                "{}: the vector core reaches only the first {} of a side of L1; use smaller "
                "computed operands",
                ring.place, binary_size(kWordBytes * kReachableWords));
        }
        envelope.feeds = site_.buffer(buffers, ring.scope, band * envelope.fed_entries);
        set(tile.outside.value(), band,
            site_.buffer(buffers, ring.scope, band * envelope.fed_entries, entry_words));
    }
    site_.nest.add(std::move(envelope));
}

bool VectorWriter::add_run(std::size_t id) {
    const RunCode* code = code_of(id);
    if (code == nullptr) return false;
    const TileRun& run = plan_.schedule.runs[id];
    const Count pc = address_of(code->words, run.place);
    fetch(id, *code, 0, false);
    site_.loop("band", plan_.vector.frames[id].bands, [&](const Affine& band) {
        fetch(id, *code, band, true);
        for (const ValueId value : run.values) {
            if (plan_.program.values[value].op != Op::sum ||
                !plan_.machine.core().accumulator_offsets)
                continue;
            hand_over(id, value, band, false);
        }
        run_band(id, pc, band);
    });
    return true;
}

void VectorWriter::add_setup() {
    if (words_.empty()) return;
    const VectorStorage& storage = plan_.vector;
    const Count table_words = storage.ramp_lines ? (1 + *storage.ramp_lines) * kHomeWords : 0;
    const Count most = plan_.machine.vector.max_walk;
    std::vector<Count> fills;
    for (Count word = 0; word < table_words; word += most) {
        fills.push_back(address_of({vec::fill(0, word), vec::halt()}, plan_.program.text->place));
    }
    Nest& nest = site_.nest;
    nest.setup([&] {
        nest.add(VectorCode{0, words_});
        for (Count word = 0; word < table_words; word += most) {
            describe(nest, 0, {{std::min(most, table_words - word), kWordBytes.count()}});
            nest.add(DescriptorBase{0, {plan_.ramps_address + (kWordBytes * word).count()}});
            nest.add(VectorRun{fills[word / most]});
        }
        for (int number = 0; number < vec::kDescriptors; ++number) {
            const std::vector<DescriptorUse>& uses = storage.descriptors.at(number);
            if (!uses.empty()) describe_l1(nest, number, uses.front().strides);
        }
    });
}

}  // namespace tpusim::language
