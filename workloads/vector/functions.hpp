#pragma once

#include <span>
#include <string_view>

#include "workloads/vector/code.hpp"

namespace tpusim {

/// A function of one element.
struct Function {
    std::string_view name;
    std::string_view formula;
    /// Replaces v0 with its result, and may use v1 to v3.
    void (*write)(Code&);
    double (*exact)(double);
};

/// The first is `copy`, which changes nothing.
std::span<const Function> functions();
/// It must exist; "none" is `copy`.
const Function& function_named(std::string_view name);

}  // namespace tpusim
