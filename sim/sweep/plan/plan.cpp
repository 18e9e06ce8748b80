#include "sim/sweep/plan/plan.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/crc32.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "isa/machine/parameters.hpp"
#include "workloads/graph/kernel.hpp"

namespace tpusim::sweep {
namespace {

constexpr std::string_view kPlanFormat = "tpusim-sweep";

std::string digest_of(std::string_view bytes) { return fmt::format("{:08x}", crc32(bytes)); }

/// Of what the keys come to, so it follows `extends` and ignores comments.
std::string config_digest(const std::string& location) {
    const Config config = Config::load(location);
    std::string settings;
    for (const Parameter& declared : parameters()) settings += config.setting(declared).text + '\0';
    return digest_of(settings);
}

Json strings_json(const std::vector<std::string>& strings) {
    Json list = Json::array();
    for (const std::string& text : strings) list.push(text);
    return list;
}

Json inputs_json(const std::map<std::string, Input>& inputs, bool with_locations) {
    Json json = Json::object();
    for (const auto& [name, input] : inputs) {
        Json entry = Json::object().set("digest", input.digest);
        if (with_locations) entry.set("location", input.location);
        json.set(name, std::move(entry));
    }
    return json;
}

std::map<std::string, Input> inputs_from_json(const Json& json) {
    std::map<std::string, Input> inputs;
    for (const std::string& name : json.keys()) {
        inputs[name] = {json[name]["location"].text(), json[name]["digest"].text()};
    }
    return inputs;
}

/// The members that decide the figures. Inputs may move without making it another sweep.
Json deciding_json(const Plan& plan) {
    Json vary = Json::object();
    for (const Axis& axis : plan.axes) vary.set(axis.name(), strings_json(axis.values));
    Json json = Json::object();
    json.set("fixed", point_json(plan.fixed)).set("vary", std::move(vary));
    json.set("compile_once", plan.compile_once);
    json.set("cycle_limit", plan.cycle_limit ? Json(*plan.cycle_limit) : Json());
    json.set("configs", inputs_json(plan.configs, false));
    json.set("programs", inputs_json(plan.programs, false));
    json.set("tpusim", plan.tpusim_version);
    // Only where they are used, so that an earlier release's sweeps keep their identity.
    if (plan.advises) json.set("advice", true);
    if (!plan.kernels.empty()) json.set("kernels", inputs_json(plan.kernels, false));
    if (plan.workloads.empty()) return json;
    Json workloads = Json::object();
    for (const auto& [name, workload] : plan.workloads)
        workloads.set(name, point_json(workload.keys));
    json.set("workloads", std::move(workloads));
    return json;
}

Point point_from_json(const Json& json) {
    Point point;
    for (const std::string& key : json.keys()) point[key] = json[key].text();
    return point;
}

void add_scoring_json(Json& json, const Plan& plan) {
    Json derived = Json::object();
    for (const WrittenFormula& column : plan.derived) derived.set(column.name, column.text);
    Json constraints = Json::array();
    for (const WrittenFormula& constraint : plan.constraints) constraints.push(constraint.text);
    Json weights = Json::object();
    for (const auto& [name, workload] : plan.workloads) weights.set(name, workload.weight);
    json.set("derived", std::move(derived)).set("constraints", std::move(constraints));
    json.set("together", strings_json(plan.together)).set("weights", std::move(weights));
}

/// An earlier release's file has none of these members.
void read_scoring(const Json& json, Plan& plan) {
    if (json.find("derived") == nullptr) return;
    for (const std::string& name : json["derived"].keys())
        plan.derived.push_back({name, json["derived"][name].text(), "derived " + excerpt(name)});
    for (const Json& text : json["constraints"].items())
        plan.constraints.push_back({"", text.text(), "constraint"});
    for (const Json& axis : json["together"].items()) plan.together.push_back(axis.text());
}

/// The first member that only one of two objects has, or that they disagree on.
std::optional<std::string> differing_member(const Json& a, const Json& b) {
    for (const Json* side : {&a, &b}) {
        for (const std::string& key : side->keys()) {
            if (a.find(key) == nullptr || b.find(key) == nullptr) return key;
            if (a[key].compact() != b[key].compact()) return key;
        }
    }
    return std::nullopt;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> replacements_in(std::string_view value) {
    std::vector<std::pair<std::string, std::string>> replacements;
    if (lowercase(value) == "none") return replacements;
    for (const std::string_view item : split(value, kItemSeparator)) {
        const std::size_t equals = item.find('=');
        if (equals == std::string_view::npos)
            refuse("{}: expected OP=FILE or none, and found '{}'", kReplaceKey, excerpt(item));
        replacements.emplace_back(trim(item.substr(0, equals)), trim(item.substr(equals + 1)));
    }
    return replacements;
}

Count Plan::point_count() const {
    Count count = 1;
    for (const Axis& axis : axes) {
        count *= std::ssize(axis.values);
        if (count > kMostPoints) {
            refuse("the sweep has over {} points, the limit; give fewer values, or split it",
                   grouped(kMostPoints));
        }
    }
    return count;
}

std::vector<Count> coordinates(const std::vector<Axis>& axes, Count index) {
    std::vector<Count> found(axes.size());
    for (std::size_t i = axes.size(); i-- > 0;) {
        found[i] = index % std::ssize(axes[i].values);
        index /= std::ssize(axes[i].values);
    }
    return found;
}

Point Plan::point(Count index) const {
    Point found = fixed;
    const std::vector<Count> at = coordinates(axes, index);
    for (std::size_t i = 0; i < axes.size(); ++i) {
        for (const std::string& key : axes[i].keys) found[key] = axes[i].values[at[i]];
    }
    if (const auto workload = found.extract(kWorkloadKey)) {
        for (const auto& [key, value] : workloads.at(workload.mapped()).keys) found[key] = value;
    }
    return found;
}

std::optional<std::string> Plan::value_at(Count index, const std::string& key) const {
    const std::vector<Count> at = coordinates(axes, index);
    for (std::size_t i = 0; i < axes.size(); ++i) {
        if (std::ranges::count(axes[i].keys, key) > 0) return axes[i].values[at[i]];
    }
    const Point all = point(index);
    return all.contains(key) ? std::optional(all.at(key)) : std::nullopt;
}

std::vector<std::string> Plan::values_of(const std::string& key) const {
    for (const Axis& axis : axes) {
        if (std::count(axis.keys.begin(), axis.keys.end(), key) > 0) return axis.values;
    }
    std::vector<std::string> values;
    if (fixed.contains(key)) values.push_back(fixed.at(key));
    for (const auto& [name, workload] : workloads) {
        if (workload.keys.contains(key)) values.push_back(workload.keys.at(key));
    }
    return values;
}

std::string Plan::identity() const { return digest_of(deciding_json(*this).compact()); }

void Plan::take_fingerprints() {
    tpusim_version = TPUSIM_VERSION;
    for (auto& [name, input] : configs) input.digest = config_digest(input.location);
    for (auto& [name, input] : programs) {
        const bool kernel = find_kernel(input.location) != nullptr;
        input.digest = kernel ? "" : digest_of(read_file(input.location));
    }
    for (auto& [name, input] : kernels) input.digest = digest_of(read_file(input.location));
}

std::string difference(const Plan& plan, const Plan& other) {
    const Json ours = deciding_json(plan);
    const Json theirs = deciding_json(other);
    // Another version has other keys, so its digests differ too, through no change of the user's.
    if (plan.tpusim_version != other.tpusim_version)
        return "it was run by tpusim " + excerpt(plan.tpusim_version);
    const std::optional<std::string> part = differing_member(ours, theirs);
    if (!part) return "";
    if (ours.find(*part) == nullptr || theirs.find(*part) == nullptr ||
        ours[*part].kind() != Json::Kind::object)
        return *part + " differs";
    const std::optional<std::string> name = differing_member(ours[*part], theirs[*part]);
    if (!name) return "its axes are in another order";
    const bool input = part == "configs" || part == "programs" || part == "kernels";
    return excerpt(*name) + (input ? " has changed" : " differs");
}

void require_same_configs(const Plan& plan) {
    if (plan.tpusim_version != TPUSIM_VERSION) return;
    for (const auto& [name, input] : plan.configs) {
        if (config_digest(input.location) == input.digest) continue;
        refuse(
            "{} has changed since the sweep ran, so its keys are not the points'; undo that, or "
            "use only figures in formulas",
            excerpt(name));
    }
}

Json point_json(const Point& point) {
    Json json = Json::object();
    for (const auto& [key, value] : point) json.set(key, value);
    return json;
}

Json plan_json(const Plan& plan) {
    Json json = format_header(kPlanFormat);
    const Json deciding = deciding_json(plan);
    for (const std::string& key : deciding.keys()) json.set(key, deciding[key]);
    json.set("configs", inputs_json(plan.configs, true));
    json.set("programs", inputs_json(plan.programs, true));
    if (!plan.kernels.empty()) json.set("kernels", inputs_json(plan.kernels, true));
    json.set("simulate", plan.simulate).set("rank_by", plan.rank_by);
    json.set("simulate_seconds", plan.simulate_seconds ? Json(*plan.simulate_seconds) : Json());
    add_scoring_json(json, plan);
    return json;
}

Plan plan_from_json(const Json& json) {
    require_format(json, kPlanFormat);
    Plan plan;
    plan.fixed = point_from_json(json["fixed"]);
    for (const std::string& name : json["vary"].keys()) {
        std::vector<std::string> values;
        for (const Json& value : json["vary"][name].items()) values.push_back(value.text());
        plan.axes.push_back(make_axis(name, values));
    }
    for (const std::string& name : plan.values_of(kWorkloadKey))
        plan.workloads[name] = {point_from_json(json["workloads"][name]),
                                json["weights"][name].real()};
    plan.advises = json.find("advice") != nullptr;
    plan.compile_once = json["compile_once"].text() == "true";
    if (!json["cycle_limit"].is_null()) plan.cycle_limit = Cycles(json["cycle_limit"].integer());
    plan.configs = inputs_from_json(json["configs"]);
    plan.programs = inputs_from_json(json["programs"]);
    if (const Json* kernels = json.find("kernels")) plan.kernels = inputs_from_json(*kernels);
    plan.tpusim_version = json["tpusim"].text();
    plan.simulate = std::max<Count>(0, json["simulate"].integer());
    const Json* seconds = json.find("simulate_seconds");
    plan.simulate_seconds.reset();
    if (seconds != nullptr && !seconds->is_null()) {
        plan.simulate_seconds = std::clamp(seconds->real(), 0.0, kMostSimulateSeconds);
    }
    plan.rank_by = json["rank_by"].text();
    read_scoring(json, plan);
    return plan;
}

Json format_header(std::string_view format) {
    return Json::object().set("format", format).set("version", kSweepFormatVersion);
}

void require_format(const Json& json, std::string_view format) {
    const Json* found = json.find("format");
    if (found == nullptr || found->text() != format) refuse("it is no {} file", format);
    if (const Count version = json["version"].integer(); version > kSweepFormatVersion) {
        refuse("it has format version {}, and this tpusim reads up to {}; use a later tpusim",
               version, kSweepFormatVersion);
    }
}

}  // namespace tpusim::sweep
