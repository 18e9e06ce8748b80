#include "workloads/gemm/search.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "analytic/predict.hpp"
#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/build/allocator.hpp"
#include "workloads/build/on_chip_allocator.hpp"
#include "workloads/gemm/frontier.hpp"

namespace tpusim {
namespace {

constexpr double kUnpriced = std::numeric_limits<double>::infinity();
/// A quick search prices this many arrangements, and refines this many of the best.
constexpr Count kArrangements = 72;
constexpr Count kRefined = 8;
/// It then refines up to this many more.
constexpr Count kMostContenders = 16;
/// It ends once this many neighbours of the best have been no better.
constexpr Count kNeighbours = 16;
/// A prediction follows each in-order core that is at work. An arrangement that has more than this
/// counts as several, up to three.
constexpr double kQuickCores = 32;

double effort_to_price(const GemmProblem& problem, const GemmTiling& tiling,
                       const Machine& machine) {
    if (!machine.core().placed_units) return 1;
    const GemmCounts counts(problem, tiling, machine);
    return std::clamp(real(std::min(counts.cores, counts.instances)) / kQuickCores, 1.0, 3.0);
}

class GemmSearch {
public:
    GemmSearch(const GemmProblem& problem, const Machine& machine, const GemmPins& pins,
               const Epilogue* epilogue)
        : problem_(problem),
          machine_(machine),
          epilogue_(epilogue),
          exhaustive_(pins.exhaustive),
          space_(problem, machine, pins, epilogue),
          bound_(make_gemm_bound(problem, machine, epilogue != nullptr)) {}

    std::vector<GemmCandidate> best(Count count) {
        if (space_.needs_grid()) search(true, count);
        if (priced_.empty()) search(false, count);
        std::erase_if(priced_, [](const Priced& each) { return each.cycles == kUnpriced; });
        if (priced_.empty()) {
            if (failure_) throw InputError(*failure_);
            refuse("no tiling fits {}: {}; change or drop the flags that pin it", machine_.name,
                   space_.refusal());
        }
        std::ranges::stable_sort(priced_, {}, &Priced::rank);
        priced_.resize(std::min(count, std::ssize(priced_)));
        std::vector<GemmCandidate> candidates;
        candidates.reserve(priced_.size());
        for (const Priced& each : priced_) {
            candidates.push_back({each.tiling, each.predicted,
                                  gemm_program(problem_, each.tiling, machine_, epilogue_)});
        }
        return candidates;
    }

private:
    using Choice = TilingSpace::Choice;

    struct Priced {
        GemmTiling tiling;
        Cycles predicted;
        double cycles = kUnpriced;
        bool warned = false;
        /// What it moves to and from the DRAM.
        double traffic = 0;

        /// Of tilings that are as quick, the safer has no warning, and then more slack at the DRAM.
        [[nodiscard]] std::tuple<double, bool, double> rank() const {
            return {cycles, warned, traffic};
        }
    };

    /// An arrangement that has been priced, with its best choices so far.
    struct Arranged {
        Priced best;
        double bound = 0;
        bool refined = false;
    };

    void search(bool grids_only, Count count) {
        Frontier frontier(space_, *bound_, grids_only);
        if (exhaustive_) {
            while (const auto arrangement = frontier.take(cycles_of_rank(count))) {
                if (const auto tiling = fit(arrangement->tiling)) price_every_variant(*tiling);
            }
            return;
        }
        // An early refinement gives the later arrangements a better step to start from.
        explore(frontier, kArrangements / 6);
        refine_best(1);
        explore(frontier, kArrangements / 2);
        refine_best(kRefined / 2);
        explore(frontier, kArrangements);
        refine_best(kRefined);
        refine_contenders();
        explore_neighbours(frontier);
        // The runners-up come last, so that asking for them leaves the search as it was.
        while (std::ssize(priced_) < count) {
            const auto arrangement = frontier.take(kUnpriced);
            if (!arrangement) break;
            if (const auto tiling = fit(arrangement->tiling)) price(*tiling);
        }
    }

    /// Prices the most promising arrangements, until there are `total` or none can win.
    void explore(Frontier& frontier, Count total) {
        while (effort_ < real(total)) {
            const auto arrangement = frontier.take(leader_.cycles);
            if (!arrangement) return;
            const auto tiling = fit(arrangement->tiling);
            if (!tiling) continue;
            const Priced priced = first_price(*tiling);
            arranged_.push_back({priced, arrangement->bound});
            effort_ += effort_to_price(problem_, *tiling, machine_);
            if (priced.cycles != kUnpriced) frontier.learn(*arrangement, priced.cycles);
        }
    }

    /// Where the bounds are far too hopeful, the best is more often found beside a near miss.
    void explore_neighbours(Frontier& frontier) {
        if (leader_.cycles == kUnpriced) return;
        for (Count failures = 0; failures < kNeighbours;) {
            const double to_beat = leader_.cycles;
            const auto arrangement = frontier.take_nearest(leader_.tiling, to_beat);
            if (!arrangement) return;
            if (const auto tiling = fit(arrangement->tiling)) {
                Arranged neighbour{first_price(*tiling)};
                if (neighbour.best.cycles < to_beat * greatest_gain_) refine(neighbour);
            }
            failures = leader_.cycles < to_beat ? 0 : failures + 1;
        }
    }

    /// On in-order cores the best step of one arrangement says little of another's, so the
    /// shortest and the longest are tried as well.
    Priced first_price(const GemmTiling& tiling) {
        const Priced fitted = price(tiling);
        if (!machine_.core().placed_units) return fitted;
        std::vector<GemmTiling> steps = space_.vary(tiling, Choice::step);
        steps.push_back(tiling);
        const auto [shortest, longest] = std::ranges::minmax(steps, {}, &GemmTiling::nk);
        const std::array tried = {fitted, price(longest), price(shortest)};
        return std::ranges::min(tried, {}, &Priced::rank);
    }

    [[nodiscard]] std::optional<GemmTiling> fit(const GemmTiling& arrangement) const {
        const TilingSpace::Fitted fitted =
            space_.fitted(arrangement, leader_.cycles != kUnpriced ? &leader_.tiling : nullptr);
        return fitted.objection ? std::nullopt : std::optional(fitted.tiling);
    }

    /// An arrangement may be far over its bound only because of its first choices, so the lowest
    /// bounds are refined as well as the lowest prices.
    void refine_best(Count count) {
        const auto refine_first = [&](const auto& key, Count how_many) {
            std::ranges::stable_sort(arranged_, {}, key);
            for (Count i = 0; i < std::min(how_many, std::ssize(arranged_)); ++i) {
                if (arranged_[i].bound < leader_.cycles) refine(arranged_[i]);
            }
        };
        refine_first([](const Arranged& each) { return each.best.rank(); }, count);
        refine_first([](const Arranged& each) { return each.bound; }, count);
        // A relayed step costs a round trip, so its length matters most there.
        if (!machine_.cluster.relay) return;
        refine_first(
            [](const Arranged& each) {
                return std::pair(each.best.tiling.block() <= 2, each.best.cycles);
            },
            2 * count);
    }

    /// Those that would clearly win, if they gained as much as any has so far.
    void refine_contenders() {
        constexpr double kLeastLead = 1.01;
        std::ranges::stable_sort(arranged_, {},
                                 [](const Arranged& each) { return each.best.rank(); });
        Count left = kMostContenders;
        for (Arranged& each : arranged_) {
            const double at_best = std::max(each.bound, each.best.cycles / greatest_gain_);
            if (each.refined || at_best * kLeastLead >= leader_.cycles) continue;
            if (left-- == 0) return;
            refine(each);
        }
    }

    /// Takes the best value of each choice in turn, until none is better.
    void refine(Arranged& arranged) {
        Priced& best = arranged.best;
        const double first = best.cycles;
        for (GemmTiling before{.gm = 0}; before != best.tiling;) {
            before = best.tiling;
            for (const Choice choice : TilingSpace::kChoices) {
                for (const GemmTiling& other : space_.vary(best.tiling, choice)) {
                    const Priced priced = price(other);
                    if (priced.rank() < best.rank()) best = priced;
                }
            }
        }
        arranged.refined = true;
        if (first != kUnpriced) greatest_gain_ = std::max(greatest_gain_, first / best.cycles);
    }

    void price_every_variant(const GemmTiling& tiling) {
        std::vector<GemmTiling> all = {tiling};
        for (const Choice choice : TilingSpace::kChoices) {
            for (std::size_t i = all.size(); i-- > 0;) {
                const std::vector<GemmTiling> others = space_.vary(all[i], choice);
                all.insert(all.end(), others.begin(), others.end());
            }
        }
        for (const GemmTiling& each : all) price_anew(each);
    }

    Priced price(const GemmTiling& tiling) {
        const auto known = std::ranges::find(priced_, tiling, &Priced::tiling);
        return known != priced_.end() ? *known : price_anew(tiling);
    }

    /// A tiling that the model or the memory cannot take is passed over.
    Priced price_anew(const GemmTiling& tiling) {
        Priced priced{tiling};
        try {
            const Prediction prediction =
                predict(gemm_program(problem_, tiling, machine_, epilogue_), machine_);
            const Figures& figures = prediction.figures;
            priced = {
                tiling, figures.cycles, figures.cycles.real(), !prediction.warnings.empty(),
                real(figures.counters.gmem_read_bytes) + real(figures.counters.gmem_write_bytes)};
        } catch (const InputError& error) {
            if (!failure_) failure_ = error.what();
        }
        if (priced.rank() < leader_.rank()) leader_ = priced;
        return priced_.emplace_back(priced);
    }

    /// What a tiling must beat to be among the best `count`.
    double cycles_of_rank(Count count) {
        if (std::ssize(priced_) < count) return kUnpriced;
        std::ranges::stable_sort(priced_, {}, &Priced::rank);
        priced_.resize(count);
        return priced_.back().cycles;
    }

    const GemmProblem& problem_;
    const Machine& machine_;
    const Epilogue* epilogue_;
    bool exhaustive_;
    TilingSpace space_;
    std::unique_ptr<GemmBound> bound_;
    std::vector<Priced> priced_;
    std::vector<Arranged> arranged_;
    /// How many arrangements those count as.
    double effort_ = 0;
    /// The most that refining has divided a price by.
    double greatest_gain_ = 1;
    Priced leader_;
    /// Why the first tiling that had no price had none.
    std::optional<std::string> failure_;
};

}  // namespace

Program gemm_program(const GemmProblem& problem, const GemmTiling& tiling, const Machine& machine,
                     const Epilogue* epilogue) {
    Program program{.name = "gemm " + tiling_flags(tiling, machine)};
    Allocator allocator(machine);
    GemmOperands operands = gemm_operands(problem, tiling, machine);
    OnChipAllocator chip(machine);
    for (const auto& [name, stored, on_chip] : {std::tuple("a", &operands.a, problem.on_chip.a),
                                                std::tuple("w", &operands.w, problem.on_chip.w),
                                                std::tuple("c", &operands.c, problem.on_chip.c)}) {
        const std::optional<Count> placed = on_chip ? chip.allocate(stored->size()) : std::nullopt;
        stored->address = placed ? *placed : allocator.allocate(name, stored->size());
        program.tensors.push_back({name, stored->address, stored->size()});
    }
    if (operands.partials) {
        operands.partials->address = allocator.allocate("parts", operands.partials->size());
    }
    for (std::optional<Stored>* fused : {&operands.bias, &operands.residual, &operands.mask}) {
        if (!*fused) continue;
        const bool on_chip = fused == &operands.residual && problem.on_chip.residual;
        const std::optional<Count> placed =
            on_chip ? chip.allocate((*fused)->size()) : std::nullopt;
        (*fused)->address = placed ? *placed : allocator.allocate("fused", (*fused)->size());
    }
    program.stages = gemm_stages(problem, tiling, operands, machine, epilogue);
    for (Stage& stage : program.stages) stage.name = stage.name.empty() ? "gemm" : stage.name;
    number_instructions(program);
    return program;
}

std::vector<GemmCandidate> search_gemm(const GemmProblem& problem, const Machine& machine,
                                       const GemmPins& pins, Count count,
                                       const Epilogue* epilogue) {
    return GemmSearch(problem, machine, pins, epilogue).best(count);
}

}  // namespace tpusim
