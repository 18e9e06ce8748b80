#include "workloads/probes/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tpusim::probes {
namespace {

constexpr Count kChunkElements = 16;
/// The code words that a run needs besides those of its passes.
constexpr Count kFrameWords = 8;

NumberFormat sweep_format(const Machine& machine) { return machine.cluster.formats.front(); }

/// The entries that one of a side's `depth` buffers may take.
Count buffer_entries(const Machine& machine, Count depth) {
    if (machine.core().banked_l1) {
        return machine.cluster.l1_bank_entries / (machine.cluster.l1_banks > 1 ? 1 : 2) - 1;
    }
    return machine.cluster.l1_size.count() /
           (machine.entry_bytes(sweep_format(machine)) * (2 * depth)).count();
}

/// Buffer `turn` of a ring. With no interlocks there are two, so that no fill lands under a running
/// sweep.
std::string buffer(const Machine& machine, Count entries, Count depth, const std::string& turn) {
    if (!machine.core().interlocks)
        return fmt::format("{}*(({})%2)", buffer_entries(machine, 2) + 1, turn);
    return fmt::format("{}*(({})%{})", entries, turn, depth);
}

void shrink(SweepSize& sweep, Count entries, Count subtiles) {
    while (sweep.nk > 1 && std::max(sweep.gm, sweep.gn) * sweep.nk > entries) sweep.nk /= 2;
    while (sweep.gm * sweep.gn > 1 &&
           (std::max(sweep.gm, sweep.gn) > entries || sweep.gm * sweep.gn > subtiles)) {
        (sweep.gm > sweep.gn ? sweep.gm : sweep.gn) /= 2;
    }
}

std::string sweep_text(const SweepSize& sweep, const Machine& machine) {
    return fmt::format("gemm gm={} gn={} nk={} format={}", sweep.gm, sweep.gn, sweep.nk,
                       name(sweep_format(machine)));
}

Count register_words(const ProbeBuilder& builder) {
    return (element_bytes(builder.element_format()) * builder.machine().vector.max_length).count() /
           kWordBytes.count();
}

/// The most words that one run can take in, work on and send out.
Count run_words(const VectorWork& work, const ProbeBuilder& builder) {
    const Machine::Vector& vector = builder.machine().vector;
    const Count pass_words = work.arithmetic + work.transcendentals + 5;
    const Count passes = std::max<Count>(1, (vector.imem_words - kFrameWords) / pass_words);
    return std::min({vector.max_walk, vector.l1_words, passes * register_words(builder)});
}

/// Descriptor 0 walks the input, 1 the output and 2 a register's words of L1.
std::string vector_setup(const VectorWork& work, Count words, bool fill,
                         const ProbeBuilder& builder) {
    const NumberFormat format = builder.element_format();
    const Count pass_words = register_words(builder);
    std::string code = fill ? "vfill d0, 0\nvbar\n" : "";
    for (Count at = 0; at < words; at += pass_words) {
        const Count elements =
            std::min(pass_words, words - at) * kWordBytes.count() / element_bytes(format).count();
        if (at == 0 || words - at < pass_words) {
            code += fmt::format("vseti s0, {}\nvsetvl s0\n", round_up(elements, kChunkElements));
        }
        code += fmt::format("vld.{} v0, d2, {}\n", name(format), at);
        for (Count i = 0; i < work.transcendentals; ++i) code += "vinv v0, v0\n";
        for (Count i = 0; i < work.arithmetic; ++i) code += "vfma v0, v0, k2, k1\n";
        code += fmt::format("vst.{} v0, d2, {}\n", name(format), at);
    }
    return fmt::format(
        "code {{\n{0}vdrain d1, 0\nvhalt\n}}\n"
        "desc_dim descriptor=0 dimension=0 stride=32 bound={1}\n"
        "desc_dim descriptor=1 dimension=0 stride=32 bound={1}\n"
        "desc_dim descriptor=2 dimension=0 stride=1 bound={2}\n",
        code, words, pass_words);
}

/// Writes the instructions of one instance of a GEMM.
class GemmText {
public:
    GemmText(const GemmShape& shape, ProbeBuilder& builder)
        : shape_(shape),
          machine_(builder.machine()),
          result_format_(builder.element_format()),
          format_(shape.other_layout ? machine_.held_format(result_format_) : result_format_),
          a_(builder.input(strip(Side::a) * shape.rows, format_, Side::a)),
          b_(builder.input(strip(Side::b) * shape.columns, format_, Side::b)),
          c_(builder.output(tile_bytes() * (shape.rows * shape.columns))) {}

    std::string operator()(const Instance& instance) const {
        const std::string out =
            fmt::format("{} + {}*{}", c_, instance.number, tile_bytes().count());
        const Count looped = shape_.steps - (shape_.emit ? 1 : 0);
        std::string text = resident_a() ? fill(Side::a, instance, "0") + "\n" : "";
        text += fmt::format("for k < {} {{\n{}\n}}\n", looped, step(instance, "k"));
        if (shape_.emit) text += step(instance, std::to_string(looped)) + " emit=" + out + "\n";
        text +=
            fmt::format("drain subtiles={} format={} to={}{}\n", subtiles(), name(result_format_),
                        shape_.epilogue ? "send(offset=0)" : out, shape_.emit ? " fused" : "");
        if (!shape_.epilogue) return text;
        return text + fmt::format("desc_base descriptor=1 base={}\nrun taken_words={}\n", out,
                                  tile_bytes().count() / kWordBytes.count());
    }

private:
    /// A port's shared fill could overtake a cluster's own, so it comes first and only once.
    [[nodiscard]] bool resident_a() const {
        return !machine_.core().synchronised_multicast && shape_.share > 1;
    }
    [[nodiscard]] Count subtiles() const { return shape_.sweep.gm * shape_.sweep.gn; }
    [[nodiscard]] Bytes tile_bytes() const {
        return machine_.subtile_bytes(result_format_) * subtiles();
    }
    [[nodiscard]] Count entries(Side side) const {
        return (side == Side::a ? shape_.sweep.gm : shape_.sweep.gn) * shape_.sweep.nk;
    }
    [[nodiscard]] Bytes strip(Side side) const {
        return machine_.entry_bytes(format_) * (entries(side) * shape_.steps);
    }

    [[nodiscard]] std::string place(Side side, const Instance& instance,
                                    const std::string& k) const {
        if (side == Side::a && resident_a()) return "0";
        return buffer(machine_, entries(side), shape_.depth,
                      fmt::format("{}*{} + {}", shape_.steps, instance.wave, k));
    }

    [[nodiscard]] std::string fill(Side side, const Instance& instance,
                                   const std::string& k) const {
        const bool is_a = side == Side::a;
        const bool by_rows = shape_.other_layout && machine_.core().strided_windows;
        const Count run = by_rows ? shape_.sweep.nk : entries(side);
        const Count run_bytes = (machine_.entry_bytes(format_) * run).count();
        std::string from =
            fmt::format("{} + {}*{} + {}*{}", is_a ? a_ : b_, is_a ? instance.row : instance.column,
                        strip(side).count(), k, run_bytes);
        if (by_rows) {
            from = fmt::format("window({} run={} stride={})", from, run, run_bytes * shape_.steps);
        }
        return fmt::format("fill side={} from={} entries={} format={} to={} share={}",
                           is_a ? 'a' : 'b', from, entries(side), name(format_),
                           place(side, instance, k), is_a ? shape_.share : 1);
    }

    [[nodiscard]] std::string step(const Instance& instance, const std::string& k) const {
        return fmt::format("{}\n{}\n{} a={} b={} accumulate={}",
                           resident_a() ? "" : fill(Side::a, instance, k),
                           fill(Side::b, instance, k), sweep_text(shape_.sweep, machine_),
                           place(Side::a, instance, k), place(Side::b, instance, k), k);
    }

    GemmShape shape_;
    const Machine& machine_;
    NumberFormat result_format_;
    NumberFormat format_;
    Count a_;
    Count b_;
    Count c_;
};

}  // namespace

bool can_run_vectors(const ProbeBuilder& builder) {
    const std::vector<NumberFormat>& formats = builder.machine().vector.formats;
    return builder.machine().vector_core_count() > 0 &&
           std::count(formats.begin(), formats.end(), builder.element_format()) > 0;
}

StagePlan plan_stage(GemmShape shape, ProbeBuilder& builder) {
    const Machine& machine = builder.machine();
    while (shape.depth > 1 && buffer_entries(machine, shape.depth) < 1) shape.depth /= 2;
    Count entries = buffer_entries(machine, shape.depth);
    if (!machine.core().synchronised_multicast && shape.share > 1) {
        // The shared words wait in a cluster's queue until its own instruction arrives.
        const Count words = machine.entry_bytes(NumberFormat::mxfp7).count() / kWordBytes.count();
        entries = std::min(entries, machine.dispatch.receive_queue / words);
    }
    const Count subtile_words =
        machine.subtile_bytes(builder.element_format()).count() / kWordBytes.count();
    Count subtiles = machine.cluster.accumulator_subtiles;
    if (shape.epilogue) {
        subtiles = std::min(subtiles, run_words(*shape.epilogue, builder) / subtile_words);
    }
    shrink(shape.sweep, entries, subtiles);
    shape.emit = shape.emit && machine.core().fused_emit && !shape.epilogue && shape.steps > 1;
    StagePlan plan{"gemm", shape.rows, shape.columns};
    if (shape.epilogue) {
        plan.setup = vector_setup(*shape.epilogue, shape.sweep.gm * shape.sweep.gn * subtile_words,
                                  false, builder);
    }
    plan.body = GemmText(shape, builder);
    return plan;
}

StagePlan plan_stage(ReadShape shape, ProbeBuilder& builder) {
    const Machine& machine = builder.machine();
    const NumberFormat format = builder.element_format();
    const Count entries = std::clamp<Count>(buffer_entries(machine, shape.depth), 1, shape.entries);
    const Bytes fill = machine.entry_bytes(format) * entries;
    const Bytes all = fill * (shape.instances * shape.trips);
    const bool staged = shape.from_staging && all <= machine.addressed_store_size();
    const Count from = staged ? kOnChipBase : builder.input(all, format);
    const auto body = [=, &machine](const Instance& instance) {
        const std::string turn =
            fmt::format("({}*{} + p)*{} + t", instance.wave, shape.passes, shape.trips);
        const std::string to = buffer(machine, entries, shape.depth, turn);
        return fmt::format(
            "for p < {} {{\nfor t < {} {{\n"
            "fill from={} + ({}*{} + t)*{} entries={} format={} to={}\n{}}}\n}}\n",
            shape.passes, shape.trips, from, instance.number, shape.trips, fill.count(), entries,
            name(format), to, shape.swept ? sweep_text({}, machine) + " a=" + to + "\n" : "");
    };
    return {.name = "reads", .rows = shape.instances, .body = body};
}

StagePlan plan_stage(SweepShape shape, ProbeBuilder& builder) {
    const Machine& machine = builder.machine();
    const NumberFormat format = builder.element_format();
    shrink(shape.sweep, buffer_entries(machine, 1), machine.cluster.accumulator_subtiles);
    const Count subtiles = shape.sweep.gm * shape.sweep.gn;
    const Bytes tile = machine.subtile_bytes(format) * subtiles;
    const Count to = shape.drain ? builder.output(tile * (shape.instances * shape.trips)) : 0;
    // Results must not depend on what another stage left in L1, so it is filled first.
    const Count entries = std::max(shape.sweep.gm, shape.sweep.gn) * shape.sweep.nk;
    const Count from =
        shape.drain ? builder.input(machine.entry_bytes(format) * entries, format) : 0;
    const auto body = [=, &machine](const Instance& instance) {
        std::string step = sweep_text(shape.sweep, machine) + "\n";
        if (shape.drain) {
            step += fmt::format("drain subtiles={} format={} to={} + ({}*{} + t)*{}\n", subtiles,
                                name(format), to, instance.number, shape.trips, tile.count());
        }
        return fmt::format("for t < {} {{\n{}}}\n", shape.trips, step);
    };
    StagePlan plan{
        .name = shape.drain ? "writes" : "sweeps", .rows = shape.instances, .body = body};
    if (shape.drain) {
        plan.setup = fmt::format(
            "fill side=a from={0} entries={1} format={3}\nfill side=b from={0} entries={2} "
            "format={3}\n",
            from, shape.sweep.gm * shape.sweep.nk, shape.sweep.gn * shape.sweep.nk, name(format));
    }
    return plan;
}

StagePlan plan_stage(StreamShape shape, ProbeBuilder& builder) {
    const Count words = std::min(shape.words, run_words(shape.work, builder));
    const Bytes piece = kWordBytes * words;
    const Bytes all = piece * (shape.instances * shape.trips);
    const Count from = builder.input(all, builder.element_format());
    const Count to = builder.output(all);
    const auto body = [=](const Instance& instance) {
        return fmt::format(
            "for t < {0} {{\ndesc_base descriptor=0 base={1} + ({3}*{0} + t)*{4}\n"
            "desc_base descriptor=1 base={2} + ({3}*{0} + t)*{4}\nrun\n}}\n",
            shape.trips, from, to, instance.number, piece.count());
    };
    return {.name = "stream",
            .rows = shape.instances,
            .setup = vector_setup(shape.work, words, true, builder),
            .body = body};
}

}  // namespace tpusim::probes
