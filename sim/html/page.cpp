#include "sim/html/page.hpp"

#include <fmt/core.h>

#include "isa/figures/figures.hpp"
#include "sim/html/assets.hpp"

namespace tpusim::html {
namespace {

constexpr std::string_view kPageFrame = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="generator" content="tpusim {version}">
<title>tpusim</title>
<style>
{style}</style>
</head>
<body>
<noscript>This report draws its charts with JavaScript.</noscript>
<main></main>
<script type="application/json" id="data">{data}</script>
<script>
"use strict";
{script}
start(render);
</script>
</body>
</html>
)";

std::string assets_under(std::string_view prefix) {
    std::string text;
    for (const Asset& asset : assets()) {
        if (asset.name.starts_with(prefix)) text += asset.text;
    }
    return text;
}

Json definitions_json() {
    Json by_cause = Json::array();
    for (const CauseDeclaration& cause : causes()) {
        by_cause.push(Json::object().set("name", cause.name).set("meaning", cause.meaning));
    }
    Json counters = Json::array();
    for (const CounterDeclaration& counter : counter_declarations()) {
        counters.push(Json::object()
                          .set("name", counter.name)
                          .set("unit", counter.unit)
                          .set("meaning", counter.meaning));
    }
    return Json::object().set("causes", std::move(by_cause)).set("counters", std::move(counters));
}

/// With no '<' left, no text of a user's can close the element that holds it.
std::string inert(std::string_view json) {
    std::string text;
    text.reserve(json.size());
    for (const char letter : json) {
        if (letter == '<') {
            text += "\\u003c";
        } else {
            text += letter;
        }
    }
    return text;
}

/// A sweep's points repeat the same keys, which would be most of its page. Here each point is a
/// list of values, and "keys" names them once.
Json packed_sweep(const Json& report) {
    Json keys = Json::object();
    const auto pack = [&](const Json& point, std::string_view member) {
        const Json& object = point[member];
        if (object.is_null()) return Json();
        Json names = Json::array();
        Json values = Json::array();
        const bool named = keys.find(member) != nullptr;
        for (std::size_t i = 0; i < object.keys().size(); ++i) {
            if (!object.items()[i].items().empty() || object.keys()[i] == "warnings") continue;
            if (!named) names.push(object.keys()[i]);
            values.push(object.items()[i]);
        }
        if (!named) keys.set(member, std::move(names));
        return values;
    };
    // Only the first reason of each regime is kept.
    Json reasons = Json::object();
    Json points = Json::array();
    for (const Json& point : report["points"].items()) {
        Json row = Json::array();
        for (const char* member : {"values", "analytic", "simulated"})
            row.push(pack(point, member));
        row.push(point["error"]);
        Json regimes = Json::array();
        if (!point["analytic"].is_null()) {
            for (const Json& warning : point["analytic"]["warnings"].items()) {
                regimes.push(warning["regime"]);
                const std::string& regime = warning["regime"].text();
                if (reasons.find(regime) == nullptr) reasons.set(regime, warning["reason"]);
            }
        }
        row.push(std::move(regimes));
        points.push(std::move(row));
    }
    Json packed = Json::object();
    for (const std::string& key : report.keys()) {
        if (key != "points") packed.set(key, report[key]);
    }
    packed.set("reasons", std::move(reasons))
        .set("keys", std::move(keys))
        .set("points", std::move(points));
    return packed;
}

}  // namespace

std::string page_text(Page page, const Json& report, const Json& extras) {
    constexpr std::array kFolders = {"run/", "suite/", "calibration/", "sweep/"};
    const std::string data = fmt::format(
        R"({{"definitions":{},"report":{},"extras":{}}})", definitions_json().compact(),
        page == Page::sweep ? packed_sweep(report).compact() : report.compact(), extras.compact());
    const std::string script =
        assets_under("common/") + assets_under(kFolders[static_cast<std::size_t>(page)]);
    return fmt::format(fmt::runtime(kPageFrame), fmt::arg("version", TPUSIM_VERSION),
                       fmt::arg("style", assets_under("style.css")), fmt::arg("data", inert(data)),
                       fmt::arg("script", script));
}

}  // namespace tpusim::html
