#include "analytic/counts/bracket.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// An entry of fp16 is this many flits, whatever its format in memory.
constexpr Cycles kQuotedEntryCycles{8};

Cycles quoted_cycles(const Site& site) {
    if (const auto* fill = site.as<Fill>()) return kQuotedEntryCycles * fill->entries;
    if (const auto* gemm = site.as<Gemm>()) return Cycles(steps_of(*gemm));
    return Cycles(site.as<Drain>()->subtiles);
}

}  // namespace

void BracketSum::add(const Survey& survey) {
    const auto* round = std::get_if<Round>(&survey.stage->work);
    if (round == nullptr || !round->continues) {
        closed_ = with_open_stage();
        loads_.clear();
        fills_ = 0_cy;
    }
    for (const Site& site : survey.sites) {
        if (site.instruction->unit() == UnitKind::vector) priced_ = false;
        if (!priced_) return;
        for (const Survey::OnUnit& on : survey.by_unit(site)) {
            auto load = std::find_if(loads_.begin(), loads_.end(),
                                     [&](const Load& known) { return known.unit == on.unit; });
            if (load == loads_.end()) load = loads_.insert(load, {on.unit, 0_cy});
            const Cycles cycles = quoted_cycles(site) * on.executions * survey.stage->repeats;
            load->cycles += cycles;
            if (site.as<Fill>() != nullptr) fills_ += cycles;
        }
    }
}

Bracket BracketSum::with_open_stage() const {
    if (loads_.empty()) return closed_;
    Cycles busiest;
    for (const Load& load : loads_) busiest = std::max(busiest, load.cycles);
    const Cycles hidden(fills_.count() / std::ssize(loads_));
    return {closed_.low + busiest - hidden, closed_.high + busiest};
}

std::optional<Bracket> BracketSum::total() const {
    return priced_ ? std::optional(with_open_stage()) : std::nullopt;
}

}  // namespace tpusim
