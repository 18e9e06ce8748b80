#include "workloads/experts/shares.hpp"

#include <fmt/format.h>

#include "workloads/split/plan.hpp"

namespace tpusim {

void set_shares(Call& call, Count shares, Count stride) {
    if (shares == 1) return;
    call.dims["shares"] = shares;
    call.dims["share_stride"] = stride;
}

Count share_count(const Call& call) {
    return call.dims.contains("shares") ? call.dim("shares") : 1;
}

std::optional<Count> share_checked(const Call& call) {
    if (share_count(call) == 1) return std::nullopt;
    return call.dim("chip") / call.dim("share_stride") % share_count(call);
}

bool writes_each_share(const Compilation& compilation, const Call& call) {
    return share_count(call) > 1 && compilation.options().data_seed;
}

void for_each_share(Compilation& compilation, const Call& call, Count timed,
                    const std::function<void(Count share, const std::string& suffix)>& write) {
    if (!writes_each_share(compilation, call)) return write(timed, "");
    const ChipRange all = compilation.workload().plan->chips_of(call.layer);
    const Count stride = call.dim("share_stride");
    const auto write_on = [&](Count number) {
        const ChipRange chips{all.first + number * stride, stride};
        const Count first = compilation.stage_count();
        write(number % share_count(call),
              number == timed ? "" : fmt::format(".chip{}", chips.first));
        for (Count i = first; i < compilation.stage_count(); ++i) {
            Stage& stage = compilation.stages()[i];
            stage.chips = chips;
            stage.chip_runs = checked_mul(stage.repeats, stride);
            if (number != timed) stage.repeats = 0;
        }
    };
    write_on(timed);
    for (Count number = 0; number < all.size(compilation.machine().chips.count) / stride;
         ++number) {
        if (number != timed) write_on(number);
    }
}

Stored shared_output(Compilation& compilation, const Call& call, const TensorLayout& layout,
                     NumberFormat format, Bytes spare) {
    const std::vector<Stored>& copies = compilation.tensors()[call.output].copies;
    return copies.empty() ? compilation.write(call.output, layout, format, spare) : copies.front();
}

}  // namespace tpusim
