#pragma once

#include "isa/io/json.hpp"
#include "sim/sweep/plan/plan.hpp"

namespace tpusim::html {

/// What the page of a sweep needs to write the command of any point.
Json sweep_extras(const sweep::Plan& plan);

/// A sweep's report for its page. Its points repeat the same keys, which would be most of the
/// page, so here each object in a point is a list of values, and "keys" names them once.
Json packed_sweep(const Json& report);

}  // namespace tpusim::html
