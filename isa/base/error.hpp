#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

/// Bad usage or input: exit status 2. The text names the place, the cause and a fix.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The simulated machine faulted, hit a hazard or deadlocked: exit status 3.
class MachineFault : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) {
    throw InputError(fmt::vformat(text, fmt::make_format_args(args...)));
}

/// Follows a switch that handles every value of an enum.
[[noreturn]] inline void unknown_kind() { throw std::logic_error("an enum is out of its range"); }

/// "did you mean x?" when one choice is close to `word`, otherwise a list of the choices.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

}  // namespace tpusim
