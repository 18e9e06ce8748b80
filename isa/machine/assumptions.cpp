#include "isa/machine/assumptions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/text.hpp"
#include "isa/machine/parameters.hpp"
#include "isa/machine/sizing.hpp"

namespace tpusim {
namespace {

constexpr std::string_view kFromKeys = "the keys that are given";
constexpr std::array kStoresToAssume = {StoreKind::none, StoreKind::l2, StoreKind::scratchpad};

/// A rule may ask for more than its key can hold.
std::string within_range(const Parameter& declared, const std::string& text, double clock_hz) {
    if (!declared.measure) return text;
    const double value = parse_measure(text, *declared.measure, clock_hz);
    const double allowed = std::clamp(value, declared.lowest, declared.highest);
    if (allowed == value) return text;
    if (declared.measure == Measure::bandwidth) return fmt::format("{} B/cycle", allowed);
    return measure_text(allowed, *declared.measure, clock_hz);
}

std::string_view energy_basis(std::string_view key) {
    if (key.starts_with("energy.gmem_")) return "dram.preset";
    if (key.ends_with("_read") || key.ends_with("_write")) return "its size and process.node";
    return key == "energy.flit_hop" ? "a few millimetres of wire" : "process.node";
}

}  // namespace

void Assumptions::add() {
    const bool own = !config_.extends_bundled_;
    if (own) assume_cores();
    const Machine parts = chosen_parts();
    if (parts.core_kind != CoreKind::interlocked) return;
    if (own && word_for("defaults") == "auto" && is_short(parts) && !is_calibrated()) {
        config_.settings_.erase("defaults");
        assume("defaults", "derived", "the config is short");
    }
    const bool derives = word_for("defaults") == "derived";
    if (derives) assume_store_and_array(parts);
    if (derives || own) apply_rules(derives);
    if (derives || has("process.node")) assume_energies();
}

/// With no `core.kind`, a mesh has in-order cores, unless the files' keys rule that out.
void Assumptions::assume_cores() {
    if (has("core.kind") || word_for("noc.topology") != "mesh") return;
    Machine parts;
    if (unread_keys(parts, true) == 0) return;
    parts.core_kind = CoreKind::interlocked;
    parts.array.dataflow = Dataflow::weight_stationary;
    for (const Topology topology : {Topology::crossbar, Topology::mesh}) {
        if (topology != Topology::mesh && has("noc.topology")) continue;
        parts.noc.topology = topology;
        for (const StoreKind store : kStoresToAssume) {
            parts.store_kind = store;
            if (unread_keys(parts, true) > 0) continue;
            assume("core.kind", "interlocked", kFromKeys);
            assume("noc.topology", name(topology), kFromKeys);
            return;
        }
    }
}

/// A datasheet that names no shared store has none.
void Assumptions::assume_store_and_array(Machine parts) {
    const auto unread = [&](StoreKind store) {
        parts.store_kind = store;
        return unread_keys(parts, false);
    };
    const StoreKind store = std::ranges::min(kStoresToAssume, {}, unread);
    assume("store.kind", name(store),
           store == StoreKind::none ? "no l2 or scratchpad key is given" : kFromKeys);
    const Count without = unread(store);
    parts.array.dataflow = Dataflow::weight_stationary;
    if (unread(store) < without) assume("array.dataflow", "weight-stationary", kFromKeys);
}

void Assumptions::apply_rules(bool derives) {
    Machine draft = config_.draft();
    if (derives && has("cluster.entry_depth")) {
        assume("cluster.subtile", std::to_string(draft.cluster.entry_depth), "cluster.entry_depth");
        draft = config_.draft();
    }
    for (const SizingRule& rule : sizing_rules()) {
        const Parameter& declared = parameter(rule.key);
        if (has(rule.key) || !declared.applies_to(draft)) continue;
        if (rule.key == "cluster.macs_per_cycle" && draft.has_systolic_arrays()) continue;
        if (rule.key == "gmem.channels" && has("noc.memory_tiles")) continue;
        if (!derives || rule.size == nullptr) {
            assume(rule.key, declared.fallback, "the fixed default", "default");
            continue;
        }
        const Sized sized = rule.size(draft);
        if (sized.text.empty()) continue;
        const std::string text = within_range(declared, sized.text, draft.clock_hz);
        assume(rule.key, text, sized.basis);
        declared.store(draft, text);
        // Other keys' defaults follow these two.
        if (rule.key == "gmem.channels" || rule.key == "dram.preset") draft = config_.draft();
    }
}

void Assumptions::assume_energies() {
    for (const Parameter& declared : parameters()) {
        if (!declared.key.starts_with("energy.") || declared.fallback == "auto") continue;
        assume(declared.key, "auto", energy_basis(declared.key));
    }
}

void Assumptions::assume(std::string_view key, std::string_view text, std::string_view basis,
                         const char* place) {
    if (has(key)) return;
    config_.settings_[key] = {std::string(text), place, 0, std::string(basis)};
}

Machine Assumptions::chosen_parts() const {
    Machine parts;
    for (const char* key : {"noc.topology", "core.kind", "store.kind"}) {
        config_.store(parameter(key), parts);
    }
    const Parameter& dataflow = parameter("array.dataflow");
    if (dataflow.applies_to(parts)) config_.store(dataflow, parts);
    return parts;
}

/// Only the file at the base of `extends` counts, so that neither --set nor a file on top of it
/// changes the kind of machine.
bool Assumptions::is_short(const Machine& parts) const {
    Count rules = 0;
    Count given = 0;
    for (const SizingRule& rule : sizing_rules()) {
        if (rule.size == nullptr || !parameter(rule.key).applies_to(parts)) continue;
        ++rules;
        const auto file = config_.first_file_.find(rule.key);
        given += file != config_.first_file_.end() && file->second == 1 ? 1 : 0;
    }
    return 2 * given < rules;
}

/// Constants of the cost model hold for the machine that they were fitted to. Where that one had
/// derived defaults, their file says so.
bool Assumptions::is_calibrated() const {
    return std::ranges::any_of(config_.first_file_,
                               [](const auto& entry) { return entry.first.starts_with("cost."); });
}

Count Assumptions::unread_keys(const Machine& parts, bool in_files_only) const {
    return std::ranges::count_if(parameters(), [&](const Parameter& declared) {
        const bool given =
            in_files_only ? config_.first_file_.contains(declared.key) : has(declared.key);
        return given && !declared.applies_to(parts);
    });
}

std::string Assumptions::word_for(std::string_view key) const {
    return lowercase(trim(config_.setting(parameter(key)).text));
}

}  // namespace tpusim
