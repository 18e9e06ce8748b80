#include "sim/trace/vcd_trace.hpp"

#include <fmt/format.h>

#include <cctype>

namespace tpusim::trace {
namespace {

constexpr std::string_view kUpscope = "$upscope $end\n";

/// "cluster (1,2)" as "cluster_1_2", and "chip link x+" as "chip_link_x_plus".
std::string vcd_identifier(std::string_view name) {
    std::string word;
    for (const char letter : name) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            word += letter;
            continue;
        }
        if (!word.ends_with('_')) word += '_';
        if (letter == '+' || letter == '-') word += letter == '+' ? "plus_" : "minus_";
    }
    if (word.ends_with('_')) word.pop_back();
    return word;
}

std::string vcd_scope(std::string_view name) {
    return fmt::format("$scope module {} $end\n", vcd_identifier(name));
}

/// Letters alone, so that no code can be taken for a keyword or a time.
std::string vcd_code(std::size_t index) {
    std::string code;
    for (++index; index > 0; index = (index - 1) / 26) {
        code += static_cast<char>('A' + (index - 1) % 26);
    }
    return code;
}

}  // namespace

VcdTrace::VcdTrace(const std::string& path, const Machine& machine, const Links& links,
                   Selection selection)
    : file_(path), links_(links), selection_(std::move(selection)), now_(selection_.from()) {
    file_.write(fmt::format(
        "$version tpusim-vcd 1 $end\n$comment 1 ns is 1 cycle of a {:g} MHz clock $end\n"
        "$timescale 1 ns $end\n",
        machine.clock_hz / 1e6));
}

int VcdTrace::declare(std::string_view name, Shape shape) {
    signals_.push_back({vcd_code(signals_.size()), shape});
    file_.write(fmt::format("$var {} {} {} $end\n", shape == Shape::flag ? "wire 1" : "integer 32",
                            signals_.back().code, vcd_identifier(name)));
    return touched_.emplace_back(static_cast<int>(signals_.size()) - 1);
}

int VcdTrace::add_track(int signal, bool is_state) {
    tracks_.push_back({signal, is_state});
    return static_cast<int>(tracks_.size()) - 1;
}

void VcdTrace::declare_unit(Unit& unit, const std::string& name) {
    file_.write(vcd_scope(name));
    // The flags of the causes follow it, in their order.
    unit.state_track = add_track(declare("instruction", Shape::number), true);
    for (const CauseDeclaration& cause : causes()) declare(cause.name, Shape::flag);
    unit.first_engine_signal = static_cast<int>(signals_.size());
    for (const std::string_view engine : kEngineNames) declare(engine, Shape::count);
    file_.write(kUpscope);
}

void VcdTrace::run_begins(const std::vector<std::string>& units) {
    file_.write(vcd_scope("tpusim"));
    stage_signal_ = declare("stage", Shape::number);
    units_.resize(units.size());
    for (int unit = 0; unit < std::ssize(units); ++unit) {
        if (selection_.shows(unit)) declare_unit(units_[unit], units[unit]);
    }
    file_.write(vcd_scope("links"));
    for (const Link& link : links_.all()) {
        track_of_link_.push_back(
            selection_.shows(link.unit) ? add_track(declare(link.name, Shape::flag)) : -1);
    }
    file_.write(fmt::format("{0}{0}$enddefinitions $end\n", kUpscope));
}

void VcdTrace::stage_begins(Count stage, Cycles /*start*/) {
    stage_ = stage;
    for (Unit& unit : units_) {
        for (Lanes& lanes : unit.lanes) lanes.free_all();
    }
}

void VcdTrace::state(int unit, const Span& span) { spool_.extend(units_[unit].state_track, span); }

void VcdTrace::activity(int unit, Engine engine, const Span& span) {
    const int signal = units_[unit].first_engine_signal + static_cast<int>(engine);
    Lanes& lanes = units_[unit].lanes[static_cast<std::size_t>(engine)];
    spool_.add(lanes.track_for(span, [&](std::size_t) { return add_track(signal); }), span);
}

void VcdTrace::transfer(int link, const Span& span, double /*bytes*/) {
    spool_.extend(track_of_link_[link], span);
}

void VcdTrace::stage_ends(const StageRun& run) {
    if (Span whole{run.start, run.end()}; selection_.clip(whole)) {
        const Count number = stage_ + 1;
        raise(stage_signal_, number + 1, whole);
    }
    spool_.drain(run.end(), [&](int index, const Span& span) {
        const Track& track = tracks_[index];
        raise(track.signal, track.is_state ? span.instruction + 1 : 1, span);
        if (track.is_state) raise(track.signal + 1 + static_cast<int>(span.cause), 1, span);
    });
}

void VcdTrace::run_ends(const Ending& ending) {
    // One cycle further, so that the changes of the last moment are written.
    advance(std::clamp(ending.end(), selection_.from(), selection_.to()) + 1_cy);
    file_.commit();
}

void VcdTrace::raise(int signal, Count amount, const Span& span) {
    advance(span.from);
    signals_[signal].level += amount;
    touched_.push_back(signal);
    falls_.emplace(span.to, std::pair(signal, amount));
}

void VcdTrace::advance(Cycles to) {
    while (now_ < to) {
        write_changes();
        now_ = falls_.empty() ? to : std::min(to, falls_.begin()->first);
        for (; !falls_.empty() && falls_.begin()->first == now_; falls_.erase(falls_.begin())) {
            const auto [signal, amount] = falls_.begin()->second;
            signals_[signal].level -= amount;
            touched_.push_back(signal);
        }
    }
}

void VcdTrace::write_changes() {
    std::string lines;
    for (const int index : touched_) {
        Signal& signal = signals_[index];
        if (signal.level == signal.written) continue;
        signal.written = signal.level;
        const Count value = signal.level - (signal.shape == Shape::number ? 1 : 0);
        if (signal.shape == Shape::flag) {
            lines += value > 0 ? '1' : '0';
        } else {
            lines += value < 0 ? "bx " : fmt::format("b{:b} ", value);
        }
        lines.append(signal.code) += '\n';
    }
    touched_.clear();
    if (!lines.empty()) file_.write(fmt::format("#{}\n{}", now_.count(), lines));
}

}  // namespace tpusim::trace
