#include "workloads/copy/stages.hpp"

#include <algorithm>
#include <numeric>

#include "workloads/copy/piece.hpp"
#include "workloads/vector/pipeline.hpp"

namespace tpusim {
namespace {

using BoxGroup = std::vector<const TileBox*>;

Count words_in(const TileBox& box) { return checked_mul(box.box.trips(), box.tile_words()); }

/// The outermost first: that along which no operand's words lie close together.
std::vector<BoxLoop> outermost_first(const TileBox& box) {
    std::vector<BoxLoop> loops = box.box.loops;
    std::ranges::stable_sort(loops, std::greater(), [&](const BoxLoop& loop) {
        const Count source = std::abs(loop.steps[1]);
        return box.work || source == 0 ? loop.steps[kTarget]
                                       : std::min(loop.steps[kTarget], source);
    });
    return loops;
}

/// How the boxes of one stage are shared among its instances. Each dimension of the grid takes a
/// factor of one loop of every box.
class Sharing {
public:
    Sharing(BoxGroup boxes, const Machine& machine) : boxes_(std::move(boxes)), machine_(&machine) {
        for (const TileBox* box : boxes_) {
            words_ = checked_add(words_, words_in(*box));
            loops_.push_back(outermost_first(*box));
        }
        dimensions_.resize(boxes_.size());
        *this = best_from(0);
    }

    /// A rough figure, to choose by: a launch, and each wave's round trips and bytes.
    [[nodiscard]] double cycles() const {
        const Count cores = machine_->vector_core_count();
        const auto bytes = (kWordBytes * words_).real();
        const auto busy = static_cast<double>(std::min(instances_, cores));
        const double rate =
            std::min(machine_->core_link_bandwidth(), machine_->network_bandwidth() / busy);
        const double wait = machine_->round_trip().real() * static_cast<double>(boxes_.size());
        return machine_->dispatch.launch.real() + machine_->round_trip().real() +
               static_cast<double>(ceil_div(instances_, cores)) *
                   (wait + 2 * bytes / static_cast<double>(instances_) / rate);
    }

    [[nodiscard]] const BoxGroup& boxes() const { return boxes_; }
    [[nodiscard]] std::optional<Grid> grid() const;

private:
    /// The most that divides a loop of the first box and some loop of every other, and those loops.
    [[nodiscard]] std::pair<Count, std::vector<std::size_t>> common_factor(std::size_t loop) const {
        Count factor = loops_.front()[loop].size;
        std::vector<std::size_t> chosen = {loop};
        for (std::size_t box = 1; box < loops_.size() && factor > 1; ++box) {
            const auto shared = [&](const BoxLoop& other) { return std::gcd(factor, other.size); };
            const auto best = std::ranges::max_element(loops_[box], {}, shared);
            factor = best == loops_[box].end() ? 1 : shared(*best);
            chosen.push_back(best - loops_[box].begin());
        }
        return {factor, chosen};
    }

    [[nodiscard]] Sharing with_dimension(Count size, const std::vector<std::size_t>& chosen) const {
        Sharing next = *this;
        if (size == 1) return next;
        next.instances_ *= size;
        for (std::size_t box = 0; box < loops_.size(); ++box) {
            BoxLoop& loop = next.loops_[box][chosen[box]];
            loop.size /= size;
            next.dimensions_[box].push_back(loop.every(loop.size, size));
        }
        return next;
    }

    /// Adds dimensions from the first box's loops, from this one on.
    [[nodiscard]] Sharing best_from(std::size_t loop) const {
        // Fewer would be all overhead.
        constexpr Count kLeastWords = 32;
        constexpr Count kMostWaves = 8;
        const Count cores =
            std::clamp<Count>(words_ / kLeastWords, 1, machine_->vector_core_count());
        const Count room = cores / instances_;
        if (loop == loops_.front().size() || instances_ >= cores) return *this;
        const auto [factor, chosen] = common_factor(loop);
        Sharing best = with_dimension(divisor_up_to(factor, room), chosen).best_from(loop + 1);
        for (Count size = room + 1; size <= std::min(factor, kMostWaves * (room + 1)); ++size) {
            if (factor % size != 0) continue;
            Sharing over = with_dimension(size, chosen);
            if (over.cycles() < best.cycles()) best = std::move(over);
        }
        return best;
    }

    BoxGroup boxes_;
    const Machine* machine_;
    Count words_ = 0;
    Count instances_ = 1;
    /// By box: what is left to each instance, and its steps along the grid's dimensions.
    std::vector<std::vector<BoxLoop>> loops_;
    std::vector<std::vector<BoxLoop>> dimensions_;
};

/// An instance's share of one box, a piece at a time.
class BoxShare {
public:
    BoxShare(const TileBox& box, std::vector<BoxLoop> loops, Code& code, const Machine& machine)
        : box_(box), loops_(std::move(loops)) {
        const std::vector<BoxLoop> all = loops_;
        const Count tiles = CopyBox{{}, all}.trips();
        piece_.emplace(box, loops_, tiles, 1, machine);
        if (!piece_->fits()) return;
        Count buffers = 1;
        if (!loops_.empty() && machine.core().background_vector_fills) {
            std::vector<BoxLoop> rest = all;
            const CopyPiece half(box, rest, tiles, 2, machine);
            if (half.fits() && !rest.empty() &&
                (!box.chunks || machine.vector.imem_words > kTransposingWords)) {
                piece_.emplace(half);
                loops_ = rest;
                buffers = 2;
            }
        }
        // The longest is the one whose steps overlap.
        std::ranges::stable_sort(loops_, {}, &BoxLoop::size);
        if (loops_.empty()) loops_.emplace_back();
        pipeline_.emplace(
            code, buffers, [&] { piece_->prepare(code); },
            [&](Count buffer) { piece_->fill(code, buffer); },
            [&](Count buffer) { piece_->work(code, buffer); });
    }

    [[nodiscard]] bool fits() const { return pipeline_.has_value(); }

    void add_to(Nest& nest, const std::vector<BoxLoop>& dimensions,
                const std::vector<Affine>& indices) const {
        std::vector<Affine> at(box_.box.start.begin(),
                               box_.box.start.begin() + std::ssize(box_.formats));
        for (std::size_t i = 0; i < indices.size(); ++i) at = moved(at, dimensions[i], indices[i]);
        add_loops(nest, 0, at);
    }

    void describe_walks(Nest& nest) const { piece_->describe_walks(nest); }

private:
    /// The code that transposes from two buffers takes less than this.
    static constexpr Count kTransposingWords = 1023;

    static std::vector<Affine> moved(std::vector<Affine> at, const BoxLoop& loop,
                                     const Affine& index) {
        for (std::size_t i = 0; i < at.size(); ++i) at[i] = at[i] + index * loop.steps[i];
        return at;
    }

    void add_loops(Nest& nest, std::size_t depth, const std::vector<Affine>& at) const {
        const BoxLoop& loop = loops_[depth];
        if (depth + 1 < loops_.size()) {
            return nest.loop("part" + std::to_string(depth), loop.size, [&](const Affine& index) {
                add_loops(nest, depth + 1, moved(at, loop, index));
            });
        }
        const auto point = [&](std::size_t first, std::size_t end) {
            return [&, first, end](const Affine& step) {
                const std::vector<Affine> here = moved(at, loop, step);
                for (std::size_t i = first; i < end; ++i)
                    nest.add(DescriptorBase{static_cast<Count>(i), {here[i]}});
            };
        };
        pipeline_.value().add_steps(nest, loop.size, point(1, at.size()), point(kTarget, 1));
    }

    const TileBox& box_;
    std::vector<BoxLoop> loops_;
    std::optional<CopyPiece> piece_;
    std::optional<Pipeline> pipeline_;
};

std::optional<Grid> Sharing::grid() const {
    Code code;
    std::vector<BoxShare> shares;
    shares.reserve(boxes_.size());
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
        const BoxShare& share = shares.emplace_back(*boxes_[i], loops_[i], code, *machine_);
        if (!share.fits() || code.size() > machine_->vector.imem_words) return {};
    }
    Nest nest;
    std::vector<Affine> indices;
    for (const BoxLoop& dimension : dimensions_.front()) {
        indices.push_back(nest.dimension("axis" + std::to_string(indices.size()), dimension.size));
    }
    nest.setup([&] {
        nest.add(code.instruction());
        if (shares.size() == 1) shares.front().describe_walks(nest);
    });
    for (std::size_t i = 0; i < shares.size(); ++i) {
        if (shares.size() > 1) shares[i].describe_walks(nest);
        shares[i].add_to(nest, dimensions_[i], indices);
    }
    return nest.finish();
}

/// Halves a group whose code is too long.
bool add_stages(std::vector<Grid>& stages, const Sharing& sharing, const Machine& machine) {
    if (std::optional<Grid> grid = sharing.grid()) {
        stages.push_back(std::move(*grid));
        return true;
    }
    const BoxGroup& boxes = sharing.boxes();
    const auto middle = boxes.begin() + std::ssize(boxes) / 2;
    return boxes.size() > 1 && add_stages(stages, {{boxes.begin(), middle}, machine}, machine) &&
           add_stages(stages, {{middle, boxes.end()}, machine}, machine);
}

}  // namespace

std::optional<std::vector<Grid>> stages_of_tiles(std::vector<TileBox> boxes,
                                                 const Machine& machine) {
    constexpr std::size_t kMostInStage = 16;
    std::ranges::stable_sort(boxes, std::greater(), words_in);
    std::vector<Sharing> groups;
    for (const TileBox& box : boxes) {
        const Sharing alone({&box}, machine);
        const auto joins = [&](Sharing& group) {
            if (group.boxes().size() == kMostInStage) return false;
            BoxGroup both = group.boxes();
            both.push_back(&box);
            const Sharing joined(std::move(both), machine);
            if (joined.cycles() > group.cycles() + alone.cycles()) return false;
            group = joined;
            return true;
        };
        if (std::ranges::none_of(groups, joins)) groups.push_back(alone);
    }
    std::vector<Grid> stages;
    for (const Sharing& group : groups) {
        if (!add_stages(stages, group, machine)) return {};
    }
    return stages;
}

}  // namespace tpusim
