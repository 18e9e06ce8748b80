#include "workloads/vector/row_copies.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

using CopyStep = RowCopies::Step;
constexpr Count kChunkBytes = kWordBytes.count();
/// A chunk of fp8.
constexpr Count kHalfWordBytes = kChunkBytes / 2;

Count chunks_in(const std::vector<CopyStep>& steps) {
    Count chunks = 1;
    for (const CopyStep& step : steps) chunks = checked_mul(chunks, step.size);
    return chunks;
}

/// The fewest loops, in the order of the destination.
std::vector<CopyStep> joined_steps(std::vector<CopyStep> steps) {
    std::erase_if(steps, [](const CopyStep& step) { return step.size == 1; });
    std::ranges::stable_sort(steps, {}, &CopyStep::to);
    std::vector<CopyStep> joined;
    for (const CopyStep& step : steps) {
        if (!joined.empty() && step.from == joined.back().size * joined.back().from &&
            step.to == joined.back().size * joined.back().to) {
            joined.back().size *= step.size;
        } else {
            joined.push_back(step);
        }
    }
    return joined;
}

/// What one fill and one drain move, and the loops around them.
struct CopyPiece {
    Affine from;
    Affine to;
    std::vector<CopyStep> walk;
    std::vector<CopyStep> around;
    /// Each word's first half keeps what the destination holds.
    bool keeps_half = false;
};

class RowCopyWriter {
public:
    RowCopyWriter(const Machine& machine, NumberFormat from, NumberFormat to, Nest& nest)
        : machine_(machine),
          from_(from),
          to_(to),
          narrows_(from != to),
          // Narrowing holds the chunks, the old ones in both formats, and nothing more.
          room_(std::min(machine.vector.l1_words / (narrows_ ? 3 : 1), machine.vector.max_walk) /
                2 * 2),
          nest_(nest) {
        if (room_ == 0) refuse("vector.l1_words is too small to copy rows; raise it");
    }

    void add(CopyPiece piece) {
        piece.walk = joined_steps(piece.walk);
        if (!narrows_) return cut(piece);
        if (piece.walk.empty() || piece.walk.front().to != kHalfWordBytes) {
            piece.walk.insert(piece.walk.begin(), {1, 0, kHalfWordBytes});
        }
        CopyStep& inner = piece.walk.front();
        if (piece.to.constant() % kChunkBytes != 0) {
            CopyPiece first = piece;
            first.to = first.to - kHalfWordBytes;
            first.walk.front() = {2, 0, kHalfWordBytes};
            first.keeps_half = true;
            cut(first);
            piece.from = piece.from + inner.from;
            piece.to = piece.to + kHalfWordBytes;
            if (--inner.size == 0) return;
        }
        if (inner.size == 1) inner.from = 0;
        inner.size = round_up(inner.size, Count{2});
        cut(piece);
    }

    void finish() {
        std::vector<CopyPiece> batch;
        Count held = 0;
        for (const CopyPiece& piece : pieces_) {
            const Count chunks = chunks_in(piece.walk);
            if (!piece.around.empty() || piece.keeps_half) {
                repeat(piece, piece.around.size());
                continue;
            }
            if (std::ssize(batch) == (narrows_ ? kStrided : vec::kDescriptors) ||
                held + chunks > room_) {
                write(std::exchange(batch, {}));
                held = 0;
            }
            batch.push_back(piece);
            held += chunks;
        }
        if (!batch.empty()) write(batch);
        if (code_.size() > machine_.vector.imem_words) {
            refuse("copying its rows takes {} words of code; raise vector.imem_words",
                   code_.size());
        }
        nest_.setup([&] {
            nest_.add(code_.instruction());
            if (!narrows_) return;
            const Count slice = machine_.vector.max_length / vec::kChunk;
            describe_l1(nest_, kStrided, {{slice, 2}});
            describe_l1(nest_, kInOrder, {{slice, 1}});
        });
    }

private:
    enum NarrowingDescriptor : std::uint8_t { kStrided = vec::kDescriptors - 2, kInOrder };

    /// Into pieces that one walk covers and L1 holds.
    void cut(CopyPiece piece) {
        const Count reach = Count{1} << (machine_.vector.stride_bits - 1);
        const std::vector<CopyStep> steps = std::exchange(piece.walk, {});
        for (auto step = steps.begin(); step != steps.end(); ++step) {
            const bool walks =
                std::ssize(piece.walk) < vec::kDimensions && std::max(step->from, step->to) < reach;
            const Count taken = walks ? std::min(step->size, room_ / chunks_in(piece.walk)) : 1;
            if (taken > 1) piece.walk.push_back({taken, step->from, step->to});
            if (taken == step->size) continue;
            piece.around.assign(step + 1, steps.end());
            const Count done = step->size / taken * taken;
            if (done < step->size) {
                CopyPiece rest = piece;
                rest.walk.back().size = step->size - done;
                rest.from = rest.from + done * step->from;
                rest.to = rest.to + done * step->to;
                pieces_.push_back(std::move(rest));
            }
            piece.around.insert(piece.around.begin(),
                                {done / taken, taken * step->from, taken * step->to});
            break;
        }
        pieces_.push_back(std::move(piece));
    }

    void repeat(const CopyPiece& piece, std::size_t loops) {
        if (loops == 0) return write({piece});
        const CopyStep& step = piece.around[loops - 1];
        nest_.loop(fmt::format("piece{}", loops), step.size, [&](const Affine& index) {
            CopyPiece inner = piece;
            inner.from = inner.from + index * step.from;
            inner.to = inner.to + index * step.to;
            repeat(inner, loops - 1);
        });
    }

    void point(int descriptor, const CopyPiece& piece, bool destination) {
        Strides strides;
        for (const CopyStep& step : piece.walk) {
            strides.push_back({step.size, destination ? step.to : step.from});
        }
        if (destination && narrows_) strides.front() = {strides.front().bound / 2, kChunkBytes};
        describe(nest_, descriptor, strides);
        nest_.add(DescriptorBase{descriptor, {destination ? piece.to : piece.from}});
    }

    /// Moves `chunks` from one place in L1 to another, through a register.
    void convert(Code& code, Count chunks, int descriptor, std::pair<Count, NumberFormat> from,
                 std::pair<Count, NumberFormat> to) const {
        const Count slice = machine_.vector.max_length / (2 * vec::kChunk) * 2;
        for (Count first = 0; first < chunks; first += slice) {
            const Count passed = first * (descriptor == kStrided ? 2 : 1) * vec::kChunk;
            code.length(std::min(slice, chunks - first) * vec::kChunk);
            code.add(vec::load(0, from.second, descriptor,
                               from.first + vec::words_of(passed, from.second)));
            code.add(
                vec::store(0, to.second, descriptor, to.first + vec::words_of(passed, to.second)));
        }
    }

    /// Like runs share their code.
    void run(Code code) {
        code.add(vec::halt());
        const auto [known, fresh] = entries_.emplace(code.instruction().words, code_.size());
        for (std::size_t i = 0; fresh && i < known->first.size(); ++i) code_.add(known->first[i]);
        nest_.add(VectorRun{.pc = known->second});
    }

    /// One run brings all the pieces, so that they share a wait, and one sends them on.
    void write(const std::vector<CopyPiece>& batch) {
        Code filling;
        Code draining;
        Count chunks = 0;
        for (int i = 0; i < std::ssize(batch); ++i) {
            point(i, batch[i], false);
            filling.add(vec::fill(i, chunks));
            chunks += chunks_in(batch[i].walk);
        }
        if (batch.front().keeps_half) {
            point(1, batch.front(), true);
            filling.add(vec::fill(1, room_));
            convert(draining, chunks, kInOrder, {room_, to_}, {2 * room_, from_});
            convert(draining, chunks / 2, kStrided, {2 * room_, from_}, {0, from_});
        }
        run(filling);
        if (narrows_) convert(draining, chunks, kInOrder, {0, from_}, {room_, to_});
        chunks = 0;
        for (int i = 0; i < std::ssize(batch); ++i) {
            point(i, batch[i], true);
            draining.add(vec::drain(i, narrows_ ? room_ + chunks / 2 : chunks));
            chunks += chunks_in(batch[i].walk);
        }
        run(draining);
    }

    const Machine& machine_;
    NumberFormat from_;
    NumberFormat to_;
    bool narrows_;
    /// The most chunks of a run.
    Count room_;
    Nest& nest_;
    std::vector<CopyPiece> pieces_;
    Code code_;
    std::map<std::vector<std::uint32_t>, Count> entries_;
};

}  // namespace

RowCopies::RowCopies(const Machine& machine, Count columns, NumberFormat from, NumberFormat to)
    : machine_(machine), strips_(ceil_div(columns, strip_columns(machine))), from_(from), to_(to) {}

void RowCopies::add(const Rows& from, const Rows& to, Count rows, Count runs) {
    const Rows& banded = from.view.band > 1 ? from : to;
    const Count band = banded.view.band;
    for (Count done = 0; done < rows;) {
        const Count in_band = std::min(rows - done, band - (banded.first + done) % band);
        const Count bands = in_band == band ? (rows - done) / band : 1;
        copies_.push_back({from.view.address_of(from.first + done),
                           to.view.address_of(to.first + done),
                           {{strip_columns(machine_) / vec::kChunk, kChunkBytes,
                             (element_bytes(to_) * vec::kChunk).count()},
                            {in_band, from.view.row_stride, to.view.row_stride},
                            {bands, from.view.distance(band), to.view.distance(band)},
                            {runs, from.view.distance(from.step), to.view.distance(to.step)}},
                           {1, from.view.strip_stride, to.view.strip_stride}});
        done += in_band * bands;
    }
}

Grid RowCopies::stage() const {
    const Count cores = machine_.vector_core_count();
    // The strips of an instance, for the fewest strips on a core and then the fewest waves.
    Count taken = 1;
    for (Count other = 2; other <= strips_; ++other) {
        const Count waves = ceil_div(strips_ / other, cores);
        if (strips_ % other == 0 && waves * other <= ceil_div(strips_, cores)) taken = other;
    }
    // Idle cores share each copy's longer outer loop. Where that is uneven, their parts overlap.
    const auto shared = [](auto& copy) -> auto& {
        return copy.steps[copy.steps[2].size > copy.steps[3].size ? 2 : 3];
    };
    const Copy& largest = *std::ranges::max_element(
        copies_, {}, [](const Copy& copy) { return chunks_in(copy.steps); });
    const Count length = shared(largest).size;
    const Count idle = std::max<Count>(cores / (strips_ / taken), 1);
    const Count parts = std::max(divisor_up_to(length, idle),
                                 std::min(idle, static_cast<Count>(std::sqrt(real(length)))));
    Nest nest;
    const Affine part = nest.dimension("part", parts);
    const Affine strip = nest.dimension("strip", strips_ / taken) * taken;
    RowCopyWriter writer(machine_, from_, to_, nest);
    for (Copy copy : copies_) {
        Step& step = shared(copy);
        const Count apart = step.size / parts;
        step.size -= apart * (parts - 1);
        CopyPiece piece{strip * copy.strip.from + part * (apart * step.from) + copy.from,
                        strip * copy.strip.to + part * (apart * step.to) + copy.to, copy.steps};
        piece.walk.push_back({taken, copy.strip.from, copy.strip.to});
        writer.add(std::move(piece));
    }
    writer.finish();
    return nest.finish();
}

}  // namespace tpusim
