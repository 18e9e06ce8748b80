#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/attention/attention.hpp"
#include "workloads/build/stored_values.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/vector/column_view.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

/// Which columns turn together, and by what angle.
class Rotation {
public:
    explicit Rotation(const Call& call)
        : size_(call.dim("head_size")),
          width_(call.dim("width")),
          start_(call.dim("rotary_start")),
          pairs_(call.dim("rotated") / 2),
          interleaved_(call.settings.at("pairs") == "interleaved"),
          tokens_(call.dim("tokens")),
          position_(call.dim("position")),
          theta_(call.reals.at("theta")) {
        if (!(theta_ > 0)) refuse("rotary's theta is {}; it must be above 0", theta_);
    }

    struct Pair {
        Count number;
        Count partner;
    };
    /// Nothing for a column that stays as it is. The first of a pair loses its partner's sine.
    [[nodiscard]] std::optional<Pair> pair_of(Count column) const {
        const Count at = column % size_ - start_;
        if (column >= width_ || at < 0 || at >= 2 * pairs_) return {};
        if (interleaved_) return Pair{at / 2, column + (at % 2 == 0 ? 1 : -1)};
        return Pair{at % pairs_, column + (at < pairs_ ? pairs_ : -pairs_)};
    }
    [[nodiscard]] double angle(Count row, Count pair) const {
        return real(position_ + row % tokens_) * std::pow(theta_, -real(pair) / real(pairs_));
    }

private:
    Count size_;
    Count width_;
    Count start_;
    Count pairs_;
    bool interleaved_;
    Count tokens_;
    Count position_;
    double theta_;
};

/// Each chunk of the result is a sum of chunks of the input, each shuffled and multiplied by a
/// chunk of a table. The pattern repeats after a period of whole heads and whole strips.
class RotaryWriter {
public:
    RotaryWriter(const Call& call, const Machine& machine, NumberFormat format)
        : machine_(machine),
          rotation_(call),
          format_(format),
          strip_(strip_columns(machine)),
          period_(std::lcm(call.dim("head_size"), strip_)),
          tiles_(1, 1, machine) {
        const Count width = call.dim("width");
        if (width % period_ != 0) period_ = round_up(width, strip_);
        const Count chunks = period_ / vec::kChunk;
        if (chunks > machine.vector.l1_words) refuse_size();
        for (Count chunk = 0; chunk < chunks; ++chunk) terms_.push_back(terms_of(chunk));
        const Count room = std::min(machine.vector.l1_words / (2 * chunks + std::ssize(table_)),
                                    machine.vector.max_walk / std::max(chunks, std::ssize(table_)));
        if (room == 0) refuse_size();
        periods_ = ceil_div(width, period_);
        const Count rows = call.dim("rows");
        const Count band = std::min(rows, band_rows(machine));
        const Count share = checked_mul(rows, periods_) / machine.vector_core_count();
        const Count most =
            std::min({room, machine.vector.max_length / vec::kChunk, std::max(share, band)});
        taken_ = divisor_up_to(periods_, most / band);
        tiles_ = RowTiles(rows, most / taken_, machine);
    }

    [[nodiscard]] const RowTiles& tiles() const { return tiles_; }

    Stored write_table(Compilation& compilation) const {
        const Extent matrix{tiles_.covered(), std::ssize(table_) * vec::kChunk};
        Stored stored = compilation.scratch(compilation.call().name + ".angles",
                                            word_rows(matrix, format_), format_);
        if (!compilation.options().data_seed) return stored;
        Values values(matrix.area());
        for (Count row = 0; row < matrix.rows; ++row) {
            for (const auto& [factors, chunk] : table_) {
                for (Count lane = 0; lane < vec::kChunk; ++lane) {
                    values[row * matrix.columns + chunk * vec::kChunk + lane] =
                        value_of(factors[lane], row);
                }
            }
        }
        compilation.add_host_step(HostWrite{stored.address, packed_values(values, stored)});
        return stored;
    }

    Grid stage(const ColumnView& x, const ColumnView& table, const ColumnView& y) {
        const Count strips = period_ / strip_;
        const Count row_chunks = strip_ / vec::kChunk;
        const Count period_words = strips * tiles_.in_band() * row_chunks;
        const Count entries = std::ssize(table_);
        Nest nest;
        tiles_.add_dimensions(nest);
        const Affine strip = nest.dimension("heads", periods_ / taken_) * (taken_ * strips);
        const auto walk = [&](const ColumnView& view) {
            return Strides{{row_chunks, kWordBytes.count()},
                           tiles_.along_rows(view),
                           {taken_ * strips, view.strip_stride},
                           tiles_.along_bands(view)};
        };
        const Code written = code();
        if (written.size() > machine_.vector.imem_words || !can_walk(walk(x), machine_))
            refuse_size();
        nest.setup([&] {
            nest.add(written.instruction());
            describe(nest, kInput, walk(x));
            describe(nest, kResult, walk(y));
            describe(nest, kTable, {{tiles_.rows() * entries, kWordBytes.count()}});
            describe_l1(nest, kColumn,
                        {{tiles_.in_band(), row_chunks}, {taken_ * tiles_.bands(), period_words}});
            describe_l1(nest, kFactors,
                        {{tiles_.in_band(), entries},
                         {taken_, 0},
                         {tiles_.bands(), tiles_.in_band() * entries}});
        });
        nest.add(DescriptorBase{kInput, {tiles_.address(x) + strip * x.strip_stride}});
        nest.add(DescriptorBase{kTable, {tiles_.address(table)}});
        nest.add(DescriptorBase{kResult, {tiles_.address(y) + strip * y.strip_stride}});
        nest.add(VectorRun{});
        return nest.finish();
    }

private:
    enum RotaryDescriptor : std::uint8_t { kInput, kTable, kResult, kColumn, kFactors };
    enum class Factor : std::uint8_t { zero, one, cosine, sine, minus_sine };
    /// For each lane, with the number of its pair.
    using Factors = std::array<std::pair<Factor, Count>, vec::kChunk>;
    struct Term {
        Count chunk;
        Count shuffle;
        Count table_chunk;
        bool subtracts;
    };

    [[noreturn]] void refuse_size() const {
        refuse(
            "the vector cores cannot hold heads that repeat after {} columns; raise "
            "vector.l1_words and vector.imem_words",
            period_);
    }

    [[nodiscard]] double value_of(std::pair<Factor, Count> factor, Count row) const {
        const double angle = rotation_.angle(row, factor.second);
        switch (factor.first) {
            case Factor::zero: break;
            case Factor::one: return 1;
            case Factor::cosine: return std::cos(angle);
            case Factor::sine: return std::sin(angle);
            case Factor::minus_sine: return -std::sin(angle);
        }
        return 0;
    }

    /// The chunk's own term comes first. There are none where it stays as it is.
    std::vector<Term> terms_of(Count chunk) {
        Factors own{};
        std::map<std::pair<Count, Count>, Factors> partners;
        for (Count lane = 0; lane < vec::kChunk; ++lane) {
            const Count column = chunk * vec::kChunk + lane;
            const std::optional<Rotation::Pair> pair = rotation_.pair_of(column);
            own[lane] = {pair ? Factor::cosine : Factor::one, pair ? pair->number : 0};
            if (!pair) continue;
            const Count shuffle = (pair->partner + vec::kChunk - lane) % vec::kChunk;
            partners[{pair->partner / vec::kChunk, shuffle}][lane] = {
                pair->partner > column ? Factor::minus_sine : Factor::sine, pair->number};
        }
        if (partners.empty()) return {};
        const auto entry = [&](const Factors& factors) {
            return table_.emplace(factors, std::ssize(table_)).first->second;
        };
        std::vector<Term> terms = {{chunk, 0, entry(own), false}};
        for (auto& [source, factors] : partners) {
            // So that both halves of a head share their sines.
            const bool subtracts = std::ranges::none_of(
                factors, [](const auto& factor) { return factor.first == Factor::sine; });
            for (auto& factor : factors) {
                if (subtracts && factor.first == Factor::minus_sine) factor.first = Factor::sine;
            }
            terms.push_back({source.first, source.second, entry(factors), subtracts});
        }
        return terms;
    }

    [[nodiscard]] Code code() const {
        using vec::v;
        const Count row_chunks = strip_ / vec::kChunk;
        const Count result_word = tiles_.rows() * taken_ * std::ssize(terms_);
        const auto word_of = [&](Count chunk) {
            return chunk / row_chunks * tiles_.in_band() * row_chunks + chunk % row_chunks;
        };
        Code code;
        code.add(vec::fill(kInput, 0));
        code.add(vec::fill(kTable, 2 * result_word));
        code.add(vec::barrier());
        code.length(tiles_.rows() * taken_ * vec::kChunk);
        for (Count chunk = 0; chunk < std::ssize(terms_); ++chunk) {
            code.add(vec::load(0, format_, kColumn, word_of(chunk)));
            for (const Term& term : terms_[chunk]) {
                code.add(vec::load(2, format_, kFactors, 2 * result_word + term.table_chunk));
                if (&term == &terms_[chunk].front()) {
                    code.apply(vec::Opcode::mul, 0, v(0), v(2));
                    continue;
                }
                code.add(vec::load(1, format_, kColumn, word_of(term.chunk)));
                if (term.shuffle != 0) {
                    for (const auto word : vec::set_scalar(0, vec::count_immediate(term.shuffle)))
                        code.add(word);
                    code.add(vec::shuffle(1, 1, 0));
                }
                code.add(vec::arithmetic(term.subtracts ? vec::Opcode::fnma : vec::Opcode::fma, 0,
                                         v(1), v(2), v(0)));
            }
            code.add(vec::store(0, format_, kColumn, result_word + word_of(chunk)));
        }
        code.add(vec::drain(kResult, result_word));
        code.add(vec::halt());
        return code;
    }

    const Machine& machine_;
    Rotation rotation_;
    NumberFormat format_;
    Count strip_;
    /// Its columns, how many a row has, and how many an instance takes.
    Count period_;
    Count periods_ = 1;
    Count taken_ = 1;
    RowTiles tiles_;
    /// By chunk of a period.
    std::vector<std::vector<Term>> terms_;
    /// The number of each chunk of a row of the table.
    std::map<Factors, Count> table_;
};

void derive_rotary(Dims& dims) {
    const Count room = dims["head_size"] - dims["rotary_start"];
    const Count rotated = dims["rotary_size"] > 0 ? dims["rotary_size"] : room;
    if (rotated < 2 || rotated > room || rotated % 2 != 0) {
        refuse(
            "{} elements from element {} on are no whole pairs in a head of {}; give an even "
            "rotary_size that fits",
            rotated, dims["rotary_start"], dims["head_size"]);
    }
    dims["rotated"] = rotated;
    dims["rows"] = checked_mul(dims["batch"], dims["tokens"]);
    dims["width"] = checked_mul(dims["heads"], dims["head_size"]);
}

void lower_rotary(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const TensorId id = call.inputs.at("x");
    const NumberFormat format = row_format(compilation, id);
    const Extent matrix{call.dim("rows"), call.dim("width")};
    const TensorLayout layout = banded_layout(1, matrix, machine);
    const Stored x = read_in_like_blocks(compilation, id, matrix, layout, format);
    RotaryWriter writer(call, machine, format);
    const Stored y =
        compilation.write(call.output, layout, format, writer.tiles().overrun(layout, format));
    const Stored table = writer.write_table(compilation);
    compilation.add_stage(writer.stage(ColumnView(x), ColumnView(table), ColumnView(y))).launches =
        call.dim("launches");
}

Reference rotary_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Rotation rotation(call);
    const Values& x = *inputs.at("x");
    const Count width = call.dim("width");
    // The table is rounded as any tensor is.
    Reference reference{x, std::hypot(rounding_error(machine), lane_error(machine))};
    for (Count i = 0; i < std::ssize(x); ++i) {
        const std::optional<Rotation::Pair> pair = rotation.pair_of(i % width);
        if (!pair) continue;
        const double angle = rotation.angle(i / width, pair->number);
        const Count partner = i - i % width + pair->partner;
        reference.values[i] =
            x[i] * std::cos(angle) + x[partner] * std::sin(partner > i ? -angle : angle);
    }
    return reference;
}

}  // namespace

Kernel rotary_kernel() {
    return {.name = "rotary",
            .summary = "turns pairs of each head's elements by angles that follow the position",
            .dims = {{"batch", 1},
                     {"tokens", 1},
                     {"heads"},
                     {"head_size"},
                     {"rotary_size", 0, 0},
                     {"rotary_start", 0, 0},
                     {"position", 0, 0},
                     {"launches", 1, 0}},
            .settings = {{"pairs", {"halves", "interleaved"}}},
            .inputs = {{"x", {"rows", "width"}}},
            .output = {"y", {"rows", "width"}},
            .derive = derive_rotary,
            .lower = lower_rotary,
            .reference = rotary_reference,
            .reals = {{"theta", 10000}},
            .shape = keeping_leading_axes};
}

}  // namespace tpusim
