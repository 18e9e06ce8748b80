#pragma once

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"

namespace tpusim::html {

class Overview;

/// What the page of a run needs beyond its JSON report. `overview` is null without a simulation.
Json run_extras(const Findings& findings, const Overview* overview);

}  // namespace tpusim::html
