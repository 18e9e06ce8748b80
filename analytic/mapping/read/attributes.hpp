#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analytic/mapping/expression/scope.hpp"
#include "isa/io/yaml.hpp"

namespace tpusim::mapping {

using expression::Scope;

/// A YAML value with its expressions worked out. One that has a fault is refused only where it is
/// used, since the files also hold words and formulas for other tools.
struct Attribute {
    std::string key;
    Yaml written;
    expression::Value value;

    // Each refuses a value that is out of range.
    [[nodiscard]] Count count(Count least = 1) const;
    [[nodiscard]] double real() const;
    /// Absent where it is `inf`.
    [[nodiscard]] std::optional<double> rate() const;
    /// From 0 to 1e18, as an energy is.
    [[nodiscard]] double amount() const;
    [[nodiscard]] bool truth() const;
    [[nodiscard]] bool is_infinite() const;
};

Attribute attribute_of(const std::string& key, const Yaml& written, const Scope& scope);

/// The members of a map, which may refer to each other and to the names of `outer`.
class Attributes {
public:
    Attributes() = default;
    /// With `only`, the other keys are left out.
    Attributes(const Yaml& map, const Scope& outer, const std::vector<std::string>& only = {});

    /// Adds those whose keys it lacks.
    void inherit(const Attributes& other);
    void define_in(Scope& scope) const;
    [[nodiscard]] expression::Value as_map() const;
    [[nodiscard]] const std::vector<Attribute>& all() const { return all_; }

    /// By plain_key, or with `keeps_case` only `-` for `_`. A null value counts as absent.
    [[nodiscard]] const Attribute* find(std::string_view key) const;
    /// The first of several spellings.
    [[nodiscard]] const Attribute* find_any(const std::vector<std::string_view>& keys) const;
    [[nodiscard]] std::optional<Count> count(std::string_view key) const;
    [[nodiscard]] std::optional<double> rate(std::string_view key) const;
    [[nodiscard]] double amount(std::string_view key, double otherwise) const;
    /// Refuses `feature` by name unless `key` is absent or has its usual value.
    void require_usual(std::string_view key, double usual, std::string_view feature) const;

    /// Timeloop's front end tells `DEPTH`, a variable, from `depth`.
    bool keeps_case = false;

private:
    std::vector<Attribute> all_;
};

}  // namespace tpusim::mapping
