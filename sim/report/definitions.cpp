#include "sim/report/definitions.hpp"

namespace tpusim {

// clang-format off
const std::vector<FigureDefinition>& shared_definitions() {
    static const std::vector<FigureDefinition> definitions = {
        {"cycles", "cycles", "The sum of the stages, each times its `repeats`."},
        {"time_ns", "ns", "`cycles` at the machine's clock."},
        {"clusters", "units", "`active`: the most that had work in one stage. `physical`: all that the machine has."},
        {"vector_cores", "units", "The same, for vector cores."},
        {"waves", "", "The most instances that one unit runs in a stage."},
        {"by_cause", "cycles", "Summed over all the units, so its parts add up to `cycles` times their number."},
        {"by_kind", "cycles", "`by_cause` in its two parts: `clusters` and `vector_cores`."},
        {"utilisation", "0 to 1", "Of the whole machine's peak: `array` (multiply-adds, padding included), `useful_array` (without it), `noc` (all links, both ways) and `gmem` (`gmem.bandwidth`, or `port.path_width` where that path is the fuller). `gmem` leaves out `left_dirty_bytes`."},
        {"left_dirty_bytes", "B", "Of `gmem_write_bytes`, what the L2 still holds when the run ends."},
        {"accesses", "B", "Reads, fills and updates for each level and tensor; see [energy.md](energy.md)."},
        {"energy_pj", "pJ", "Dynamic energy; see [energy.md](energy.md)."},
        {"energy_by_part_pj", "pJ", "The same for each level, the network and the arithmetic."},
        {"total_energy_pj", "pJ", "`energy_pj`, and what leaks in `time_ns`."},
        {"power_w", "W", "The mean: `total_energy_pj` over `time_ns`. The DRAM's accesses are in it."},
        {"useful_macs", "", "The multiply-adds that the kernels need, without padding. It is `macs` for a program that does not state them."},
        {"energy_per_useful_mac_pj", "pJ", "`energy_pj` over `useful_macs`. `energy_per_mac_pj` is over `macs`. Null where there are none."},
        {"ttft_ns", "ns", "Time to first token: a model's prefill. This and the next four are null where they do not apply; see [models.md](models.md#figures)."},
        {"tpot_ns", "ns", "Time per output token: the mean decode step."},
        {"tokens_per_s", "1/s", "Of the whole batch and run: output tokens where it decodes, and otherwise input tokens."},
        {"images_per_s", "1/s", "Of the whole batch."},
        {"joules_per_token", "J", "`total_energy_pj` over the same tokens. `joules_per_image` is its like."},
        {"chip_tokens_per_s", "1/s", "`tokens_per_s` over the chips. The others above are those of all the chips together; see [parallelism.md](parallelism.md#figures)."},
        {"micro_batch_ns", "ns", "In a pipeline, one micro-batch through all of it alone: its prefill, or else its decode step."},
        {"pipeline_idle", "0 to 1", "In a pipeline, the share of the chips' time in which they have no work."},
        {"operators", "", "For each operator, the longest first: `name`, whether it is of a `decode` step, and the run's `cycles`, `time_ns`, `useful_macs` and `gmem_bytes`."},
        {"conserved", "", "Whether each level's reads, times their multicast, equal the fills below it. `conservation_faults` says where they do not."},
        {"stages", "", "For one run of each stage: `name`, `layer`, `repeats`, and the fields above but `utilisation` and those from `ttft_ns` to `conserved`."},
        {"stages[].busy_cycles", "cycles", "How long each shared resource was occupied; the mean over the L2's slices and the gmem's channels."},
        {"stages[].levels", "B", "For each level of storage, `footprint_bytes` (distinct, over all its instances) and `peak_bytes` (the most that one holds)."},
    };
    return definitions;
}

const std::vector<FigureDefinition>& other_definitions() {
    static const std::vector<FigureDefinition> definitions = {
        {"area_mm2", "mm2", "Of the die; see [energy.md](energy.md#area)."},
        {"leakage_w", "W", "The part of `power_w` that is drawn whatever the chip does."},
        {"memory", "B", "What the whole workload needs: `weights_bytes`, `cache_bytes`, `activations_bytes`, `total_bytes`, whether it `fits`, and the fewest `chips` that would hold it. Null for a program that does not say."},
        {"chips", "", "Their `count`, and how many were `simulated`. Counts are those of one chip; see [chips.md](chips.md)."},
        {"split", "", "How the chips share the workload: `tensor`, `expert`, `pipeline`, `data` and `micro_batches`. Null where they do not."},
        {"assumed_limits", "", "Where [assumed values](datasheet.md) limit the run: their `keys`, and the `saving`, as a share of the time, if each were twice as good."},
        {"advice", "", "[Each change that was tried](advice.md), the best first: its `resource`, the `change` (double or halve), a `title` in words, the words for --set (`set`, and then `hold`), and the predicted `cycles`, `time_ns`, `speedup` and `saving` (a share of the time). Null with `--advice none`."},
        {"advice_recompiled", "", "Whether the program was compiled anew for each change."},
        {"advice_together", "", "Where no change helps much alone: the `resources` that do together, with `set` and the same figures. Otherwise null."},
        {"gathered_notes", "", "`notes`, with one `text` for each kind and its `count`."},
        {"simulated.units", "cycles", "`by_cause` for each unit."},
        {"simulated.quiet_cycles", "cycles", "On in-order cores: each stage up to its last flit, beat or DRAM event, so with the landing of writes that nothing waits for. Each stage has it and the next two."},
        {"simulated.interlink_credit_packets", "", "Returns of credit between [meshes](interlink.md)."},
        {"simulated.interlink_stall_cycles", "cycles", "Summed over the links between meshes: cycles in which an idle one holds a packet and lacks the credit for it."},
        {"simulated.complete", "", "False where `--max-cycles` or Ctrl-C stopped the run."},
        {"analytic.ideal_ns", "ns", "The floor: the longer of compute and the distinct bytes that must cross the DRAM, at the rates that the active units can reach."},
        {"analytic.peak_ideal_ns", "ns", "The same with every unit, at the datasheet's rates."},
        {"analytic.bracket", "cycles", "`low` and `high`, as KohakuTPU's compiler quotes them; null where it has no figure."},
        {"analytic.warnings", "", "The [regimes](model.md#warnings) in which this prediction is known to be weak: each has a `regime` and a `reason`. Each stage has its own list too."},
        {"analytic.bottleneck", "", "[What limits the run](advice.md#the-bottleneck). Each of `analytic.operators` has its own."},
        {"analytic.stages[].bottleneck", "", "What limits the stage. `layer_bottleneck` is its layer's."},
        {"analytic.stages[].savings", "cycles", "What each resource's change saves in one run of the stage, where that is over 0.1%."},
        {"divergence.percent", "%", "Predicted less simulated cycles, over simulated. `cycles` is the difference itself."},
        {"divergence.stages", "", "`percent`, `cycles` and `by_cause` for each stage, all predicted less simulated."},
        {"divergence.terms", "", "The ten largest, or all with `--full`: one for each kind of instruction in each stage, naming the `instruction` that contributes most. `divergence_cycles` is predicted less simulated, for the average unit; `cycles` has the opposite sign."},
        {"divergence.instructions", "", "With `--full`: the same for each instruction of the text."},
        {"divergence.counts", "", "Each count that differs. `counts_agree` is false if one of them `must_be_equal`."},
        {"check.values", "elements", "Compared with what the program expects."},
        {"check.mismatches", "elements", "Outside their tolerance."},
        {"check.max_ulp", "ulp", "The largest difference, in units in the last place."},
    };
    return definitions;
}
// clang-format on

}  // namespace tpusim
