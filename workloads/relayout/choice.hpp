#pragma once

#include <string>
#include <vector>

#include "analytic/credits/relayout.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

struct RouteCandidate {
    credits::RouteOffer offer;
    /// This relayout alone, by this route, with no data.
    Program program;
    /// Whether it is the one in the workload's program.
    bool taken = false;

    /// As `--route` takes it: "staging:scatter".
    [[nodiscard]] std::string name() const;
};

/// The routes that one relayout of a workload could take.
struct RelayoutChoice {
    std::string tensor;
    Bytes bytes;
    std::vector<RouteCandidate> routes;
    /// Above 1, the routes' programs run on so many meshes, and cost these link credits too.
    Count meshes = 1;
    credits::LinkTraffic links;
};

}  // namespace tpusim
