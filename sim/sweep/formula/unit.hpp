#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tpusim::sweep {

/// A product of named units, such as GB/s. The base units are seconds, bytes, joules and metres.
/// A cycle is a time, whose length only a machine's clock gives.
class FormulaUnit {
public:
    FormulaUnit() = default;
    /// One unit, in any letter case that leaves no doubt.
    static std::optional<FormulaUnit> named(std::string_view name);
    /// "did you mean ms?", for a name that is none.
    static std::string advice_on(std::string_view name);

    /// This, times `other` to a power. Refuses a power that no quantity has.
    [[nodiscard]] FormulaUnit times(const FormulaUnit& other, int power = 1) const;

    [[nodiscard]] bool measures_same_as(const FormulaUnit& other) const;
    /// Whether its parts cancel, as in ns/s.
    [[nodiscard]] bool is_plain() const { return measures_same_as({}); }
    /// One of it in base units, with a cycle as a second.
    [[nodiscard]] double scale() const;
    [[nodiscard]] int power_of_cycles() const;
    /// "GB/s", "1/s/W"; empty for none.
    [[nodiscard]] std::string text() const;

private:
    [[nodiscard]] std::array<int, 4> dimension() const;

    /// By position in the table of units.
    std::map<std::size_t, int> powers_;
};

}  // namespace tpusim::sweep
