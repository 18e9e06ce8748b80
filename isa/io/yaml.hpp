#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// A YAML value that knows where it was written. Aliases and `<<` merges are already expanded.
struct Yaml {
    enum class Kind : std::uint8_t { null, scalar, list, map };

    Kind kind = Kind::null;
    /// "file:line"; for a map's value, the line of its key.
    std::string place;
    /// The tag without its "!", as in `!Storage`; empty where there is none.
    std::string tag;
    std::string text;
    std::vector<std::string> keys;
    /// A list's elements, or a map's values in the order of `keys`.
    std::vector<Yaml> items;

    /// Refuses bad syntax, a repeated key, and text beyond the limits on size and nesting.
    static Yaml parse(std::string_view text, const std::string& source);
    static Yaml load(const std::string& path);

    /// Keys match in any letter case.
    [[nodiscard]] const Yaml* find(std::string_view key) const;

    // These refuse a value of the wrong kind, naming the place and `what` it was meant to be.
    const Yaml& operator[](std::string_view key) const;
    [[nodiscard]] const std::string& scalar(std::string_view what) const;
    [[nodiscard]] Count integer(std::string_view what) const;
    [[nodiscard]] double real(std::string_view what) const;
    [[nodiscard]] bool boolean(std::string_view what) const;
    [[nodiscard]] const std::vector<Yaml>& list(std::string_view what) const;
    /// Refuses anything but a map whose keys are all in `known`.
    void allow_only(const std::vector<std::string>& known) const;
};

/// `text` as a YAML scalar, quoted where it must be.
std::string yaml_quoted(std::string_view text);

}  // namespace tpusim
