#include "sim/compile/routes.hpp"

#include <algorithm>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/report/table.hpp"

namespace tpusim {

void RouteComparison::simulate_routes(const Machine& machine) {
    for (const RouteCandidate& route : choice_.routes) {
        simulated_.emplace_back(route.program, machine);
    }
}

std::size_t RouteComparison::fastest() const {
    const auto order = [](const CandidateRun& run) {
        return std::pair(!run.cycles(), run.cycles());
    };
    return std::ranges::min_element(simulated_, {}, order) - simulated_.begin();
}

bool RouteComparison::agrees() const {
    return std::ranges::none_of(choice_.routes, [&](const RouteCandidate& route) {
        return route.offer.credits < choice_.routes[fastest()].offer.credits;
    });
}

std::string RouteComparison::table() const {
    const bool simulated = !simulated_.empty();
    TableRows rows = {
        {"route", "a byte", "credits", "link credits", simulated ? "simulated cycles" : ""}};
    for (std::size_t i = 0; i < choice_.routes.size(); ++i) {
        const RouteCandidate& route = choice_.routes[i];
        rows.push_back({route.name(), fmt::format("{:g}", route.offer.credits_per_byte),
                        grouped(checked_round(route.offer.credits)),
                        grouped(checked_round(choice_.links.credits)),
                        simulated ? simulated_[i].cell() : "", route.taken ? "taken" : ""});
    }
    const bool linked = choice_.meshes > 1;
    constexpr std::ptrdiff_t kLinkColumn = 3;
    for (auto& row : rows) {
        if (!linked) row.erase(row.begin() + kLinkColumn);
    }
    const std::string over = linked
                                 ? fmt::format(" over {} meshes, of which {} change mesh",
                                               choice_.meshes, binary_size(choice_.links.crossing))
                                 : "";
    std::string text =
        fmt::format("relayout of {}, {}{}\n{}", excerpt(choice_.tensor), binary_size(choice_.bytes),
                    over, table_text(rows, linked ? "<>>>><" : "<>>><"));
    for (std::size_t i = 0; i < simulated_.size(); ++i) {
        text += simulated_[i].footnote(choice_.routes[i].name());
    }
    if (!simulated || !simulated_[fastest()].cycles()) return text;
    return text + fmt::format("  The simulator {} with the credits: {} is the fastest.\n",
                              agrees() ? "agrees" : "does not agree",
                              choice_.routes[fastest()].name());
}

Json RouteComparison::json() const {
    Json routes = Json::array();
    for (std::size_t i = 0; i < choice_.routes.size(); ++i) {
        const RouteCandidate& route = choice_.routes[i];
        Json json = Json::object();
        json.set("route", route.name())
            .set("credits_per_byte", route.offer.credits_per_byte)
            .set("credits", route.offer.credits)
            .set("taken", route.taken);
        if (!simulated_.empty()) simulated_[i].add_to(json);
        routes.push(std::move(json));
    }
    Json json = Json::object();
    json.set("tensor", choice_.tensor).set("bytes", choice_.bytes).set("routes", std::move(routes));
    json.set("meshes", choice_.meshes)
        .set("crossing_bytes", choice_.links.crossing)
        .set("link_credits", choice_.links.credits);
    if (!simulated_.empty() && simulated_[fastest()].cycles()) {
        json.set("simulator_agrees", agrees());
    }
    return json;
}

}  // namespace tpusim
