#include "sim/harness/names.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"
#include "isa/figures/tensor_tags.hpp"

namespace tpusim {

std::string stage_title(const Program& program, std::size_t stage) {
    const Stage& named = program.stages[stage];
    if (named.name.empty()) return fmt::format("stage {}", stage + 1);
    if (named.name.starts_with(named.layer)) return printable(named.name);
    return printable(fmt::format("{} of {}", named.name, named.layer));
}

std::string tensor_of(const Program& program, std::size_t stage, int instruction) {
    const std::vector<OperandTags> tags = TensorTags(program).of(program.stages[stage]);
    TensorTag tag = TensorTag::vector;
    for_each_instruction(program.stages[stage], [&](const Instruction& each) {
        if (each.id != instruction || each.unit() != UnitKind::cluster) return;
        const auto* fill = std::get_if<Fill>(&each.operation);
        tag = fill != nullptr ? tags[each.id].of(fill->side) : tags[each.id].result;
    });
    return tag < TensorTag::first_named ? "" : printable(name(tag, program));
}

}  // namespace tpusim
