#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/io/yaml.hpp"
#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// The symbolic dims of a workload file. A size there is whole numbers and symbols, joined by
/// `*` and `/`.
class Symbols {
public:
    /// Notes that `user`, such as "stage up", names the symbols in this size.
    void declare(const Yaml& size, const std::string& user);
    void declare(const std::string& symbol, const std::string& user);
    /// Refuses a name that nothing declares.
    void bind_given(const Dims& dims);
    /// The first value stays.
    void bind(const std::string& symbol, Count value);

    /// Where a size is one symbol that has no value yet, that symbol.
    [[nodiscard]] std::optional<std::string> open_symbol(const Yaml& size) const;
    /// Refuses a symbol with no value, and a result that is not a whole number of `least` or more.
    [[nodiscard]] Count evaluate(const Yaml& size, Count least = 1) const;
    /// Each symbol in a size with its value, for a message.
    [[nodiscard]] std::vector<std::string> explain(const Yaml& size) const;

private:
    /// Symbols and their first users, in the file's order.
    std::vector<std::pair<std::string, std::string>> declared_;
    Dims values_;
    Dims given_;
};

}  // namespace tpusim
