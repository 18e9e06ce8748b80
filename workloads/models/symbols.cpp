#include "workloads/models/symbols.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

struct SizeFactor {
    bool divides = false;
    /// Empty for a number.
    std::string symbol;
    Count number = 0;
};

bool is_symbol_name(std::string_view text) {
    return !text.empty() && (text.front() < '0' || text.front() > '9') &&
           text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") ==
               std::string_view::npos;
}

std::vector<SizeFactor> factors_of(const Yaml& size) {
    const std::string text = lowercase(size.scalar("a size"));
    std::vector<SizeFactor> factors;
    for (const std::string_view product : split(text, '*')) {
        bool divides = false;
        for (const std::string_view piece : split(product, '/')) {
            const std::string_view word = trim(piece);
            if (const std::optional<Count> number = parse_integer(word)) {
                factors.push_back({divides, "", *number});
            } else if (is_symbol_name(word)) {
                factors.push_back({divides, std::string(word)});
            } else {
                refuse("{}: '{}' is no size; write whole numbers and names, joined by * or /",
                       size.place, excerpt(size.text));
            }
            divides = true;
        }
    }
    return factors;
}

}  // namespace

void Symbols::declare(const Yaml& size, const std::string& user) {
    for (const SizeFactor& factor : factors_of(size)) {
        if (!factor.symbol.empty()) declare(factor.symbol, user);
    }
}

void Symbols::declare(const std::string& symbol, const std::string& user) {
    const auto same = [&](const auto& declared) { return declared.first == symbol; };
    if (std::none_of(declared_.begin(), declared_.end(), same))
        declared_.emplace_back(symbol, user);
}

void Symbols::bind_given(const Dims& dims) {
    std::vector<std::string> known;
    Dims unknown = dims;
    for (const auto& [symbol, user] : declared_) {
        known.push_back(fmt::format("{} ({})", symbol, user));
        unknown.erase(symbol);
    }
    if (!unknown.empty()) {
        refuse("--dim {}: the workload has no such dim; it has {}", excerpt(unknown.begin()->first),
               known.empty() ? "none" : join(known, ", "));
    }
    values_ = given_ = dims;
}

void Symbols::bind(const std::string& symbol, Count value) { values_.emplace(symbol, value); }

std::optional<std::string> Symbols::open_symbol(const Yaml& size) const {
    const std::vector<SizeFactor> factors = factors_of(size);
    if (factors.size() > 1 || factors[0].symbol.empty() || values_.contains(factors[0].symbol)) {
        return std::nullopt;
    }
    return factors[0].symbol;
}

Count Symbols::evaluate(const Yaml& size, Count least) const {
    Count result = 1;
    for (const auto& [divides, symbol, number] : factors_of(size)) {
        if (!symbol.empty() && !values_.contains(symbol)) {
            refuse("{}: dim {} has no value; add --dim {}=N", size.place, symbol, symbol);
        }
        const Count value = symbol.empty() ? number : values_.at(symbol);
        if (divides && (value < 1 || result % value != 0)) {
            refuse("{}: in '{}', {} does not divide {}; choose dims that do", size.place,
                   excerpt(size.text), value, result);
        }
        result = divides ? result / value : checked_mul(result, value);
    }
    if (result < least) {
        refuse("{}: '{}' is {}; it must be {} or more", size.place, excerpt(size.text), result,
               least);
    }
    return result;
}

std::vector<std::string> Symbols::explain(const Yaml& size) const {
    std::vector<std::string> values;
    for (const SizeFactor& factor : factors_of(size)) {
        if (factor.symbol.empty()) continue;
        const auto value = values_.find(factor.symbol);
        values.push_back(value == values_.end()
                             ? fmt::format("no --dim {}", factor.symbol)
                             : fmt::format("{}{}={}",
                                           given_.contains(factor.symbol) ? "--dim " : "",
                                           factor.symbol, value->second));
    }
    return values;
}

}  // namespace tpusim
