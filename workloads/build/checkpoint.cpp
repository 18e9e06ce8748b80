// The members of Compilation that give a checkpoint's quantised calls their formats.

#include <utility>

#include "workloads/build/compilation.hpp"
#include "workloads/graph/model_facts.hpp"

namespace tpusim {

void Compilation::adopt_checkpoint() {
    if (!workload_.model || !workload_.model->checkpoint) return;
    const CheckpointFormat& stored = *workload_.model->checkpoint;
    if (options_.dtype || options_.weights) {
        return note(fmt::format("the checkpoint is in {}, but weights follow --dtype and --weights",
                                stored.name));
    }
    const NumberFormat usual = operand_format_;
    if (machine_.core().l1_format || !widens_to(stored.format, usual)) {
        return note(fmt::format("{} cannot read the checkpoint's {}, so its weights are in {}",
                                machine_.name, stored.name, name(usual)));
    }
    // Narrow products must give results in the format of the calls around them.
    const NumberFormat usual_result = result_format();
    operand_format_ = stored.format;
    const bool narrow_products =
        stored.activations && machine_.multiplies(stored.format) && result_format() == usual_result;
    operand_format_ = usual;
    checkpoint_ = narrow_products ? CallFormats{stored.format} : CallFormats{usual, stored.format};
    const std::string stand_in =
        stored.name == name(stored.format)
            ? ""
            : fmt::format(" (timed as {}, of {:g} bits a weight for {:g})", name(stored.format),
                          8 * mean_element_bytes(stored.format), stored.bits);
    note(fmt::format("quantization_config: weights are in {}{}, and are multiplied in {}",
                     stored.name, stand_in, name(checkpoint_->operands)));
}

void Compilation::lower_quantised(const Call& call) {
    const NumberFormat usual = std::exchange(operand_format_, checkpoint_->operands);
    options_.weights = checkpoint_->weights;
    call.kernel->lower(*this, call);
    operand_format_ = usual;
    options_.weights.reset();
}

}  // namespace tpusim
