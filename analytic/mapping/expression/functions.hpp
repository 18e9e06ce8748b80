#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/expression/value.hpp"

namespace tpusim::mapping::expression {

struct Call {
    std::string name;
    std::vector<Value> arguments;
    /// A map.
    Value keywords;

    /// Refuses another number of arguments, and any keyword.
    void takes(std::size_t least, std::size_t most) const;
};

// Each refuses a name that it does not have. A method, a filter or a test gets what it applies to
// as its first argument.
Value call_function(const Call& call);
Value call_method(const Call& call);
Value call_filter(const Call& call);
Value call_test(const Call& call);

}  // namespace tpusim::mapping::expression
