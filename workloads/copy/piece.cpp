#include "workloads/copy/piece.hpp"

#include <algorithm>
#include <numeric>

namespace tpusim {
namespace {

/// L1 starts with room for a predicate's lanes, in any format.
constexpr Count kMaskWords = 4;
/// The code has instructions for each register's worth of a piece.
constexpr Count kMostRegisters = 32;
/// Functions use the first predicate.
constexpr int kLanePredicate = 3;
constexpr int kSpareRegister = 15;

void extend(Strides& walk, Stride loop) {
    if (loop.bound == 1) return;
    if (!walk.empty() && walk.back().step * walk.back().bound == loop.step) {
        walk.back().bound *= loop.bound;
    } else {
        walk.push_back(loop);
    }
}

Strides walk_of(const Strides& loops) {
    Strides walk;
    for (const Stride loop : loops) extend(walk, loop);
    return walk;
}

bool same_walks(const Strides& a, const Strides& b) {
    return std::ranges::equal(
        a, b, [](Stride x, Stride y) { return x.bound == y.bound && x.step == y.step; });
}

Count least_factor(Count count, Count most) {
    for (Count factor = 2; factor <= std::min(count, most); ++factor) {
        if (count % factor == 0) return factor;
    }
    return 1;
}

Count run_words(const Strides& memory) {
    return !memory.empty() && memory.front().step == kWordBytes.count() ? memory.front().bound : 1;
}

/// Two of the four steps that transpose 16 chunks, on the rows in v0 to v3.
/// In each step, two rows swap the lanes that differ from them in one bit.
void swap_lanes(Code& code, int first_bit) {
    for (int step = 0; step < 2; ++step) {
        const int bit = first_bit + step;
        for (const int low : {0, 2 - step}) {
            const int high = low + 1 + step;
            const int spare = low == 0 ? 4 : 6;
            code.rotate(spare, high, vec::kChunk - (Count{1} << bit));
            code.rotate(spare + 1, low, Count{1} << bit);
            code.move_where(low, vec::v(spare), vec::Guard::if_set, bit);
            code.move_where(high, vec::v(spare + 1), vec::Guard::if_clear, bit);
        }
    }
}

}  // namespace

CopyPiece::CopyPiece(TileBox tiles, std::vector<BoxLoop>& loops, Count most_tiles, Count buffers,
                     const Machine& machine)
    : tiles_(std::move(tiles)), buffers_(buffers), machine_(machine) {
    arrange();
    std::vector<std::size_t> growing(held_.size());
    std::iota(growing.begin(), growing.end(), 0);
    while (!growing.empty()) {
        const auto shortest = std::ranges::min_element(
            growing, {}, [&](std::size_t i) { return run_words(held_[i].memory); });
        if (!grow_along(*shortest, loops, most_tiles)) growing.erase(shortest);
    }
    std::erase_if(loops, [](const BoxLoop& loop) { return loop.size == 1; });
}

bool CopyPiece::grow_along(std::size_t operand, std::vector<BoxLoop>& loops, Count most_tiles) {
    std::ranges::stable_sort(loops, {},
                             [&](const BoxLoop& loop) { return std::abs(loop.steps[operand]); });
    for (BoxLoop& loop : loops) {
        const Count factor =
            least_factor(loop.size, std::min(most_tiles / tiles(), machine_.vector.l1_words));
        if (factor == 1 || loop.steps[operand] == 0) continue;
        const std::vector<BoxLoop> before = loops_;
        loops_.push_back(loop.every(1, factor));
        arrange();
        if (fits()) {
            loop = loop.every(factor, loop.size / factor);
            return true;
        }
        loops_ = before;
        arrange();
    }
    return false;
}

CopyPiece::Held CopyPiece::held_operand(std::size_t operand) const {
    std::vector<BoxLoop> loops = loops_;
    if (tiles_.chunks) loops.push_back((*tiles_.chunks)[operand]);
    std::vector<std::size_t> order(loops.size());
    std::iota(order.begin(), order.end(), 0);
    // What cannot change its order in L1 is read in the target's.
    const bool reorders =
        tiles_.work || passes_through_registers(tiles_.formats[operand], machine_);
    if (reorders) {
        std::ranges::stable_sort(order, {},
                                 [&](std::size_t i) { return std::abs(loops[i].steps[operand]); });
    }
    Held held{.words = tiles_.words(operand), .steps = std::vector<Count>(loops.size())};
    extend(held.memory, {held.words, kWordBytes.count()});
    for (const std::size_t i : order) {
        if (reorders && loops[i].steps[operand] == 0) continue;
        extend(held.memory, {loops[i].size, loops[i].steps[operand]});
        held.steps[i] = held.words;
        held.words *= loops[i].size;
    }
    if (tiles_.chunks) held.chunk_step = held.steps.back();
    extend(held.in_l1, {tiles_.words(operand), 1});
    for (std::size_t i = 0; i < register_loops_; ++i)
        extend(held.in_l1, {loops[i].size, held.steps[i]});
    return held;
}

void CopyPiece::arrange() {
    CopyBox box{{}, loops_};
    box.simplify();
    loops_ = box.loops;
    register_tiles_ = 1;
    for (register_loops_ = 0; register_loops_ < loops_.size();) {
        const BoxLoop loop = loops_[register_loops_];
        const Count taken =
            divisor_up_to(loop.size, machine_.vector.max_length / tiles_.width / register_tiles_);
        if (taken == 1) break;
        register_tiles_ *= loops_[register_loops_++].size = taken;
        if (taken == loop.size) continue;
        loops_.insert(loops_.begin() + static_cast<std::ptrdiff_t>(register_loops_),
                      loop.every(taken, loop.size / taken));
        break;
    }
    held_.clear();
    l1_walks_.clear();
    for (std::size_t i = 0; i < tiles_.formats.size(); ++i) held_.push_back(held_operand(i));
    untouched_ = !tiles_.work && !tiles_.chunks && tiles_.lanes == tiles_.width &&
                 tiles_.formats[kTarget] == tiles_.formats[1] &&
                 held_[kTarget].steps == held_[1].steps;
    words_ = kMaskWords;
    for (std::size_t i = 0; i < held_.size(); ++i) {
        held_[i].first_word = words_;
        if (!untouched_) held_[i].descriptor = l1_descriptor(held_[i].in_l1);
        if (!untouched_ || i != kTarget) words_ += held_[i].words * (i == kTarget ? 1 : buffers_);
    }
    const Count chunk = tiles_.words(1);
    if (tiles_.chunks) {
        dense_descriptor_ = l1_descriptor(walk_of({{chunk * register_tiles_, 1}}));
        words_ += vec::kChunk * chunk * register_tiles_;
    }
    if (tiles_.chunks || has_spread() || (!tiles_.work && tiles_.lanes < tiles_.width)) {
        mask_descriptor_ = l1_descriptor(walk_of({{chunk, 1}, {register_tiles_, 0}}));
    }
}

int CopyPiece::l1_descriptor(const Strides& walk) {
    auto found = std::ranges::find_if(
        l1_walks_, [&](const Strides& known) { return same_walks(known, walk); });
    if (found == l1_walks_.end()) found = l1_walks_.insert(found, walk);
    return static_cast<int>(std::ssize(held_) + (found - l1_walks_.begin()));
}

bool CopyPiece::fits() const {
    Count room = machine_.vector.l1_words;
    if (!untouched_ && std::ranges::any_of(tiles_.formats, is_scaled)) {
        room = std::min(room, Count{1} << vec::kScaledOffsetBits);
    }
    // The code for a register of elementwise work is up to about this long.
    const Count code_words = tiles_.work ? 128 : 8;
    const Count registers =
        tiles_.chunks ? 1
                      : std::clamp<Count>(machine_.vector.imem_words / 2 / buffers_ / code_words, 1,
                                          kMostRegisters);
    const auto walks = [&](const Strides& walk) { return can_walk(walk, machine_); };
    return words_ <= room && (untouched_ || tiles() <= register_tiles_ * registers) &&
           held_.size() + l1_walks_.size() <= vec::kDescriptors &&
           std::ranges::all_of(l1_walks_, walks) &&
           std::ranges::all_of(held_, walks, &Held::memory);
}

void CopyPiece::describe_walks(Nest& nest) const {
    int descriptor = 0;
    for (const Held& held : held_) describe(nest, descriptor++, held.memory);
    for (const Strides& walk : l1_walks_) describe_l1(nest, descriptor++, walk);
}

Count CopyPiece::word_of(std::size_t operand, Count buffer) const {
    return held_[operand].first_word + (operand == kTarget ? 0 : buffer * held_[operand].words);
}

bool CopyPiece::has_spread() const { return std::ranges::count(tiles_.spread, true) > 0; }

/// Arithmetic at a short length leaves the other lanes alone. The lanes so set are stored, and
/// loaded once for every tile.
void CopyPiece::set_predicate(Code& code, int predicate,
                              const std::function<bool(Count)>& holds) const {
    for (Count lanes = tiles_.width; lanes > 0; --lanes) {
        if (lanes < tiles_.width && holds(lanes - 1) == holds(lanes)) continue;
        code.length(lanes);
        code.apply(vec::Opcode::mov, 0, code.number(holds(lanes - 1) ? 1 : 0));
    }
    code.length(tiles_.width);
    code.add(vec::store(0, tiles_.formats[1], mask_descriptor_));
    code.length(register_tiles_ * tiles_.width);
    code.add(vec::load(0, tiles_.formats[1], mask_descriptor_));
    code.add(vec::compare(vec::Opcode::cmpgt, predicate, vec::v(0), code.number(0)));
}

void CopyPiece::prepare(Code& code) const {
    if (tiles_.chunks) {
        for (int bit = 0; bit < vec::kPredicates; ++bit) {
            set_predicate(code, bit, [bit](Count lane) { return (lane >> bit & 1) != 0; });
        }
    } else if (has_spread()) {
        set_predicate(code, kLanePredicate, [](Count lane) { return lane == 0; });
    } else if (!tiles_.work && tiles_.lanes < tiles_.width) {
        set_predicate(code, kLanePredicate, [&](Count lane) { return lane < tiles_.lanes; });
    }
}

void CopyPiece::fill(Code& code, Count buffer) const {
    for (std::size_t i = 1; i < held_.size(); ++i)
        code.add(vec::fill(static_cast<int>(i), word_of(i, buffer)));
}

void CopyPiece::work(Code& code, Count buffer) const {
    if (untouched_) return code.add(vec::drain(kTarget, word_of(1, buffer)));
    code.length(register_tiles_ * tiles_.width);
    if (tiles_.chunks) {
        transpose(code, buffer);
    } else {
        for (Count number = 0; number < tiles() / register_tiles_; ++number)
            work_on_register(code, buffer, number);
    }
    code.add(vec::drain(kTarget, word_of(kTarget, buffer)));
}

void CopyPiece::work_on_register(Code& code, Count buffer, Count number) const {
    const auto access = [&](auto instruction, int vector, std::size_t operand) {
        Count word = word_of(operand, buffer);
        Count rest = number;
        for (std::size_t i = register_loops_; i < loops_.size(); rest /= loops_[i++].size) {
            word += rest % loops_[i].size * held_[operand].steps[i];
        }
        code.add(instruction(vector, tiles_.formats[operand], held_[operand].descriptor, word));
    };
    const auto clear_other_lanes = [&](int vector) {
        code.move_where(vector, code.number(0), vec::Guard::if_clear, kLanePredicate);
    };
    const Slice slice{code,
                      [&](int to, std::size_t source) {
                          access(vec::load, to, source + 1);
                          if (!tiles_.spread[source + 1]) return;
                          clear_other_lanes(to);
                          code.spread_over_chunks(vec::Opcode::add, to, kSpareRegister);
                      },
                      [&](int from, std::size_t) { access(vec::store, from, kTarget); }};
    if (tiles_.work) return tiles_.work(slice);
    // Registers in turn, so that one load need not wait for the store before it.
    const auto vector = static_cast<int>(number % vec::kRegisters);
    slice.load(vector, 0);
    if (tiles_.lanes < tiles_.width) clear_other_lanes(vector);
    slice.store(vector, 0);
}

/// A register holds one row of every tile. Sixteen of them leave none spare, so the rows go four at
/// a time, twice.
void CopyPiece::transpose(Code& code, Count buffer) const {
    constexpr int kAtOnce = 4;
    const NumberFormat format = tiles_.formats[1];
    const Count row_words = tiles_.words(1) * register_tiles_;
    const Count halfway = words_ - vec::kChunk * row_words;
    const Count rows_in = (*tiles_.chunks)[1].size;
    const Count rows_out = (*tiles_.chunks)[kTarget].size;
    for (Count first = 0; first < rows_in; first += kAtOnce) {
        for (int i = 0; i < kAtOnce; ++i) {
            if (first + i >= rows_in) {
                code.apply(vec::Opcode::mov, i, code.number(0));
                continue;
            }
            code.add(vec::load(i, format, held_[1].descriptor,
                               word_of(1, buffer) + (first + i) * held_[1].chunk_step));
        }
        swap_lanes(code, 0);
        for (int i = 0; i < std::min<Count>(kAtOnce, rows_out); ++i) {
            code.add(vec::store(i, format, dense_descriptor_, halfway + (first + i) * row_words));
        }
    }
    for (Count first = 0; first < std::min<Count>(kAtOnce, rows_out); ++first) {
        const auto row = [&](Count i) { return first + i * kAtOnce; };
        for (int i = 0; i < kAtOnce; ++i) {
            if (row(i) - first >= rows_in) {
                code.apply(vec::Opcode::mov, i, code.number(0));
                continue;
            }
            code.add(vec::load(i, format, dense_descriptor_, halfway + row(i) * row_words));
        }
        swap_lanes(code, 2);
        const Held& target = held_[kTarget];
        for (int i = 0; i < kAtOnce && row(i) < rows_out; ++i) {
            code.add(vec::store(i, tiles_.formats[kTarget], target.descriptor,
                                target.first_word + row(i) * target.chunk_step));
        }
    }
}

}  // namespace tpusim
