#include "workloads/vector/epilogue.hpp"

#include <algorithm>

#include "workloads/gemm/fused_operands.hpp"

namespace tpusim {
namespace {

enum EpilogueDescriptor : std::uint8_t {
    /// In L1 where a cluster hands the sums over, and in memory where they are parts of a split.
    kSums,
    kOwnWords,
    kBiasMemory,
    kResultMemory,
    kResidualMemory,
    kMaskMemory,
    kBiasRows,
    kMaskColumns
};

/// The words of a run besides its slices: four fills, a barrier, a drain and two halts.
constexpr Count kRunWords = 8;
/// With fewer bits, a walk may not be able to step from one row of sub-tiles to the next.
constexpr Count kWideStrideBits = 32;

/// Sub-tiles row by row, `pitch` bytes from one row to the next and `step` along it.
Strides walk_of_subtiles(Extent subtiles, Count words, Count step, Count pitch) {
    const Count word = kWordBytes.count();
    if (step != words * word)
        return {{words, word}, {subtiles.columns, step}, {subtiles.rows, pitch}};
    return {{words * subtiles.columns, word}, {subtiles.rows, pitch}};
}

/// Where the sub-tiles of a piece, and its operands, lie in memory.
class PieceAddresses {
public:
    PieceAddresses(const Machine& machine, const GemmProblem& problem, const GemmOperands& operands)
        : machine_(machine), problem_(problem), operands_(operands) {}

    /// For the sub-tile `down` and `across` from the first of a tile.
    void point_operands(Nest& nest, const ResultTile& tile, const Affine& down,
                        const Affine& across) const {
        if (const std::optional<Stored>& bias = operands_.bias) {
            nest.add(DescriptorBase{kBiasMemory,
                                    {bias->block_address(tile.batch, tile.column + across)}});
        }
        if (const std::optional<Stored>& residual = operands_.residual) {
            nest.add(DescriptorBase{kResidualMemory, {in(*residual, tile, down, across)}});
        }
        if (const std::optional<Stored>& mask = operands_.mask) {
            nest.add(DescriptorBase{kMaskMemory, {mask->block_address(tile.row + down, 0)}});
        }
    }

    void point_result(Nest& nest, const ResultTile& tile, const Affine& down,
                      const Affine& across) const {
        nest.add(DescriptorBase{kResultMemory, {in(operands_.c, tile, down, across)}});
    }

private:
    [[nodiscard]] Affine in(const Stored& stored, const ResultTile& tile, const Affine& down,
                            const Affine& across) const {
        const Count side = machine_.cluster.subtile;
        const bool side_by_side = problem_.c_strip_rows > 0;
        const Count pitch = operands_.c.layout.padded().rows / side / problem_.batch;
        const Affine row = tile.row + tile.batch * (side_by_side ? 0 : pitch);
        const Affine column = tile.column + tile.batch * (side_by_side ? problem_.n / side : 0);
        const BlockSteps steps(stored);
        const Affine first = machine_.core().strided_windows
                                 ? row * steps.down + column * steps.across + stored.address
                                 : stored.block_address(row, column);
        return first + down * steps.down + across * steps.across;
    }

    const Machine& machine_;
    const GemmProblem& problem_;
    const GemmOperands& operands_;
};

}  // namespace

struct FusedEpilogue::Piece {
    Extent subtiles;
    Count parts = 1;
    /// Words of L1. The sums start at 0, and a result may overwrite them as it goes.
    Count result = 0;
    Count bias = 0;
    Count residual = 0;
    Count mask = 0;
    Count end = 0;
    /// The sub-tiles that a register takes, where it takes more than part of one.
    Extent slice;
};

/// A register's worth, from an element of a sub-tile of the piece on.
struct FusedEpilogue::Slice {
    Count row = 0;
    Count column = 0;
    Count element = 0;
};

FusedEpilogue::FusedEpilogue(const Machine& machine, NumberFormat result, Fusion fusion,
                             GemmProblem::Fused fused)
    : machine_(machine),
      drained_(!machine.core().result_format && vector_cores_hold(machine, NumberFormat::fp32)
                   ? NumberFormat::fp32
                   : result),
      result_(result),
      fusion_(std::move(fusion)),
      fused_(fused) {
    require_vector_format(machine, result);
    Code code;
    code.length(vec::kChunk);
    write_slice(code, Piece{}, {});
    slice_words_ = code.size();
}

std::string FusedEpilogue::name() const {
    return fusion_.activation + (fusion_.residual_last ? ", then the residual" : "");
}

Count FusedEpilogue::words(Count subtiles, NumberFormat format) const {
    return vec::words_of(subtiles * machine_.subtile_elements(), format);
}

/// `held_rows` of sums are in L1 at once. Where those are more than the piece's own, the code
/// cannot know which of them its result could overwrite.
FusedEpilogue::Piece FusedEpilogue::piece(Extent subtiles, Count parts, Count held_rows) const {
    Piece piece{subtiles, parts};
    const Count sums = words(held_rows * subtiles.columns, drained_) * parts;
    const Count all = words(subtiles.area(), result_);
    piece.result = machine_.core().accumulator_offsets ? 0 : sums;
    piece.bias = std::max(sums, piece.result + all);
    piece.residual = piece.bias + (fused_.bias ? words(subtiles.columns, result_) : 0);
    piece.mask = piece.residual + (fused_.residual ? all : 0);
    piece.end = piece.mask + (fused_.mask ? words(subtiles.rows, result_) : 0);
    const Count held = std::max<Count>(machine_.vector.max_length / machine_.subtile_elements(), 1);
    piece.slice = {std::max<Count>(held / subtiles.columns, 1), std::min(held, subtiles.columns)};
    return piece;
}

bool FusedEpilogue::holds(const Piece& piece) const {
    const Machine::Vector& vector = machine_.vector;
    const Count slices = ceil_div(piece.subtiles.rows, piece.slice.rows) *
                         ceil_div(piece.subtiles.columns, piece.slice.columns) *
                         ceil_div(machine_.subtile_elements(), vector.max_length);
    const Count walked = piece.parts > 1 ? words(piece.subtiles.area(), drained_) * piece.parts
                                         : words(piece.subtiles.area(), result_);
    return piece.end <= usable_l1_words(machine_) && walked <= vector.max_walk &&
           slices * (slice_words_ + 2 * (piece.parts - 1)) + kRunWords <= vector.imem_words;
}

/// A piece is whole rows of the tile, or part of one. A cluster that cannot drain part of a tile
/// hands all of it over, and the vector core takes a row at a time.
std::optional<FusedEpilogue::Piece> FusedEpilogue::piece_of_tile(Extent tile) const {
    if (!machine_.core().accumulator_offsets) {
        const Piece row = piece({1, tile.columns}, 1, tile.rows);
        return holds(row) ? std::optional(row) : std::nullopt;
    }
    Extent size{machine_.vector.stride_bits >= kWideStrideBits ? tile.rows : 1, tile.columns};
    while (!holds(piece(size, 1, size.rows))) {
        if (size == Extent{}) return std::nullopt;
        if (size.rows > 1) {
            size.rows = divisor_up_to(tile.rows, size.rows - 1);
        } else {
            size.columns = divisor_up_to(tile.columns, size.columns - 1);
        }
    }
    return piece(size, 1, size.rows);
}

bool FusedEpilogue::fits(Extent subtiles) const {
    return piece_of_tile(machine_.core().accumulator_offsets ? Extent{} : subtiles).has_value();
}

Count FusedEpilogue::most_parts() const {
    constexpr Count kMostParts = 64;
    if (machine_.core().accumulator_transfers || drained_ != NumberFormat::fp32) return 1;
    Count parts = kMostParts;
    while (parts > 1 && !holds(piece({}, parts, 1))) parts /= 2;
    return parts;
}

void FusedEpilogue::fetch(Code& code, const Piece& piece) const {
    if (fused_.bias) code.add(vec::fill(kBiasMemory, piece.bias));
    if (fused_.residual) code.add(vec::fill(kResidualMemory, piece.residual));
    if (fused_.mask) code.add(vec::fill(kMaskMemory, piece.mask));
}

void FusedEpilogue::write_slice(Code& code, const Piece& piece, const Slice& slice) const {
    using enum vec::Opcode;
    const auto word = [&](Count subtiles, NumberFormat format) {
        return vec::words_of(subtiles * machine_.subtile_elements() + slice.element, format);
    };
    const auto add_from = [&](NumberFormat format, int descriptor, Count offset) {
        code.add(vec::load(1, format, descriptor, offset));
        code.apply(add, 0, vec::v(0), vec::v(1));
    };
    const Count first = slice.row * piece.subtiles.columns + slice.column;
    const int sums = machine_.core().accumulator_offsets ? kOwnWords : kSums;
    code.add(vec::load(0, drained_, sums, word(first, drained_)));
    for (Count part = 1; part < piece.parts; ++part) {
        add_from(drained_, sums, word(part * piece.subtiles.area() + first, drained_));
    }
    if (fused_.bias) {
        add_from(result_, piece.subtiles.rows > 1 ? kBiasRows : kOwnWords,
                 piece.bias + word(slice.column, result_));
    }
    if (fusion_.residual_last) fusion_.write(code);
    if (fused_.residual) add_from(result_, kOwnWords, piece.residual + word(first, result_));
    if (!fusion_.residual_last) fusion_.write(code);
    if (fused_.mask) {
        // A product would let through what is no number.
        code.add(vec::load(1, result_, kMaskColumns, piece.mask + word(slice.row, result_)));
        code.select(0, vec::v(0), code.number(0), vec::v(1));
    }
    code.add(vec::store(0, result_, kOwnWords, piece.result + word(first, result_)));
}

void FusedEpilogue::write_work(Code& code, const Piece& piece) const {
    const Count elements = machine_.subtile_elements();
    const Count longest = machine_.vector.max_length;
    const Extent all = piece.subtiles;
    for (Slice slice; slice.row < all.rows; slice.row += piece.slice.rows) {
        for (slice.column = 0; slice.column < all.columns; slice.column += piece.slice.columns) {
            const Extent taken{std::min(piece.slice.rows, all.rows - slice.row),
                               std::min(piece.slice.columns, all.columns - slice.column)};
            for (slice.element = 0; slice.element < elements; slice.element += longest) {
                code.length(std::min(taken.area() * elements - slice.element, longest));
                write_slice(code, piece, slice);
            }
        }
    }
    code.add(vec::drain(kResultMemory, piece.result));
    code.add(vec::halt());
}

void FusedEpilogue::describe_walks(Nest& nest, const GemmOperands& operands,
                                   const Piece& piece) const {
    const Count subtile = words(1, result_);
    const auto [rows, columns] = piece.subtiles;
    const auto in_memory = [&](int descriptor, const Stored& stored, Extent subtiles) {
        const BlockSteps steps(stored);
        describe(nest, descriptor, walk_of_subtiles(subtiles, subtile, steps.across, steps.down));
    };
    describe_l1(nest, kOwnWords, {{vec::words_of(machine_.vector.max_length, drained_), 1}});
    in_memory(kResultMemory, operands.c, piece.subtiles);
    if (operands.residual) in_memory(kResidualMemory, *operands.residual, piece.subtiles);
    if (operands.bias) {
        in_memory(kBiasMemory, *operands.bias, {1, columns});
        if (rows > 1) describe_l1(nest, kBiasRows, {{subtile * columns, 1}, {rows, 0}});
    }
    if (operands.mask) {
        in_memory(kMaskMemory, *operands.mask, {rows, 1});
        describe_l1(nest, kMaskColumns, {{subtile, 1}, {columns, 0}, {rows, subtile}});
    }
}

// The code is two runs. The first fetches the operands, which it can do while the array sweeps.
void FusedEpilogue::setup(Nest& nest, const GemmProblem& /*problem*/, const GemmOperands& operands,
                          Extent subtiles) const {
    const Piece each = piece_of_tile(subtiles).value();
    Code code;
    fetch(code, each);
    code.add(vec::halt());
    write_work(code, each);
    nest.add(code.instruction());
    if (!machine_.core().accumulator_offsets) {
        describe(nest, kSums, {{vec::words_of(machine_.vector.max_length, drained_), 1}});
    }
    describe_walks(nest, operands, each);
}

void FusedEpilogue::finish(Nest& nest, const GemmProblem& problem, const GemmOperands& operands,
                           const ResultTile& tile) const {
    const Extent size = piece_of_tile(tile.subtiles).value().subtiles;
    const Count fetches = (fused_.bias ? 1 : 0) + (fused_.residual ? 1 : 0) + (fused_.mask ? 1 : 0);
    const bool in_pieces = machine_.core().accumulator_offsets;
    const bool fetches_each =
        fused_.residual || fused_.mask || (fused_.bias && size.columns < tile.subtiles.columns);
    const PieceAddresses addresses(machine_, problem, operands);
    const auto fetch_for = [&](const Affine& down, const Affine& across) {
        addresses.point_operands(nest, tile, down, across);
        nest.add(VectorRun{});
    };
    const auto hand_over = [&](Extent subtiles, const Affine& first) {
        Drain drain{subtiles.area(), tile.from, drained_, Transfer{}};
        drain.from.base = drain.from.base + first;
        drain.shift = tile.shift;
        nest.add(std::move(drain));
    };
    if (fetches > 0 && !fetches_each) fetch_for(0, 0);
    if (!in_pieces) hand_over(tile.subtiles, 0);
    nest.loop("row", tile.subtiles.rows / size.rows, [&](const Affine& row) {
        nest.loop("column", tile.subtiles.columns / size.columns, [&](const Affine& column) {
            const Affine down = row * size.rows;
            const Affine across = column * size.columns;
            const Count taken = words(size.area(), drained_);
            const Affine sums = in_pieces ? 0 : row * taken;
            if (fetches_each) fetch_for(down, across);
            if (in_pieces) {
                hand_over(size, down * tile.subtiles.columns + across);
            } else {
                nest.add(DescriptorBase{kSums, {sums}});
            }
            addresses.point_result(nest, tile, down, across);
            nest.add(VectorRun{.pc = fetches + 1, .takes = {sums}, .taken_words = taken});
        });
    });
}

Grid FusedEpilogue::sum_parts(const GemmProblem& problem, const GemmOperands& operands,
                              Count parts) const {
    const Stored& partials = operands.partials.value();
    const Count side = machine_.cluster.subtile;
    const Extent all{ceil_div(problem.m, side), ceil_div(problem.n, side)};
    Count columns = divisor_up_to(
        all.columns, ceil_div(problem.batch * all.area(), machine_.vector_core_count()));
    while (columns > 1 && !holds(piece({1, columns}, parts, 1))) {
        columns = divisor_up_to(all.columns, columns - 1);
    }
    const Piece each = piece({1, columns}, parts, 1);
    Code code;
    code.add(vec::fill(kSums, 0));
    fetch(code, each);
    code.add(vec::barrier());
    write_work(code, each);

    Nest nest;
    ResultTile tile;
    tile.batch = nest.dimension("batch", problem.batch);
    tile.row = nest.dimension("row", all.rows);
    tile.column = nest.dimension("piece", all.columns / columns) * columns;
    nest.setup([&] {
        nest.add(code.instruction());
        describe(nest, kSums,
                 {{words(columns, drained_), kWordBytes.count()},
                  {parts, partials.size().count() / parts}});
        describe_walks(nest, operands, each);
    });
    const Count pitch = partials.layout.tiles.rows / parts / problem.batch;
    nest.add(DescriptorBase{kSums,
                            {partials.block_address(tile.batch * pitch + tile.row, tile.column)}});
    const PieceAddresses addresses(machine_, problem, operands);
    addresses.point_operands(nest, tile, 0, 0);
    addresses.point_result(nest, tile, 0, 0);
    nest.add(VectorRun{});
    return nest.finish();
}

FusedGemm::FusedGemm(Compilation& compilation, GemmJob job, const Fusion& fusion)
    : compilation_(compilation), job_(std::move(job)) {
    job_.bias = fusion.bias;
    job_.residual = fusion.residual;
    if (fusion.changes_sums() || job_.problem.c_strip_rows > 0) {
        epilogue_.emplace(compilation.machine(), compilation.result_format(), fusion,
                          GemmProblem::Fused{job_.bias.has_value(), job_.residual.has_value(),
                                             job_.zero_lead.has_value()});
    }
}

GemmJob FusedGemm::job() const {
    GemmJob job = job_;
    if (epilogue_) job.epilogue = &*epilogue_;
    return job;
}

}  // namespace tpusim
