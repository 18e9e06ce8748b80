#include "isa/machine/describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"
#include "isa/io/json.hpp"
#include "isa/io/yaml.hpp"
#include "isa/machine/area.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/machine/parameters.hpp"

namespace tpusim {
namespace {

/// Empty for a key at the top.
std::string_view section_of(const Parameter& declared) {
    const std::size_t dot = declared.key.find('.');
    return declared.key.substr(0, dot == std::string_view::npos ? 0 : dot);
}

/// A YAML map may not repeat a key, so each section's keys come together.
std::vector<const Parameter*> by_section() {
    std::vector<const Parameter*> ordered;
    for (const Parameter& declared : parameters()) {
        const auto last = std::find_if(ordered.rbegin(), ordered.rend(), [&](const auto* other) {
            return section_of(*other) == section_of(declared);
        });
        ordered.insert(last == ordered.rend() ? ordered.end() : last.base(), &declared);
    }
    return ordered;
}

std::vector<const Parameter*> keys_in_use(const Config& config, const Machine& machine) {
    std::vector<const Parameter*> keys = by_section();
    std::erase_if(keys,
                  [&](const Parameter* declared) { return !config.reads(*declared, machine); });
    return keys;
}

std::string_view base_unit(Measure measure) {
    switch (measure) {
        case Measure::time: return "cycles";
        case Measure::size: return "B";
        case Measure::bandwidth: return "B/cycle";
        case Measure::frequency: return "Hz";
        case Measure::energy: return "pJ";
        case Measure::power: return "W";
        case Measure::length: return "nm";
        case Measure::count:
        case Measure::ratio: break;
    }
    return "";
}

/// The value as it was written, which alone is exact, with list items a line each.
std::vector<std::string> written_items(const Config::Setting& setting) {
    std::vector<std::string> items;
    for (const std::string_view line : split(setting.text, '\n')) {
        if (!trim(line).empty()) items.emplace_back(trim(line));
    }
    return items;
}

std::string origin_comment(const Parameter& declared, const Config::Setting& setting,
                           const Machine& machine) {
    std::string place = setting.place;
    std::replace_if(
        place.begin(), place.end(), [](unsigned char c) { return c < ' '; }, '?');
    if (!declared.measure || base_unit(*declared.measure).empty()) return place;
    const std::string value =
        measure_text(declared.number(machine), *declared.measure, machine.clock_hz);
    const bool same = words(value) == words(setting.text);
    return same ? place : fmt::format("{} = {}", place, value);
}

/// What an assumed value follows from, and what it would be with `defaults: fixed`.
std::string basis_comment(const Parameter& declared, const Config::Setting& setting) {
    if (setting.basis.empty()) return "";
    if (setting.place == "default") return ", assumed";
    const bool differs = setting.text != declared.fallback && declared.fallback != "auto";
    return ": " + setting.basis + (differs ? fmt::format(" (fixed: {})", declared.fallback) : "");
}

std::string yaml_entry(const Parameter& declared, const Config& config, const Machine& machine) {
    const Config::Setting setting = config.setting(declared);
    const std::string_view section = section_of(declared);
    const std::string indent = section.empty() ? "" : "  ";
    std::string entry =
        fmt::format("{}{}:", indent, declared.key.substr(section.empty() ? 0 : section.size() + 1));
    std::string below;
    const std::vector<std::string> items = written_items(setting);
    if (items.size() == 1) {
        entry += " " + yaml_quoted(items.front());
    } else {
        for (const std::string& item : items) {
            below += fmt::format("{}  - {}\n", indent, yaml_quoted(item));
        }
    }
    return fmt::format("{:<35} # {}{}\n{}", entry, origin_comment(declared, setting, machine),
                       basis_comment(declared, setting), below);
}

double peak_flops(const Machine& machine, NumberFormat format) {
    const Count clusters = machine.cluster_count() * interlink::mesh_count(machine);
    return 2 * machine.peak_macs_per_cycle(format) * static_cast<double>(clusters) *
           machine.clock_hz;
}

std::string derived_comments(const Machine& machine) {
    const Count meshes = interlink::mesh_count(machine);
    std::string text =
        fmt::format("\n# Units: {} clusters, {} vector cores{}\n", machine.cluster_count() * meshes,
                    machine.vector_core_count() * meshes,
                    meshes > 1 ? fmt::format(", in {} meshes", meshes) : "");
    text += fmt::format("# Round trip to gmem, unloaded: {} cycles, {}\n",
                        grouped(machine.round_trip()),
                        duration_text(machine.nanoseconds(machine.round_trip().real())));
    for (const NumberFormat format : machine.cluster.formats) {
        text += fmt::format("# Peak in {}: {:.4g} TFLOP/s\n", name(format),
                            peak_flops(machine, format) / 1e12);
    }
    const double gmem = machine.peak_gmem_bandwidth();
    return text + fmt::format("# Peak of gmem: {}{}{}\n",
                              measure_text(gmem, Measure::bandwidth, machine.clock_hz),
                              meshes > 1 ? " in each mesh" : "",
                              gmem < machine.gmem.bandwidth ? ", limited by port.path_width" : "");
}

std::string area_comments(const Machine& machine) {
    std::string text =
        fmt::format("# Area at {:g} nm: {:.1f} mm2\n", machine.process.node_nm, area_mm2(machine));
    for (const AreaPart& part : area_by_part(machine)) {
        if (part.mm2 > 0) text += fmt::format("#   {:<18}{:>9.2f}\n", part.name, part.mm2);
    }
    return text;
}

std::string assumption_comments(const Machine& machine) {
    const auto is_energy = [](const std::string& key) { return key.starts_with("energy."); };
    if (machine.assumed_keys.empty()) return "";
    if (std::ranges::all_of(machine.assumed_keys, is_energy)) {
        return fmt::format("# Assumed: {} energies, marked above\n", machine.assumed_keys.size());
    }
    const char* other = machine.derives_defaults
                            ? "'defaults: fixed' gives them the fixed defaults instead"
                            : "'defaults: derived' makes them follow from the rest";
    return fmt::format("# Assumed: {} values, marked above; {}\n", machine.assumed_keys.size(),
                       other);
}

std::string range_text(const Parameter& declared) {
    if (!declared.measure) return "";
    const auto bound = [&](double value) {
        if (declared.measure == Measure::bandwidth) return fmt::format("{:g} B/cycle", value);
        return measure_text(value, *declared.measure, 0);
    };
    return bound(declared.lowest) + " to " + bound(declared.highest);
}

std::string reference_row(const Parameter& declared) {
    std::string meaning(declared.meaning);
    if (declared.part != nullptr) meaning += fmt::format(" Only with {}.", declared.part->name);
    return fmt::format("| `{}` | {} | {} | {} | {} |\n", declared.key,
                       declared.measure ? base_unit(*declared.measure) : "",
                       declared.fallback.empty() ? "the preset's" : declared.fallback,
                       range_text(declared), meaning);
}

}  // namespace

std::string resolved_yaml(const Config& written) {
    const Config config = written.completed();
    const Machine machine = written.resolve();
    std::string text;
    std::string_view section;
    for (const Parameter* declared : keys_in_use(config, machine)) {
        if (section_of(*declared) != section) {
            section = section_of(*declared);
            text += fmt::format("{}:\n", section);
        }
        text += yaml_entry(*declared, config, machine);
    }
    return text + derived_comments(machine) + area_comments(machine) + assumption_comments(machine);
}

Json resolved_json(const Config& written) {
    const Config config = written.completed();
    const Machine machine = written.resolve();
    Json assumed = Json::object();
    Json keys = Json::object();
    for (const Parameter* declared : keys_in_use(config, machine)) {
        const Config::Setting setting = config.setting(*declared);
        Json entry = Json::object();
        entry.set("text", join(written_items(setting), "\n")).set("from", setting.place);
        if (declared->measure) {
            entry.set("value", declared->number(machine));
            entry.set("unit", base_unit(*declared->measure));
        }
        keys.set(declared->key, std::move(entry));
        if (setting.basis.empty()) continue;
        assumed.set(
            declared->key,
            Json::object().set("basis", setting.basis).set("fixed_default", declared->fallback));
    }
    Json peaks = Json::object();
    for (const NumberFormat format : machine.cluster.formats) {
        peaks.set(name(format), peak_flops(machine, format));
    }
    Json derived = Json::object();
    const Count meshes = interlink::mesh_count(machine);
    derived.set("clusters", machine.cluster_count() * meshes)
        .set("vector_cores", machine.vector_core_count() * meshes)
        .set("round_trip_cycles", machine.round_trip())
        .set("round_trip_ns", machine.nanoseconds(machine.round_trip().real()))
        .set("peak_flops_per_s", std::move(peaks))
        .set("gmem_bytes_per_s",
             machine.peak_gmem_bandwidth() * machine.clock_hz * static_cast<double>(meshes));
    Json areas = Json::object();
    for (const AreaPart& part : area_by_part(machine)) areas.set(part.name, part.mm2);
    derived.set("area_mm2", area_mm2(machine)).set("area_by_part_mm2", std::move(areas));
    Json report = Json::object();
    report.set("schema", kReportSchema)
        .set("keys", std::move(keys))
        .set("derived", std::move(derived))
        .set("assumed", std::move(assumed));
    return report;
}

std::string key_reference() {
    std::string text =
        "# Config keys\n\nThis page is the output of `tpusim config --keys`. "
        "[config.md](config.md) explains the files and the units.\n";
    std::optional<std::string_view> section;
    for (const Parameter* declared : by_section()) {
        if (section != section_of(*declared)) {
            section = section_of(*declared);
            if (!section_of(*declared).empty()) {
                text += fmt::format("\n## {}\n", section_of(*declared));
            }
            text += "\n| Key | Unit | Default | Range | Meaning |\n|---|---|---|---|---|\n";
        }
        text += reference_row(*declared);
    }
    return text;
}

}  // namespace tpusim
