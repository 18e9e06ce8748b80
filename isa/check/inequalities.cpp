#include "isa/check/inequalities.hpp"

#include <numeric>

#include "isa/base/error.hpp"

namespace tpusim {
namespace {

/// Elimination can square the number of rows at each step.
constexpr std::size_t kMostRows = 512;

/// Divides by the coefficients' common factor. Whole unknowns let the constant round down.
Affine tightened(const Affine& value) {
    Count divisor = 0;
    for (const Count factor : value.coefficients()) {
        divisor = std::gcd(divisor, checked_sub(0, factor));
    }
    if (divisor <= 1) return value;
    Affine row = value.constant() / divisor - (value.constant() % divisor < 0 ? 1 : 0);
    for (std::size_t i = 0; i < value.coefficients().size(); ++i) {
        row = row + Affine::index(i) * (value.coefficient(i) / divisor);
    }
    return row;
}

}  // namespace

void Inequalities::require(const Affine& value) {
    if (value.is_constant()) {
        contradictory_ = contradictory_ || value.constant() < 0;
        return;
    }
    const Affine row = tightened(value);
    Affine& kept = rows_.try_emplace(row.coefficients(), row).first->second;
    if (row.constant() < kept.constant()) kept = row;
    if (rows_.size() > kMostRows) {
        refuse("the loops' trip counts depend on each other in too many ways; make some constant");
    }
}

void Inequalities::eliminate(std::size_t position) {
    std::vector<Affine> floors;
    std::vector<Affine> ceilings;
    for (auto row = rows_.begin(); row != rows_.end();) {
        const Count factor = row->second.coefficient(position);
        if (factor != 0) (factor > 0 ? floors : ceilings).push_back(row->second);
        row = factor != 0 ? rows_.erase(row) : std::next(row);
    }
    for (const Affine& floor : floors) {
        for (const Affine& ceiling : ceilings) {
            const Count up = floor.coefficient(position);
            const Count down = -ceiling.coefficient(position);
            const Count common = std::gcd(up, down);
            require(floor * (down / common) + ceiling * (up / common));
        }
    }
}

std::optional<Count> Inequalities::upper_bound(std::size_t position) const {
    const auto row = rows_.find((Affine::index(position) * -1).coefficients());
    if (contradictory_ || row == rows_.end()) return std::nullopt;
    return row->second.constant();
}

}  // namespace tpusim
