#include "sim/html/page.hpp"

#include <fmt/format.h>

#include "isa/figures/figures.hpp"
#include "sim/html/assets.hpp"
#include "sim/html/sweep_extras.hpp"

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
