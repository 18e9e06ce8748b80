#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check_context.hpp"
#include "isa/check/interlink_checks.hpp"

namespace tpusim::checks {
namespace {

/// A memory port sends a word to this many clusters at most.
constexpr Count kMostSharers = 4;
/// Streamed instructions have 8 bits for a sweep's sizes and its anchor.
constexpr Count kLargestField = 255;
/// The words of a sub-tile on its way to an accumulator, which is not rounded.
constexpr Count kPartialSumWords = 2;

void check_peers(const Fill& fill, const CheckContext& context) {
    if (context.grid != nullptr) refuse("only a round names peers; in a grid use share=N");
    if (std::ssize(fill.peers) >= kMostSharers) {
        refuse("it has {} peers, and a fill may have {}; fill the others apart", fill.peers.size(),
               kMostSharers - 1);
    }
    for (const Coord peer : fill.peers) {
        if (context.machine.layout.at(peer) != Cell::cluster) {
            refuse("peer {} is no cluster; 'tpusim config' shows the layout", to_string(peer));
        }
        if (peer == context.unit || std::count(fill.peers.begin(), fill.peers.end(), peer) > 1) {
            refuse("{} would get it twice; list each of the other clusters once", to_string(peer));
        }
    }
}

/// The position of the grid's dimension along which instances are `stride` apart.
std::size_t dimension_at_stride(Count stride, const std::vector<GridDimension>& dimensions) {
    Count apart = 1;
    for (std::size_t i = dimensions.size(); i-- > 0; apart *= dimensions[i].size) {
        if (apart == stride && dimensions[i].size > 1) return i;
    }
    refuse(
        "share_stride is {}, but along no dimension of the grid are instances that far apart; use "
        "the product of the sizes after the dimension that shares it",
        stride);
}

void check_share(const Fill& fill, const CheckContext& context) {
    if (context.grid == nullptr) refuse("only a grid has share; in a round use peers=[(x,y)]");
    if (!context.machine.core().synchronised_multicast)
        between("through a memory port, share", fill.share, 1, kMostSharers);
    const std::vector<GridDimension>& dimensions = context.grid->dimensions;
    const bool consecutive = fill.share_stride == 1;
    if (!consecutive && !context.machine.core().synchronised_multicast) {
        refuse("a memory port shares a fill among consecutive instances only; drop share_stride");
    }
    const std::size_t along =
        consecutive ? dimensions.size() - 1 : dimension_at_stride(fill.share_stride, dimensions);
    const Count size = dimensions.empty() ? 1 : dimensions[along].size;
    if (size % fill.share != 0) {
        refuse("share is {}, but the grid's {} has size {}; make them equal", fill.share,
               consecutive ? "last dimension" : "dimension " + excerpt(dimensions[along].index),
               size);
    }
    const auto varies = [&](const Affine& value) {
        return value.coefficient(kFirstGridIndex + along) != 0;
    };
    const std::vector<Affine>& trips = context.space.trips();
    const char* culprit = nullptr;
    // A port's request names the entry, for all who receive it.
    if (!context.machine.core().synchronised_multicast &&
        (varies(fill.to.base) || varies(fill.to.turn)))
        culprit = "to";
    if (std::any_of(trips.begin(), trips.end(), varies)) culprit = "a loop around it";
    if (varies(fill.from.address)) culprit = "from";
    if (culprit != nullptr) {
        refuse("it is shared along {0}, but {1} depends on {0}; drop share, or reorder the grid",
               excerpt(dimensions[along].index), culprit);
    }
}

/// The kind of unit that receives it.
Cell check_receiver(const Transfer& transfer, const CheckContext& context) {
    const Layout& layout = context.machine.layout;
    if (transfer.acknowledge && layout.at(*transfer.acknowledge) == Cell::empty) {
        refuse("nothing at {} can take the acknowledgement; name a unit or port, or leave it out",
               to_string(*transfer.acknowledge));
    }
    if (context.grid != nullptr) {
        if (transfer.unit) refuse("in a grid it goes to the instance's vector core; drop unit");
        if (!context.has_vector_core) {
            refuse("the grid has no vector instruction, so no vector core to send to; add a run");
        }
        return Cell::vector;
    }
    if (!transfer.unit) refuse("in a round a send names its receiver; add unit=(x,y)");
    const Cell kind = layout.at(*transfer.unit);
    if (kind != Cell::cluster && kind != Cell::vector) {
        refuse("there is no unit at {}; 'tpusim config' shows the layout",
               to_string(*transfer.unit));
    }
    return kind;
}

void check_transfer(const Transfer& transfer, Count subtiles, Bytes subtile,
                    const CheckContext& context) {
    const Machine& machine = context.machine;
    check_route(transfer, context);
    const Count words = (subtile * subtiles).count() / kWordBytes.count();
    if (check_receiver(transfer, context) == Cell::vector) {
        if (transfer.buffer != Buffer::l1_a) refuse("a vector core has only its L1; drop buffer");
        context.fits("offset", transfer.offset, words, vector_l1(machine));
    } else if (transfer.buffer == Buffer::accumulator) {
        context.fits(
            "offset", transfer.offset, checked_mul(subtiles, kPartialSumWords),
            {"the receiver's accumulator", machine.cluster.accumulator_subtiles * kPartialSumWords,
             "words", "cluster.accumulator_subtiles"});
        if (!context.space.empty() &&
            context.space.greatest_remainder(transfer.offset, kPartialSumWords) != 0) {
            refuse("a sub-tile of an accumulator takes two words; make offset even");
        }
    } else {
        const Bytes side = machine.entry_bytes(NumberFormat::mxfp7) * machine.cluster.l1_banks *
                           machine.cluster.l1_bank_entries;
        context.fits(
            "offset", transfer.offset, words,
            {"the receiver's L1", side.count() / kWordBytes.count(), "words", "cluster.l1_banks"});
    }
}

void check_destination(std::string_view field, const Destination& destination, Count subtiles,
                       NumberFormat format, const CheckContext& context) {
    const Bytes subtile = context.machine.subtile_bytes(format);
    if (const auto* window = std::get_if<Window>(&destination)) {
        context.in_memory(field, *window, subtiles, subtile);
    } else {
        check_transfer(std::get<Transfer>(destination), subtiles, subtile, context);
    }
}

void check_accumulator(std::string_view field, const Place& place, Count subtiles,
                       const CheckContext& context) {
    if (!context.machine.core().accumulator_offsets && context.end_of(field, place, 0) != 0) {
        refuse("in this cluster a tile starts at sub-tile 0 of the accumulator; drop {}", field);
    }
    context.fits(field, place, subtiles,
                 {"the accumulator", context.machine.cluster.accumulator_subtiles, "sub-tiles",
                  "cluster.accumulator_subtiles"});
}

void check_emit(const Gemm& gemm, const Destination& destination, const CheckContext& context) {
    if (!context.machine.core().fused_emit)
        refuse("this cluster has no emit; drain after the sweep instead");
    check_destination("emit", destination, gemm.gm * gemm.gn, NumberFormat::fp16, context);
    if (gemm.nk > 1 || context.space.empty()) return;
    const Interval accumulates = context.space.range(gemm.accumulate);
    if (accumulates.least <= 0 && accumulates.greatest >= 0) {
        refuse(
            "a step that starts a sub-tile never emits it, and with nk=1 there is no other; "
            "accumulate, raise nk, or use a plain drain");
    }
}

/// L1 may also hold a format that the array widens to one of its own.
void check_held_format(NumberFormat format, const Machine& machine) {
    const auto widens = [&](NumberFormat wide) { return widens_to(format, wide); };
    if (std::ranges::any_of(machine.cluster.formats, widens)) return;
    format_exists(format, machine.cluster.formats, "cluster.formats");
}

void check_sweep_formats(const Gemm& gemm, const Machine& machine) {
    const NumberFormat wide = gemm.array_format();
    format_exists(wide, machine.cluster.formats, "cluster.formats");
    for (const Side side : {Side::a, Side::b}) {
        const NumberFormat format = gemm.format_of(side);
        if (format == wide || widens_to(format, wide)) continue;
        refuse("the array cannot widen {} to {}; give both sides one format", name(format),
               name(wide));
    }
}

}  // namespace

void check(const Fill& fill, CheckContext& context) {
    const Machine& machine = context.machine;
    at_least("entries", fill.entries, 1);
    at_least("share", fill.share, 1);
    at_least("share_stride", fill.share_stride, 1);
    if (fill.share == 1 && fill.share_stride > 1) {
        refuse("share_stride says who shares it, and share is 1; add share=N, or drop it");
    }
    if (const CoreProperties& core = machine.core(); core.l1_format && core.result_format) {
        format_exists(fill.format, {*core.result_format, *core.l1_format},
                      "those that a memory port reads");
    } else {
        check_held_format(fill.format, machine);
    }
    context.in_l1("to", fill.side, fill.to, fill.entries, fill.format);
    if (machine.core().streamed_instructions && fill.entries >= machine.cluster.l1_bank_entries) {
        refuse("it fills {} entries, and the hardware's count stops at {}; split it in two",
               fill.entries, machine.cluster.l1_bank_entries - 1);
    }
    if (fill.from.far_port) refuse("nothing reads another mesh's memory; have that mesh send it");
    context.in_memory("from", fill.from, fill.entries, machine.entry_bytes(fill.format));
    if (!fill.peers.empty()) check_peers(fill, context);
    if (fill.share > 1) check_share(fill, context);
}

void check(const Gemm& gemm, CheckContext& context) {
    const Machine& machine = context.machine;
    at_least("gm", gemm.gm, 1);
    at_least("gn", gemm.gn, 1);
    at_least("nk", gemm.nk, 1);
    between("used_m", gemm.used_m, 0, checked_mul(gemm.gm, machine.cluster.subtile));
    between("used_n", gemm.used_n, 0, checked_mul(gemm.gn, machine.cluster.subtile));
    between("used_k", gemm.used_k, 0, checked_mul(gemm.nk, machine.cluster.entry_depth));
    between("anchor", gemm.anchor, 0, kLargestField);
    check_sweep_formats(gemm, machine);
    context.in_scope("accumulate", gemm.accumulate);
    check_accumulator("into", gemm.into, checked_mul(gemm.gm, gemm.gn), context);
    context.in_l1("a", Side::a, gemm.a, checked_mul(gemm.gm, gemm.nk), gemm.format);
    context.in_l1("b", Side::b, gemm.b, checked_mul(gemm.gn, gemm.nk), gemm.format_of(Side::b));
    if (machine.core().streamed_instructions) {
        between("the greatest of gm, gn and nk", std::max({gemm.gm, gemm.gn, gemm.nk}), 1,
                std::max(kLargestField, machine.cluster.l1_bank_entries - 1));
    }
    if (!machine.core().transposed_operands && (gemm.a_transposed || gemm.b_transposed)) {
        refuse("this cluster reads no side transposed; lay the operand out with k along its rows");
    }
    if (gemm.emit) check_emit(gemm, *gemm.emit, context);
}

void check(const Drain& drain, const CheckContext& context) {
    // Beyond this, any sum leaves the range of fp32.
    constexpr Count kLongestShift = 255;
    at_least("subtiles", drain.subtiles, 1);
    between("shift", drain.shift, -kLongestShift, kLongestShift);
    const CoreProperties& core = context.machine.core();
    format_exists(
        drain.format,
        core.result_format ? std::vector{*core.result_format} : number_formats(is_convertible),
        "those that this cluster drains");
    if (drain.shift != 0 && core.result_format) refuse("this cluster cannot shift; drop shift");
    if (drain.fused && !core.fused_emit) refuse("this cluster has no emit to wait for; drop fused");
    check_accumulator("from", drain.from, drain.subtiles, context);
    check_destination("to", drain.to, drain.subtiles, drain.format, context);
}

}  // namespace tpusim::checks
