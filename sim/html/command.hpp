#pragma once

#include "isa/io/json.hpp"
#include "sim/cli/options.hpp"

namespace tpusim::html {

/// `extras` with the command line that makes the page's figures again: its name, its `flags` as
/// pairs and its `positional` words. Flags that write files are left out, so that a copy of the
/// command replaces none.
Json with_command(Json extras, const Arguments& arguments);

}  // namespace tpusim::html
