#include "sim/report/advice_report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "isa/base/text.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

double speedup_at(Cycles after, const Findings& findings) {
    return findings.prediction.figures.cycles.real() / std::max(after.real(), 1.0);
}

double saving_at(Cycles after, const Findings& findings) {
    return 1 - 1 / speedup_at(after, findings);
}

/// Several settings go on lines of their own, so that none is cut off. Of several changes that are
/// made together, only the first is given the cycles `after` them.
void add_change_rows(TableRows& rows, const std::string& label, std::optional<Cycles> after,
                     const std::vector<std::string>& settings, const Findings& findings) {
    constexpr std::size_t kWidth = 60;
    rows.push_back({label, "", "", settings.empty() ? "(no key: it is at its best)" : ""});
    if (after) {
        rows.back()[1] = fmt::format("{:.2f}x", speedup_at(*after, findings));
        rows.back()[2] = duration_text(findings.machine.nanoseconds(after->real()));
    }
    for (const std::string& word : settings) {
        if (!rows.back()[3].empty() && rows.back()[3].size() + word.size() >= kWidth)
            rows.push_back({"", "", "", ""});
        std::string& line = rows.back()[3];
        line.append(line.empty() ? "" : " ").append(word);
    }
}

void add_joint_rows(TableRows& rows, const JointImprovement& joint, const Findings& findings) {
    for (std::size_t i = 0; i < joint.resources.size(); ++i) {
        add_change_rows(rows, (i == 0 ? "together, " : "  and ") + joint.resources[i]->phrase(),
                        i == 0 ? std::optional(joint.cycles) : std::nullopt, joint.settings[i],
                        findings);
    }
}

std::string advice_remarks(const Findings& findings) {
    constexpr double kDoubtfulPercent = 10;
    constexpr double kLeastDifference = 0.02;
    std::string text;
    const Advice& advice = *findings.advice;
    if (const std::optional<Cycles> anew = advice.first_recompiled;
        anew && std::abs(anew->real() / advice.same_program.front().cycles.real() - 1) >=
                    kLeastDifference) {
        text += fmt::format(
            "  Compiled anew, the first gives {:.2f}x, {}. --advice recompile does that for "
            "each.\n",
            speedup_at(*anew, findings), duration_text(findings.machine.nanoseconds(anew->real())));
    }
    if (const std::string bottleneck = findings.bottleneck(); has_no_key(bottleneck)) {
        text += fmt::format("  No key sets the rate of {}, so that is not tried.\n", bottleneck);
    }
    if (findings.machine.derives_defaults) {
        text += "  The assumed values stay as they are here. With --set they follow the key.\n";
    }
    if (findings.divergence && std::abs(findings.divergence->percent) > kDoubtfulPercent) {
        text += "  The prediction is far from the simulation, so check these with tpusim diff.\n";
    }
    return text;
}

Json words_json(const std::vector<std::string>& words) {
    Json list = Json::array();
    for (const std::string& word : words) list.push(word);
    return list;
}

Json with_gain(Json json, Cycles after, const Findings& findings) {
    json.set("cycles", after).set("time_ns", findings.machine.nanoseconds(after.real()));
    json.set("speedup", speedup_at(after, findings)).set("saving", saving_at(after, findings));
    return json;
}

}  // namespace

std::string advice_text(const Findings& findings, bool full) {
    constexpr std::size_t kMostShown = 4;
    if (!findings.advice) return "";
    const Advice& advice = *findings.advice;
    TableRows rows = {{"change", "speedup", "predicted", "--set"}};
    std::size_t shown = 0;
    for (const Improvement& each : advice.changes()) {
        if (!full && (shown++ == kMostShown || saving_at(each.cycles, findings) < kLeastHelp))
            break;
        add_change_rows(rows, each.resource->phrase(), each.cycles, each.settings, findings);
    }
    if (advice.together) add_joint_rows(rows, *advice.together, findings);
    return fmt::format(
        "What would help, {}\n{}{}",
        advice.recompiled ? "compiled anew for each change" : "with the same program",
        rows.size() > 1 ? table_text(rows, "<>><")
                        : "  No resource that is twice as good saves 1%.\n",
        advice_remarks(findings));
}

void add_advice_json(Json& json, const Findings& findings) {
    json.set("advice", Json()).set("advice_recompiled", false).set("advice_together", Json());
    if (!findings.advice) return;
    const Advice& advice = *findings.advice;
    Json list = Json::array();
    for (const Improvement& each : advice.changes()) {
        Json entry = Json::object();
        entry.set("resource", each.resource->name).set("change", each.resource->verb());
        entry.set("title", each.resource->phrase());
        entry.set("set", words_json(each.settings)).set("hold", words_json(each.held));
        list.push(with_gain(std::move(entry), each.cycles, findings));
    }
    json.set("advice", std::move(list)).set("advice_recompiled", advice.recompiled.has_value());
    if (!advice.together) return;
    Json names = Json::array();
    for (const MachineResource* resource : advice.together->resources) names.push(resource->name);
    Json settings = Json::array();
    for (const std::vector<std::string>& words : advice.together->settings) {
        for (const std::string& word : words) settings.push(word);
    }
    Json joint = Json::object();
    joint.set("resources", std::move(names)).set("set", std::move(settings));
    json.set("advice_together", with_gain(std::move(joint), advice.together->cycles, findings));
}

Json savings_json(const Findings& findings, std::size_t stage) {
    constexpr double kLeastListed = 0.001;
    Json json = Json::object();
    if (!findings.advice) return json;
    const double least = kLeastListed * findings.prediction.figures.stages[stage].cycles.real();
    for (const Improvement& each : findings.advice->same_program) {
        if (std::abs(each.saved[stage].real()) > least)
            json.set(each.resource->name, each.saved[stage]);
    }
    return json;
}

}  // namespace tpusim
