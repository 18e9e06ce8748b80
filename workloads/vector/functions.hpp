#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "workloads/graph/kernel.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {

/// A function of one element.
struct Function {
    std::string_view name;
    std::string_view formula;
    /// Replaces v0 with its result, and may use v1 to v3.
    std::function<void(Code&)> write;
    std::function<double(double)> exact;
    /// What function_with() may be given.
    std::vector<RealDeclaration> reals;
    /// It has a pole at zero, or no value below it.
    bool singular = false;
    /// It rounds to whole numbers by a sum, which takes lanes of fp32.
    bool rounds = false;
};

/// The first is `copy`, which changes nothing.
std::span<const Function> functions();
/// It must exist; "none" is `copy`.
const Function& function_named(std::string_view name);
/// The same, with these values for those of its reals that they name.
Function function_with(std::string_view name, const Reals& reals);

}  // namespace tpusim
