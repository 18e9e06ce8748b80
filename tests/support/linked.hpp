#pragma once

#include <string>
#include <vector>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/config.hpp"

namespace tpusim::test {

/// A machine's name and then its overrides, with spaces between.
inline Machine linked_machine(const std::string& text) {
    const std::vector<std::string_view> parts = words(text);
    return load_machine(std::string(parts.front()), {parts.begin() + 1, parts.end()});
}

/// What `work` is refused with; empty where it is not.
template <typename Work>
std::string refusal_from(const Work& work) {
    try {
        work();
    } catch (const InputError& error) {
        return error.what();
    }
    return "";
}

}  // namespace tpusim::test
