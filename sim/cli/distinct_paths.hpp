#pragma once

#include <map>

#include "sim/cli/options.hpp"

namespace tpusim {

/// Refuses a command line on which an output would replace an input or another output.
void require_distinct_paths(const Arguments& arguments);

/// Every NAME=PATH of a repeatable flag. Names are in lower case.
std::map<std::string, std::string> named_paths(const Arguments& arguments, const std::string& flag);

}  // namespace tpusim
