#include "sim/trace/budget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/text.hpp"

namespace tpusim::trace {

int Budget::add_unit(int part, UnitKind kind, std::string name) {
    units_.push_back({part, kind, std::move(name)});
    return static_cast<int>(units_.size()) - 1;
}

bool Budget::make_room(Cycles at) {
    while (size_ && !ended_at_ && file_.size() + reserved_ > *size_) {
        if (!drop_shared() && !drop_unit()) ended_at_ = at;
    }
    return !ended_at_;
}

bool Budget::drop_shared() {
    const auto largest = std::ranges::max_element(
        shared_, {}, [&](const auto& each) { return file_.size(each.first).count(); });
    if (largest == shared_.end() || file_.size(largest->first) * 4 <= size_.value_or(Bytes()))
        return false;
    file_.drop(largest->first);
    return true;
}

bool Budget::drop_unit() {
    struct Kind {
        Bytes size;
        const Unit* last = nullptr;
    };
    std::array<Kind, 2> kinds;
    for (const Unit& unit : units_) {
        if (unit.is_protected || !file_.is_kept(unit.part)) continue;
        Kind& kind = kinds[unit.kind == UnitKind::cluster ? 0 : 1];
        kind = {kind.size + file_.size(unit.part), &unit};
    }
    const Unit* last = kinds[kinds[0].size > kinds[1].size ? 0 : 1].last;
    if (last != nullptr) file_.drop(last->part);
    return last != nullptr;
}

/// "c0..11,v0".
std::string Budget::kept_units() const {
    std::vector<std::string> runs;
    const auto follows = [&](std::size_t i) {
        const auto number = [&](std::size_t at) {
            return parse_integer(std::string_view(units_[at].name).substr(1)).value_or(-2);
        };
        return i < units_.size() && file_.is_kept(units_[i].part) &&
               units_[i].kind == units_[i - 1].kind && number(i) == number(i - 1) + 1;
    };
    for (std::size_t i = 0; i < units_.size(); ++i) {
        if (!file_.is_kept(units_[i].part)) continue;
        std::string& run = runs.emplace_back(units_[i].name);
        const std::size_t first = i;
        while (follows(i + 1)) ++i;
        if (i > first) run.append("..").append(units_[i].name, 1);
    }
    return runs.empty() ? "none" : join(runs, ",");
}

std::string Budget::left_out() const {
    std::vector<std::string> pieces;
    const auto dropped =
        std::ranges::count_if(units_, [&](const Unit& unit) { return !file_.is_kept(unit.part); });
    if (dropped > 0) {
        pieces.push_back(fmt::format("{} of {} units (it keeps {})", grouped(dropped),
                                     grouped(std::ssize(units_)), kept_units()));
    }
    for (const auto& [part, what] : shared_) {
        if (!file_.is_kept(part)) pieces.push_back(what);
    }
    if (ended_at_)
        pieces.push_back(
            fmt::format("every unit and counter from cycle {} on", ended_at_->count()));
    if (pieces.empty() || !size_) return "";
    return fmt::format(
        "to stay under {}, the trace leaves out {}; choose what it holds with --trace-units and "
        "--trace-cycles, or raise --trace-budget",
        binary_size(*size_), join(pieces, ", and "));
}

}  // namespace tpusim::trace
