#include "workloads/mapping/contraction.hpp"

#include <algorithm>

#include "analytic/mapping/check/structure.hpp"
#include "analytic/mapping/nest.hpp"
#include "isa/base/error.hpp"

namespace tpusim::lowering {
namespace {

using mapping::at;

void require_plain_result(const mapping::Tensor& result, const mapping::Problem& problem) {
    for (const mapping::Rank& rank : result.ranks) {
        const bool has_gaps = std::ranges::any_of(rank, [&](const mapping::Term& term) {
            return term.coefficient != 1 && problem.dimensions[term.dimension].bound > 1;
        });
        if (!has_gaps && !is_window(rank, problem)) continue;
        refuse(
            "{}an index of the output {} has a sum or a stride, and a drain cannot scatter; "
            "index it by single dimensions",
            at(result.place), result.name);
    }
}

}  // namespace

Contraction::Contraction(const mapping::Problem& problem) {
    const auto outputs = std::ranges::count(problem.tensors, true, &mapping::Tensor::is_output);
    if (problem.tensors.size() != tensors.size() || outputs != 1) {
        refuse(
            "{}the array multiplies two inputs into one output, and the problem has {} and {}; "
            "list three tensors, and mark the output read-write",
            at(problem.tensors.front().place), std::ssize(problem.tensors) - outputs, outputs);
    }
    for (std::size_t i = 0, inputs = 0; i < tensors.size(); ++i) {
        tensors[problem.tensors[i].is_output ? std::size_t{kResult} : inputs++] = i;
    }
    require_plain_result(problem.tensors[tensors[kResult]], problem);
    for (const mapping::Dimension& dimension : problem.dimensions) {
        const auto in = [&](Operand operand) {
            return mapping::uses(problem.tensors[tensors[operand]], roles.size());
        };
        if (dimension.bound > 1 && std::ranges::count_if(kOperands, in) < 2) {
            refuse(
                "{}{} indexes fewer than two tensors, so it is no row, column or sum of a "
                "product; give it a bound of 1",
                at(dimension.place), dimension.name);
        }
        roles.push_back(!in(kResult) ? Role::sum
                        : !in(kB)    ? Role::row
                        : !in(kA)    ? Role::column
                                     : Role::batch);
    }
}

bool Contraction::indexes(Operand operand, std::size_t dimension) const {
    constexpr std::array kUnused = {Role::column, Role::row, Role::sum};
    return roles[dimension] != kUnused[operand];
}

bool is_window(const mapping::Rank& rank, const mapping::Problem& problem) {
    return std::ranges::count_if(rank, [&](const mapping::Term& term) {
               return problem.dimensions[term.dimension].bound > 1;
           }) > 1;
}

bool is_in_window(const mapping::Tensor& tensor, std::size_t dimension,
                  const mapping::Problem& problem) {
    return std::ranges::any_of(tensor.ranks, [&](const mapping::Rank& rank) {
        return is_window(rank, problem) &&
               std::ranges::count(rank, dimension, &mapping::Term::dimension) > 0;
    });
}

std::vector<Count> shape_of(const mapping::Tensor& tensor, const mapping::Problem& problem) {
    std::vector<Count> shape;
    for (const mapping::Rank& rank : tensor.ranks) {
        Count& length = shape.emplace_back(1);
        for (const mapping::Term& term : rank) {
            const Count reach = problem.dimensions[term.dimension].bound - 1;
            length = checked_add(length, checked_mul(term.coefficient, reach));
        }
    }
    return shape;
}

std::vector<Count> dimension_strides(const mapping::Tensor& tensor,
                                     const mapping::Problem& problem) {
    const std::vector<Count> shape = shape_of(tensor, problem);
    std::vector<Count> strides(problem.dimensions.size());
    Count stride = 1;
    for (std::size_t i = shape.size(); i-- > 0; stride = checked_mul(stride, shape[i])) {
        for (const mapping::Term& term : tensor.ranks[i]) {
            strides[term.dimension] = checked_mul(stride, term.coefficient);
        }
    }
    return strides;
}

}  // namespace tpusim::lowering
