#include "isa/program/operand.hpp"

#include <algorithm>

namespace tpusim {

Affine Affine::index(std::size_t position) {
    Affine term;
    term.coefficients_.resize(position + 1);
    term.coefficients_.back() = 1;
    return term;
}

void Affine::drop_trailing_zeros() {
    while (!coefficients_.empty() && coefficients_.back() == 0) coefficients_.pop_back();
}

Affine operator+(Affine a, const Affine& b) {
    a.constant_ = checked_add(a.constant_, b.constant_);
    a.coefficients_.resize(std::max(a.coefficients_.size(), b.coefficients_.size()));
    for (std::size_t i = 0; i < b.coefficients_.size(); ++i) {
        a.coefficients_[i] = checked_add(a.coefficients_[i], b.coefficients_[i]);
    }
    a.drop_trailing_zeros();
    return a;
}

Affine operator*(Affine a, Count factor) {
    a.constant_ = checked_mul(a.constant_, factor);
    for (Count& coefficient : a.coefficients_) coefficient = checked_mul(coefficient, factor);
    a.drop_trailing_zeros();
    return a;
}

}  // namespace tpusim
