#include "sim/report/host_copies.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim {
namespace {

bool reads_another_mesh(const HostCopy& copy, const Stage& last) {
    return (has_scripts(last) || last.chips.count > 1) &&
           interlink::mesh_of(copy.from) != interlink::mesh_of(copy.to);
}

}  // namespace

Bytes unpriced_bytes(const Program& program) {
    Bytes total;
    // A round trip takes several copies. Those that read what an earlier one wrote add nothing.
    std::vector<std::pair<Count, Count>> written;
    Count stage = 0;
    for (const HostStep& step : program.host) {
        const auto* copy = std::get_if<HostCopy>(&step.action);
        if (copy == nullptr) continue;
        // Reading a sharded result is no more of the run than reading any other.
        if (step.after_stages == std::ssize(program.stages) && !program.stages.empty() &&
            reads_another_mesh(*copy, program.stages.back()))
            continue;
        if (std::exchange(stage, step.after_stages) != step.after_stages) written.clear();
        Bytes bytes(copy->piece_bytes);
        Count end = copy->to + copy->piece_bytes;
        for (const HostCopy::Dimension& dimension : copy->dimensions) {
            bytes = bytes * dimension.size;
            end += std::max<Count>(dimension.to_stride, 0) * (dimension.size - 1);
        }
        const auto holds_source = [&](const auto& range) {
            return range.first <= copy->from && copy->from < range.second;
        };
        if (std::ranges::none_of(written, holds_source)) {
            total +=
                bytes * (stage < std::ssize(program.stages) ? program.stages[stage].repeats : 1);
        }
        written.emplace_back(copy->to, end);
    }
    return total;
}

std::string unpriced_remark(const Program& program) {
    const Bytes bytes = unpriced_bytes(program);
    return bytes == 0_B ? ""
                        : fmt::format("; {} that the host moves are left out", binary_size(bytes));
}

}  // namespace tpusim
