#include "analytic/mapping/check/structure.hpp"

#include <algorithm>
#include <limits>

#include "isa/base/error.hpp"

namespace tpusim::mapping {
namespace {

/// Each loop on an unevenly cut dimension can double the kinds of tile that are summed.
constexpr std::ptrdiff_t kMostUnevenLoops = 8;

void check_tensor(const Problem& problem, const Tensor& tensor) {
    std::vector<bool> used(problem.dimensions.size());
    for (const Rank& rank : tensor.ranks) {
        if (rank.empty() || rank.size() > kMostTerms) {
            refuse("{}an index of {} adds {} terms; use 1 to {}", at(tensor.place), tensor.name,
                   rank.size(), kMostTerms);
        }
        for (const Term& term : rank) {
            const std::string& name = problem.dimensions.at(term.dimension).name;
            if (term.coefficient < 1) {
                refuse("{}{} has a coefficient of {} in {}; use 1 or more", at(tensor.place), name,
                       term.coefficient, tensor.name);
            }
            if (used[term.dimension]) {
                refuse("{}{} indexes {} twice; a repeated dimension is not supported",
                       at(tensor.place), name, tensor.name);
            }
            used[term.dimension] = true;
        }
    }
}

void check_problem(const Problem& problem) {
    Count computes = 1;
    for (const Dimension& dimension : problem.dimensions) {
        if (dimension.bound < 1) {
            refuse("{}the bound of {} is {}; use 1 or more", at(dimension.place), dimension.name,
                   dimension.bound);
        }
        if (dimension.bound > std::numeric_limits<Count>::max() / computes) {
            refuse("{}with {} the computes pass 2^63; use smaller bounds", at(dimension.place),
                   dimension.name);
        }
        computes *= dimension.bound;
    }
    for (const Tensor& tensor : problem.tensors) check_tensor(problem, tensor);
}

void check_loops(const Study& study) {
    const std::vector<Level>& levels = study.architecture.levels;
    const Loop* outer = nullptr;
    for (const Loop& loop : study.mapping.loops) {
        const std::string& name = study.problem.dimensions.at(loop.dimension).name;
        const Level& level = levels.at(loop.level);
        if (loop.size < 1) {
            refuse("{}the loop over {} has a size of {}; use 1 or more", at(loop.place), name,
                   loop.size);
        }
        if (loop.last && (*loop.last < 1 || *loop.last > loop.size)) {
            refuse("{}the last trip count of {} is {}; use 1 to its factor, {}", at(loop.place),
                   name, *loop.last, loop.size);
        }
        if (loop.axis && *loop.axis >= level.fanout.size()) {
            refuse("{}{} has no such axis below it; make the loop over {} temporal", at(loop.place),
                   level.name, name);
        }
        if (study.mapping.notation == Notation::factors && outer != nullptr &&
            outer->level > loop.level) {
            refuse("{}a loop of {} follows one of an inner level; sort the loops by level",
                   at(loop.place), level.name);
        }
        outer = &loop;
    }
}

void check_loop_counts(const Study& study, const Nest& nest) {
    if (nest.loops.size() > kMostLoops) {
        refuse("{}{} loops run more than once, and the limit is {}; merge some",
               at(study.mapping.place), nest.loops.size(), kMostLoops);
    }
    for (std::size_t i = 0; i < nest.bounds.size(); ++i) {
        if (!nest.uneven[i]) continue;
        const auto loops = std::count_if(nest.loops.begin(), nest.loops.end(),
                                         [&](const NestLoop& loop) { return loop.dimension == i; });
        if (loops > kMostUnevenLoops) {
            refuse("{}{} has a shorter last tile and {} loops, and the limit is {}; merge some",
                   at(study.mapping.place), study.problem.dimensions[i].name, loops,
                   kMostUnevenLoops);
        }
    }
}

void check_sides(const Study& study, const Nest& nest, const Keep& keep) {
    const std::vector<Level>& levels = study.architecture.levels;
    for (std::size_t position = 0; position < nest.loops.size(); ++position) {
        const NestLoop& loop = nest.loops[position];
        const bool outside = loop.level < keep.level;
        if (!loop.is_spatial() || outside == (position < keep.depth)) continue;
        refuse("{}this spatial loop spreads over units {} {}; move it {} where {} keeps {}",
               at(study.mapping.loops[loop.source].place),
               outside ? "that each have their own" : "that share one", levels[keep.level].name,
               outside ? "above" : "below", levels[keep.level].name,
               study.problem.tensors[keep.tensor].name);
    }
}

}  // namespace

std::string at(const std::string& place) { return place.empty() ? "" : place + ": "; }

void check_structure(const Study& study) {
    if (study.architecture.levels.empty()) refuse("the architecture has no storage level; add one");
    check_problem(study.problem);
    check_loops(study);
    for (const Keep& keep : study.mapping.keeps) {
        if (keep.level >= study.architecture.levels.size() ||
            keep.tensor >= study.problem.tensors.size()) {
            refuse("{}a kept tile names a level or a tensor that does not exist", at(keep.place));
        }
    }
}

void check_placement(const Study& study, const Nest& nest) {
    check_loop_counts(study, nest);
    const std::vector<Level>& levels = study.architecture.levels;
    for (auto keep = nest.keeps.begin(); keep != nest.keeps.end(); ++keep) {
        check_sides(study, nest, *keep);
        const std::string& tensor = study.problem.tensors[keep->tensor].name;
        for (auto outer = nest.keeps.begin(); outer != keep; ++outer) {
            if (outer->tensor != keep->tensor) continue;
            if (outer->level == keep->level) {
                refuse("{}{} keeps {} twice; keep one", at(keep->place), levels[keep->level].name,
                       tensor);
            }
            if (outer->depth > keep->depth) {
                refuse("{}{} keeps {} further out than {}, which feeds it; swap the two",
                       at(keep->place), levels[keep->level].name, tensor,
                       levels[outer->level].name);
            }
        }
    }
}

}  // namespace tpusim::mapping
