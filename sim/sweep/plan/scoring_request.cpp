#include "sim/sweep/plan/scoring_request.hpp"

#include <algorithm>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/io/yaml.hpp"

namespace tpusim::sweep {
namespace {

Count simulated_count(const std::string& text) {
    if (lowercase(trim(text)) == "all") return kMostPoints;
    const std::optional<Count> count = parse_integer(trim(text));
    if (!count || *count < 0) refuse("'{}' is neither a number of points nor 'all'", excerpt(text));
    return std::min(*count, kMostPoints);
}

/// Each replaces the plan's column of its name, in that one's place.
void derive_columns(const std::vector<WrittenFormula>& columns, Plan& plan) {
    std::set<std::string> given;
    for (const WrittenFormula& column : columns) {
        if (!given.insert(column.name).second)
            refuse("{}: {} is derived twice; keep one", column.place, excerpt(column.name));
        const auto earlier = std::ranges::find(plan.derived, column.name, &WrittenFormula::name);
        (earlier == plan.derived.end() ? plan.derived.emplace_back() : *earlier) = column;
    }
}

/// The items of a list, or a lone value.
std::vector<const Yaml*> listed_values(const Yaml& value) {
    std::vector<const Yaml*> items;
    if (value.kind != Yaml::Kind::list && value.kind != Yaml::Kind::null) return {&value};
    items.reserve(value.items.size());
    for (const Yaml& item : value.items) items.push_back(&item);
    return items;
}

void read_formulas(const Yaml& file, Plan& plan) {
    if (const Yaml* map = file.find("derived")) {
        if (map->kind != Yaml::Kind::map && map->kind != Yaml::Kind::null)
            refuse("{}: derived: expected NAME: EXPRESSION, one a line", map->place);
        std::vector<WrittenFormula> columns;
        columns.reserve(map->keys.size());
        for (std::size_t i = 0; i < map->keys.size(); ++i) {
            const Yaml& value = map->items[i];
            columns.push_back({lowercase(map->keys[i]), value.scalar(map->keys[i]), value.place});
        }
        derive_columns(columns, plan);
    }
    if (const Yaml* list = file.find("constraints")) {
        for (const Yaml* item : listed_values(*list))
            plan.constraints.push_back({"", item->scalar("constraints"), item->place});
    }
    if (const Yaml* list = file.find("together")) {
        for (const Yaml* item : listed_values(*list))
            plan.together.push_back(lowercase(trim(item->scalar("together"))));
    }
    if (const Yaml* figure = file.find("rank_by")) {
        // With a space after its colon, YAML reads "{max: x}" as a map.
        const bool is_map = figure->kind == Yaml::Kind::map && figure->keys.size() == 1;
        plan.rank_by =
            is_map ? fmt::format("{}:{}", figure->keys[0], figure->items[0].scalar("rank_by"))
                   : figure->scalar("rank_by");
        plan.rank_by_place = figure->place + ": rank_by";
    }
}

}  // namespace

std::vector<Option> selection_flags() {
    return {{"simulate", "N|all",
             "simulate the N points that are predicted best (default: 3, for up to 10 seconds)"},
            {"simulate-seconds", "S", "drop the simulations that have not ended after so long"},
            {"rank-by", "FIGURE",
             "best is least of this figure (default: time_ns), or most of a rate such as "
             "tokens_per_s; or max:EXPRESSION or min:EXPRESSION"},
            {"constraint", "CONDITION",
             "rank only the points that meet this, as in 'area <= 400mm2'; repeatable", true},
            {"derive", "NAME=EXPRESSION",
             "add a column, as in 'per_watt=tokens_per_s / power'; repeatable", true},
            {"together", "AXIS",
             "score the points that differ only along this axis as one design; repeatable", true}};
}

void apply_selection(const Arguments& arguments, Plan& plan) {
    if (const auto count = arguments.text("simulate")) {
        plan.simulate =
            refusing_at([] { return "--simulate"; }, [&] { return simulated_count(*count); });
        plan.simulate_seconds.reset();
    }
    if (const auto seconds = arguments.real("simulate-seconds", 0, kMostSimulateSeconds)) {
        plan.simulate_seconds = seconds;
    }
    if (const auto figure = arguments.text("rank-by")) {
        plan.rank_by = *figure;
        plan.rank_by_place = "--rank-by";
    }
    if (arguments.has("constraint")) plan.constraints.clear();
    for (const std::string& text : arguments.all("constraint"))
        plan.constraints.push_back({"", std::string(trim(text)), "--constraint"});
    if (arguments.has("together")) plan.together.clear();
    for (const std::string& axis : arguments.all("together"))
        plan.together.push_back(lowercase(trim(axis)));
    std::vector<WrittenFormula> columns;
    for (const std::string& text : arguments.all("derive")) {
        const std::size_t equals = text.find('=');
        if (equals == std::string::npos) {
            refuse("--derive {}: expected NAME=EXPRESSION, as in per_watt=tokens_per_s/power",
                   excerpt(text));
        }
        const std::string name = lowercase(trim(text.substr(0, equals)));
        columns.push_back(
            {name, std::string(trim(text.substr(equals + 1))), "--derive " + excerpt(name)});
    }
    derive_columns(columns, plan);
}

void read_selection(const Yaml& file, Plan& plan) {
    if (const Yaml* count = file.find("simulate")) {
        const std::string& text = count->scalar("simulate");
        plan.simulate = refusing_at([&] { return count->place + ": simulate"; },
                                    [&] { return simulated_count(text); });
        plan.simulate_seconds.reset();
    }
    if (const Yaml* seconds = file.find("simulate_seconds")) {
        const Count limit = seconds->integer("simulate_seconds");
        if (limit < 0 || real(limit) > kMostSimulateSeconds) {
            refuse("{}: simulate_seconds must be from 0 to {}", seconds->place,
                   kMostSimulateSeconds);
        }
        plan.simulate_seconds = real(limit);
    }
    read_formulas(file, plan);
}

}  // namespace tpusim::sweep
