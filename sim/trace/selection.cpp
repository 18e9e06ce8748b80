#include "sim/trace/selection.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/trace/links.hpp"

namespace tpusim::trace {
namespace {

using Bounds = std::pair<Count, Count>;

/// Two counts about `separator`. An end that is left out is taken from `open`.
std::optional<Bounds> parse_bounds(std::string_view text, std::string_view separator, Bounds open) {
    const std::size_t at = text.find(separator);
    if (at == std::string_view::npos) return {};
    const auto end = [](std::string_view part, Count otherwise) {
        return trim(part).empty() ? otherwise : parse_integer(trim(part)).value_or(-1);
    };
    const Bounds bounds{end(text.substr(0, at), open.first),
                        end(text.substr(at + separator.size()), open.second)};
    if (bounds.first < 0 || bounds.second < 0) return {};
    return bounds;
}

Count units_of_mesh(const Machine& machine) {
    return machine.cluster_count() + machine.vector_core_count();
}

/// The units that "c", "c3" or "v0..7" names. The numbers run on from one mesh to the next.
std::vector<Count> numbered_units(std::string_view item, const Machine& machine) {
    const bool cluster = item[0] == 'c';
    const Count of_mesh = cluster ? machine.cluster_count() : machine.vector_core_count();
    const Count count = of_mesh * interlink::mesh_count(machine);
    const char* kind = cluster ? "clusters" : "vector cores";
    if (count == 0) refuse("--trace-units: {} has no {}; leave them out", machine.name, kind);
    std::string range(item.substr(1));
    if (range.find("..") == std::string::npos) range += ".." + range;
    const std::optional<Bounds> bounds = parse_bounds(range, "..", {0, count - 1});
    if (!bounds || bounds->first > bounds->second || bounds->second >= count) {
        refuse("--trace-units: '{}' is not among the {} of {}, which are {}0..{}", excerpt(item),
               kind, machine.name, item[0], count - 1);
    }
    const Count first = cluster ? 0 : machine.cluster_count();
    std::vector<Count> units;
    for (Count number = bounds->first; number <= bounds->second; ++number) {
        units.push_back(number / of_mesh * units_of_mesh(machine) + first + number % of_mesh);
    }
    return units;
}

/// All those of "m3".
std::vector<Count> units_on_mesh(std::string_view item, const Machine& machine) {
    const std::optional<Count> mesh = parse_integer(item.substr(1));
    if (!mesh) refuse("--trace-units: '{}' names no mesh; write it as m0", excerpt(item));
    interlink::require_mesh("--trace-units", *mesh, machine);
    std::vector<Count> units(units_of_mesh(machine));
    std::iota(units.begin(), units.end(),
              interlink::position_of(machine, *mesh) * std::ssize(units));
    return units;
}

/// That of every mesh.
std::vector<Count> units_in_cell(std::string_view item, const Machine& machine) {
    const std::optional<Bounds> place = parse_bounds(item, ".", {-1, -1});
    if (!place || !machine.core().placed_units) {
        refuse("--trace-units: '{}' names no unit; write clusters as c0..3, vector cores as v0{}",
               excerpt(item), machine.core().placed_units ? ", or cell (1,2) as 1.2" : "");
    }
    const std::vector<Coord> cells = unit_cells(machine.layout);
    std::vector<std::string> names;
    for (Count unit = 0; unit < std::ssize(cells); ++unit) {
        names.push_back(fmt::format("{}.{}", cells[unit].x, cells[unit].y));
        if (Bounds(cells[unit].x, cells[unit].y) != *place) continue;
        std::vector<Count> units(interlink::mesh_count(machine));
        for (Count i = 0; i < std::ssize(units); ++i) units[i] = i * std::ssize(cells) + unit;
        return units;
    }
    refuse("--trace-units: no unit is in cell {}; they are in {}", excerpt(item),
           join(names, ", "));
}

}  // namespace

std::vector<UnitHandle> unit_handles(const Machine& machine) {
    std::vector<UnitHandle> handles;
    for (Count position = 0; position < interlink::mesh_count(machine); ++position) {
        const auto add = [&](UnitKind kind, char letter, Count count) {
            for (Count i = 0; i < count; ++i)
                handles.push_back({kind, fmt::format("{}{}", letter, position * count + i)});
        };
        add(UnitKind::cluster, 'c', machine.cluster_count());
        add(UnitKind::vector, 'v', machine.vector_core_count());
    }
    return handles;
}

void Selection::limit_cycles(std::string_view text) {
    const std::optional<Bounds> bounds = parse_bounds(text, "..", {0, to_.count()});
    if (!bounds || bounds->first >= bounds->second) {
        refuse("--trace-cycles: '{}' is not a window; write it as 1000..5000, 1000.. or ..5000",
               excerpt(text));
    }
    from_ = Cycles(bounds->first);
    to_ = Cycles(bounds->second);
}

void Selection::limit_units(std::string_view text, const Machine& machine) {
    units_.assign(units_of_mesh(machine) * interlink::mesh_count(machine), false);
    for (const std::string_view piece : split(text, ',')) {
        const std::string item = lowercase(trim(piece));
        const bool numbered = item.starts_with('c') || item.starts_with('v');
        const bool mesh = item.starts_with('m') && interlink::is_linked(machine);
        for (const Count unit : numbered ? numbered_units(item, machine)
                                : mesh   ? units_on_mesh(item, machine)
                                         : units_in_cell(item, machine)) {
            units_[unit] = true;
        }
    }
}

}  // namespace tpusim::trace
