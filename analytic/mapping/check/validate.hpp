#pragma once

#include "analytic/mapping/nest.hpp"

namespace tpusim::mapping {

/// The nest of a valid study. Refuses any other, with the place, the numbers and fixes; each fix
/// that the message offers has been tried and leaves a valid mapping.
Nest validate(const Study& study);

}  // namespace tpusim::mapping
