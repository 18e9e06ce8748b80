#include "analytic/mapping/explain.hpp"

#include <algorithm>

#include "analytic/mapping/count/footprint.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

/// "P" where one loop runs over P; otherwise "P by 4".
std::string loop_name(const Study& study, const Nest& nest, const NestLoop& loop) {
    const std::string& name = study.problem.dimensions[loop.dimension].name;
    const auto loops =
        std::count_if(nest.loops.begin(), nest.loops.end(),
                      [&](const NestLoop& other) { return other.dimension == loop.dimension; });
    return loops == 1 ? name : fmt::format("{} by {}", name, grouped(loop.tile));
}

std::size_t depth_of(const Nest& nest, const Access& access) {
    return std::find_if(nest.keeps.begin(), nest.keeps.end(),
                        [&](const Keep& keep) {
                            return keep.level == access.level && keep.tensor == access.tensor;
                        })
        ->depth;
}

class Explainer {
public:
    Explainer(const Study& study, const Evaluation& result, const Access& access)
        : study_(study),
          result_(result),
          access_(access),
          tensor_(study.problem.tensors[access.tensor]),
          nest_(resolve(study.problem, study.mapping)),
          depth_(depth_of(nest_, access)),
          footprint_(nest_, depth_) {}

    [[nodiscard]] std::vector<Derivation> all() const {
        std::vector<Derivation> figures = {tile(), partition(), arrivals(), fills()};
        if (tensor_.is_output) figures.push_back({"updates", access_.each.updates, {served()}});
        figures.push_back(reads());
        return figures;
    }

private:
    /// "R + 2*P", or with the lengths of a tile "R:3 + 2*P:4".
    [[nodiscard]] std::string rank_text(const Rank& rank, bool with_lengths) const {
        std::vector<std::string> terms;
        for (const Term& term : rank) {
            terms.push_back((term.coefficient > 1 ? fmt::format("{}*", term.coefficient) : "") +
                            study_.problem.dimensions[term.dimension].name);
            if (with_lengths)
                terms.back() += fmt::format(":{}", nest_.extent(term.dimension, depth_));
        }
        return join(terms, " + ");
    }

    template <typename Size>
    [[nodiscard]] std::string product_of_ranks(const Size& size, bool with_lengths) const {
        std::vector<std::string> factors;
        for (const Rank& rank : tensor_.ranks) {
            factors.push_back(fmt::format("{} [{}]", grouped(size(rank)),
                                          rank_text(rank, with_lengths && rank.size() > 1)));
        }
        return factors.empty() ? "a scalar" : join(factors, " x ");
    }

    [[nodiscard]] Derivation tile() const {
        const auto size = [&](const Rank& rank) { return footprint_.first_tile(rank); };
        Derivation figure{"tile", access_.tile_size, {product_of_ranks(size, true)}};
        const Count reserved = reserved_size(tensor_, nest_, depth_);
        if (reserved > access_.tile_size) {
            figure.steps[0] +=
                fmt::format("; with its gaps it takes room for {}", grouped(reserved));
        }
        return figure;
    }

    [[nodiscard]] Derivation partition() const {
        const auto size = [&](const Rank& rank) { return footprint_.partition(rank); };
        return {"partition",
                access_.partition_size,
                {product_of_ranks(size, false) + ", each counted once"}};
    }

    [[nodiscard]] Derivation arrivals() const {
        Derivation figure{
            "arrivals", access_.each.arrivals, {grouped(access_.tile_size) + " in the first tile"}};
        for (std::size_t position = depth_; position-- > 0;) {
            if (nest_.loops[position].is_spatial()) continue;
            const Advance advance = footprint_.advance(tensor_, position);
            const char* what = advance.brought == 0                ? "the tile stays"
                               : advance.brought == advance.needed ? "a whole tile"
                                                                   : "the window slides";
            const std::string each =
                advance.brought % advance.times == 0
                    ? fmt::format(" x {} new", grouped(advance.brought / advance.times))
                    : "";
            figure.steps.push_back(
                fmt::format("+ {} from the loop over {}: {} {}{} ({})", grouped(advance.brought),
                            loop_name(study_, nest_, nest_.loops[position]), grouped(advance.times),
                            advance.times == 1 ? "advance" : "advances", each, what));
        }
        return figure;
    }

    [[nodiscard]] static std::string less_first_touches(Count elided) {
        if (elided == 0) return "";
        return fmt::format(" - {} first touches, which start at zero", grouped(elided));
    }

    [[nodiscard]] Derivation fills() const {
        const Traffic& each = access_.each;
        return {"fills",
                each.fills,
                {access_.is_outermost ? "no level further out keeps it"
                                      : grouped(each.arrivals) + " arrivals" +
                                            less_first_touches(each.arrivals - each.fills)}};
    }

    [[nodiscard]] std::string served() const {
        const Access* child =
            access_.child ? result_.find(*access_.child, access_.tensor) : nullptr;
        const Count first = child != nullptr ? child->each.arrivals : result_.demands[0].amount;
        const std::string what =
            child != nullptr ? "arrivals at " + study_.architecture.levels[child->level].name
                             : "computes of " + study_.architecture.multiplier.name;
        const Count served = tensor_.is_output ? access_.each.updates : access_.each.reads;
        std::string text = fmt::format("{} {}", grouped(first), what);
        if (served != first * access_.groups) {
            text += fmt::format(" in the first of {} groups + {} in the others, some shorter",
                                grouped(access_.groups), grouped(served - first));
        } else if (access_.groups > 1) {
            text += fmt::format(" x {} groups with different tiles", grouped(access_.groups));
        }
        if (access_.mean_multicast > 1) {
            text += fmt::format("; on average {:.4g} units {}", access_.mean_multicast,
                                tensor_.is_output ? "add up to one update" : "share one read");
        }
        return text;
    }

    [[nodiscard]] Derivation reads() const {
        const Traffic& each = access_.each;
        return {"reads",
                each.reads,
                {tensor_.is_output ? grouped(each.updates) + " updates" +
                                         less_first_touches(each.updates - each.reads)
                                   : served()}};
    }

    const Study& study_;
    const Evaluation& result_;
    const Access& access_;
    const Tensor& tensor_;
    Nest nest_;
    std::size_t depth_;
    Footprint footprint_;
};

std::string loop_line(const Study& study, const Nest& nest, std::size_t position) {
    const NestLoop& loop = nest.loops[position];
    std::string line =
        fmt::format("{} {}: {} {}", loop.axis ? "spread" : "for", loop_name(study, nest, loop),
                    grouped(loop.trips), loop.axis ? "units" : "trips");
    if (loop.axis) {
        line += " on axis " + study.architecture.levels[loop.level].fanout[*loop.axis].name;
    }
    const Count rest = nest.extent(loop.dimension, position) % loop.tile;
    if (rest != 0) line += fmt::format(", the last with a tile of {}", grouped(rest));
    return line;
}

}  // namespace

std::vector<Derivation> explain(const Study& study, const Evaluation& result,
                                const Access& access) {
    return Explainer(study, result, access).all();
}

std::vector<std::string> nest_lines(const Study& study) {
    const Nest nest = resolve(study.problem, study.mapping);
    std::vector<std::string> lines;
    for (std::size_t depth = 0; depth <= nest.loops.size(); ++depth) {
        const std::string indent(2 * depth, ' ');
        const Keep* previous = nullptr;
        for (const Keep& keep : nest.keeps) {
            if (keep.depth != depth) continue;
            if (previous != nullptr && previous->level == keep.level) {
                lines.back() += ", ";
            } else {
                lines.push_back(indent + study.architecture.levels[keep.level].name + " keeps ");
            }
            lines.back() += study.problem.tensors[keep.tensor].name;
            previous = &keep;
        }
        lines.push_back(indent + (depth < nest.loops.size() ? loop_line(study, nest, depth)
                                                            : study.architecture.multiplier.name));
    }
    return lines;
}

}  // namespace tpusim::mapping
