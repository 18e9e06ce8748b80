#include "hw/core/vector/datapath.hpp"

#include <algorithm>
#include <cstring>

namespace tpusim::vec {
namespace {

constexpr std::size_t kWordSize = kWordBytes.count();

/// The engine has already faulted on a word that names no format.
NumberFormat checked_format(Word word) { return word.format().value_or(NumberFormat::fp16); }

}  // namespace

Datapath::Datapath(const Machine::Vector& config)
    : lanes_(config.lane_format),
      register_chunks_(config.max_length / kChunk),
      l1_words_(config.l1_words),
      packed_(words_of(config.max_length, NumberFormat::fp32) * kWordSize) {}

// The stores are made at their first use, so that an idle core costs no memory.
std::span<Chunk> Datapath::chunks(int vector, Count length) {
    if (file_.empty()) file_.resize((kRegisters + kPredicates + 1) * register_chunks_);
    return std::span(file_).subspan(vector * register_chunks_, ceil_div(length, kChunk));
}

std::uint8_t* Datapath::l1_word(Count address) {
    if (l1_.empty()) l1_.resize(l1_words_ * kWordSize);
    if (address < 0 || address >= l1_words_)
        address = (address % l1_words_ + l1_words_) % l1_words_;
    return &l1_[address * kWordSize];
}

void Datapath::write_l1(Count first, std::span<const std::uint8_t> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += kWordSize) {
        std::memcpy(l1_word(first++), &bytes[at], kWordSize);
    }
}

void Datapath::read_l1(Count first, std::span<std::uint8_t> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += kWordSize) {
        std::memcpy(&bytes[at], l1_word(first++), kWordSize);
    }
}

void Datapath::arithmetic(std::span<const Word> chain, const Scalars& scalars, Count length) {
    const std::span<Chunk> result = scratch(length);
    for (const Word word : chain) {
        std::array<Chunk, 3> repeated;
        std::array<LaneInput, 3> slots;
        for (int slot = 0; slot < 3; ++slot) {
            const auto [source, number] = word.operand(slot);
            if (source == Source::vector) {
                slots[slot] = {chunks(number, length).data()};
            } else if (source == Source::chain) {
                slots[slot] = {result.data()};
            } else {
                repeated[slot].fill(source == Source::scalar ? scalars.s[number]
                                                             : scalars.k[number % 4]);
                slots[slot] = {&repeated[slot], true};
            }
        }
        compute(lanes_, word.opcode(), slots, result);
    }
    commit(chain.back(), length);
}

void Datapath::commit(Word word, Count length) {
    const std::span<const Chunk> result = scratch(length);
    const std::span<Chunk> mask = predicate(word.predicate(), length);
    const bool compares = is_compare(word.opcode());
    const std::span<Chunk> target = compares ? mask : chunks(word.destination(), length);
    const Guard guard = compares ? Guard::always : word.guard();

    const Count whole = guard == Guard::always ? length / kChunk : 0;
    std::copy_n(result.begin(), whole, target.begin());
    for (Count i = whole * kChunk; i < length; ++i) {
        const Count chunk = i / kChunk;
        const Count lane = i % kChunk;
        if (guard == Guard::always || (mask[chunk][lane] != 0) == (guard == Guard::if_set)) {
            target[chunk][lane] = result[chunk][lane];
        }
    }
}

float Datapath::reduce(Word word, Count length) {
    const Reduction kind = word.reduction();
    if (kind >= Reduction::any) {
        const std::span<const Chunk> mask = predicate(word.predicate(), length);
        Count set = 0;
        for (Count i = 0; i < length; ++i) set += mask[i / kChunk][i % kChunk] != 0 ? 1 : 0;
        return (kind == Reduction::any ? set > 0 : set == length) ? 1 : 0;
    }
    const std::span<Chunk> x = chunks(word.a(), length);
    const std::span<Chunk> y = chunks(word.b(), length);
    if (kind != Reduction::expsum) return reduce_chunks(lanes_, kind, x, y);
    const LaneInput input{x.data()};
    compute(lanes_, Opcode::exp2, {input, input, input}, y);
    return reduce_chunks(lanes_, kind, y, y);
}

void Datapath::move(Word word, const Descriptor& descriptor, Scalars& scalars, Count length) {
    const std::span<Chunk> target = chunks(word.destination(), length);
    switch (word.opcode()) {
        case Opcode::ld:
            gather(word, descriptor, words_of(length, checked_format(word)));
            return widen(lanes_, checked_format(word), packed_.data(), target);
        case Opcode::st: return store(word, descriptor, length);
        case Opcode::cvt:
            narrow(lanes_, checked_format(word), chunks(word.a(), length), packed_.data());
            return widen(lanes_, checked_format(word), packed_.data(), target);
        case Opcode::shuf: return shuffle(word, count_in(scalars.s[word.b()]) % kChunk, length);
        default:
            if (word.operand(0).source == Source::scalar) {
                for (Chunk& chunk : target) chunk.fill(scalars.s[word.a()]);
            } else {
                scalars.s[word.destination()] = chunks(word.a(), length)[0][0];
            }
    }
}

void Datapath::gather(Word word, const Descriptor& descriptor, Count words) {
    Walk walk(descriptor);
    for (Count i = 0; i < words; ++i, walk.step()) {
        std::memcpy(&packed_[i * kWordSize], l1_word(walk.address() + word.offset()), kWordSize);
    }
}

void Datapath::store(Word word, const Descriptor& descriptor, Count length) {
    const NumberFormat format = checked_format(word);
    narrow(lanes_, format, chunks(word.destination(), length), packed_.data());
    // An odd number of fp8 chunks ends in the middle of a word.
    const std::size_t size =
        (block_bytes(format) * (round_up(length, kChunk) / traits(format).block)).count();
    Walk walk(descriptor);
    for (std::size_t at = 0; at < size; at += kWordSize, walk.step()) {
        std::copy_n(&packed_[at], std::min(kWordSize, size - at),
                    l1_word(walk.address() + word.offset()));
    }
}

void Datapath::shuffle(Word word, Count rotation, Count length) {
    const std::span<const Chunk> from = chunks(word.a(), length);
    const std::span<Chunk> to = chunks(word.destination(), length);
    for (std::size_t i = 0; i < from.size(); ++i) {
        const std::array<Chunk, 2> twice = {from[i], from[i]};
        std::memcpy(&to[i], reinterpret_cast<const char*>(&twice) + rotation * sizeof(float),
                    sizeof(Chunk));
    }
}

}  // namespace tpusim::vec
