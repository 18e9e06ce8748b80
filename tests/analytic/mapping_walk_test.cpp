// Holds the closed forms against a walk that visits every compute and lists every element.
#include <algorithm>
#include <map>
#include <set>

#include "analytic/mapping/evaluate.hpp"
#include "analytic/mapping/explain.hpp"
#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

using namespace mapping;
using Indices = std::vector<Count>;
using Elements = std::set<Count>;

/// One compute: each loop's trip, and each dimension's coordinate.
struct Point {
    Indices trips;
    Indices coordinates;
};

class Walker {
public:
    explicit Walker(const Study& study) : study_(study), loops_(study.mapping.loops) {
        for (std::size_t i = 0; i < loops_.size(); ++i) {
            steps_.push_back(by_factors() ? 1 : loops_[i].size);
            for (std::size_t j = i + 1; j < loops_.size() && by_factors(); ++j) {
                if (loops_[j].dimension == loops_[i].dimension) steps_[i] *= loops_[j].size;
            }
        }
        Indices pieces;
        for (const Dimension& dimension : study.problem.dimensions) {
            pieces.push_back(dimension.bound);
        }
        uneven_.resize(pieces.size());
        visit({{}, Indices(pieces.size())}, pieces);
    }

    void check(const Evaluation& result) const {
        CHECK(result.computes == static_cast<Count>(points_.size()));
        std::set<Indices> moments;
        std::set<Indices> multipliers;
        for (const Point& point : points_) {
            moments.insert(trips_of(point, loops_.size(), false));
            multipliers.insert(trips_of(point, loops_.size(), true));
        }
        CHECK(result.cycles().count() == static_cast<Count>(moments.size()));
        CHECK(result.multipliers_used == static_cast<Count>(multipliers.size()));
        CHECK(result.utilization <= 1);
        REQUIRE(result.accesses.size() == study_.mapping.keeps.size());
        for (const Access& access : result.accesses) check_row(result, access);
    }

private:
    /// What each instance holds at each moment.
    using Tiles = std::map<Indices, std::map<Indices, Elements>>;

    [[nodiscard]] bool by_factors() const { return study_.mapping.notation == Notation::factors; }

    void visit(const Point& point, const Indices& pieces) {
        const std::size_t i = point.trips.size();
        if (i == loops_.size()) return points_.push_back(point);
        const std::size_t dimension = loops_[i].dimension;
        for (Count start = 0; start < pieces[dimension]; start += steps_[i]) {
            Point inner = point;
            inner.trips.push_back(start / steps_[i]);
            inner.coordinates[dimension] += start;
            Indices smaller = pieces;
            smaller[dimension] = std::min(steps_[i], pieces[dimension] - start);
            if (start > 0 && smaller[dimension] < steps_[i]) uneven_[dimension] = true;
            visit(inner, smaller);
        }
    }

    [[nodiscard]] Indices trips_of(const Point& point, std::size_t depth, bool spatial) const {
        Indices trips(depth);
        for (std::size_t i = 0; i < depth; ++i) {
            if (loops_[i].axis.has_value() == spatial) trips[i] = point.trips[i];
        }
        return trips;
    }

    [[nodiscard]] static Count element(const Tensor& tensor, const Indices& coordinates) {
        Count code = 0;
        for (const Rank& rank : tensor.ranks) {
            code *= 1000;
            for (const Term& term : rank) code += term.coefficient * coordinates[term.dimension];
        }
        return code;
    }

    [[nodiscard]] std::size_t depth_of(std::size_t level, std::size_t tensor) const {
        if (by_factors()) {
            return std::count_if(loops_.begin(), loops_.end(),
                                 [&](const Loop& loop) { return loop.level < level; });
        }
        return std::find_if(
                   study_.mapping.keeps.begin(), study_.mapping.keeps.end(),
                   [&](const Keep& keep) { return keep.level == level && keep.tensor == tensor; })
            ->depth;
    }

    [[nodiscard]] Tiles tiles_at(std::size_t depth, const Tensor& tensor) const {
        Tiles tiles;
        for (const Point& point : points_) {
            tiles[trips_of(point, depth, true)][trips_of(point, depth, false)].insert(
                element(tensor, point.coordinates));
        }
        return tiles;
    }

    /// Leaves in each tile only what the one before it did not hold.
    static Tiles news_of(Tiles tiles) {
        for (auto& [instance, history] : tiles) {
            Elements held;
            for (auto& [moment, tile] : history) {
                Elements next = tile;
                for (const Count known : held) tile.erase(known);
                held = std::move(next);
            }
        }
        return tiles;
    }

    /// Children are in one group if each fanout between gives them the same offset.
    [[nodiscard]] Indices group_of(const Indices& child, std::size_t parent_depth,
                                   const Tensor& tensor) const {
        Indices key(child.begin(), child.begin() + parent_depth);
        Indices offsets(study_.architecture.levels.size());
        for (std::size_t i = parent_depth; i < child.size(); ++i) {
            Indices offset(uneven_.size());
            offset[loops_[i].dimension] = child[i] * steps_[i];
            const Count shift = element(tensor, offset);
            key.push_back(uneven_[loops_[i].dimension] ? shift : 0);
            if (!uneven_[loops_[i].dimension]) offsets[loops_[i].level] += shift;
        }
        key.insert(key.end(), offsets.begin(), offsets.end());
        return key;
    }

    struct Sum {
        Count first = 0;
        Count all = 0;
        void add(const Indices& key, std::size_t depth, std::size_t count) {
            all += static_cast<Count>(count);
            if (Indices(key.begin(), key.begin() + depth) == Indices(depth)) first += count;
        }
    };

    [[nodiscard]] Sum served_by(const Access& access, std::size_t depth) const {
        const Tensor& tensor = study_.problem.tensors[access.tensor];
        const Tiles wanted = access.child
                                 ? news_of(tiles_at(depth_of(*access.child, access.tensor), tensor))
                                 : tiles_at(loops_.size(), tensor);
        Tiles sent;
        for (const auto& [child, history] : wanted) {
            for (const auto& [moment, tile] : history) {
                sent[group_of(child, depth, tensor)][moment].insert(tile.begin(), tile.end());
            }
        }
        Sum served;
        for (const auto& [group, history] : sent) {
            for (const auto& [moment, tile] : history) served.add(group, depth, tile.size());
        }
        return served;
    }

    void check_row(const Evaluation& result, const Access& access) const {
        const Tensor& tensor = study_.problem.tensors[access.tensor];
        INFO(tensor.name, " at level ", access.level);
        const std::size_t depth = depth_of(access.level, access.tensor);
        const Tiles tiles = tiles_at(depth, tensor);
        Sum partition;
        Sum arrivals;
        for (const auto& [instance, history] : news_of(tiles)) {
            Elements ever;
            for (const auto& [moment, tile] : history) {
                ever.insert(tile.begin(), tile.end());
                arrivals.add(instance, depth, tile.size());
            }
            partition.add(instance, depth, ever.size());
        }
        CHECK(access.instances == static_cast<Count>(tiles.size()));
        CHECK(access.tile_size == static_cast<Count>(tiles.begin()->second.begin()->second.size()));
        CHECK(access.partition_size == partition.first);
        const Sum served = served_by(access, depth);
        for (const Count Sum::*which : {&Sum::first, &Sum::all}) {
            const Traffic& got = which == &Sum::first ? access.each : access.total;
            const Count zeros = tensor.is_output ? partition.*which : 0;
            CHECK(got.arrivals == arrivals.*which);
            CHECK(got.fills == (access.is_outermost ? 0 : arrivals.*which - zeros));
            CHECK(got.reads == served.*which - zeros);
            CHECK(got.updates == (tensor.is_output ? served.*which : 0));
        }
        CHECK(access.temporal_reductions >= 0);
        CHECK(access.spatial_reductions >= 0);
        if (tensor.is_output && access.is_outermost) {
            CHECK(result.additions == result.computes - partition.all);
        }
        CHECK(explain(study_, result, access).size() == (tensor.is_output ? 6 : 5));
    }

    const Study& study_;
    const std::vector<Loop>& loops_;
    Indices steps_;
    std::vector<bool> uneven_;
    std::vector<Point> points_;
};

/// A GEMM, a convolution, its transpose, or a window of three terms; the bounds come later.
Problem random_problem(Random& random) {
    const auto step = [&] { return random.chance(0.5) ? 1 : random.between(2, 4); };
    const Rank a = {{0}};
    const Rank b = {{1}};
    const Rank c = {{2}};
    const Rank window = {{0, step()}, {1, step()}};
    const std::vector<std::vector<Tensor>> kinds = {
        {{"W", {c, b}}, {"I", {a, c}}, {"O", {a, b}, true}},
        {{"W", {c, b}}, {"I", {window}}, {"O", {c, a}, true}},
        {{"W", {c, b}}, {"I", {c, window}}, {"O", {a}, true}},
        {{"W", {c, b}}, {"I", {c, a}}, {"O", {window}, true}},
        {{"W", {b}}, {"I", {{window[0], window[1], {2, step()}}}}, {"O", {a}, true}}};
    return {"random", {{"A"}, {"B"}, {"C"}}, kinds[random.between(0, 4)]};
}

Study random_frame(Random& random) {
    Study study{random_problem(random)};
    for (Count level = random.between(2, 4); level > 0; --level) {
        study.architecture.levels.push_back({fmt::format("L{}", level), {{"X", 1 << 10}}});
    }
    return study;
}

/// Factors that divide the bounds, or with `trimmed` overshoot them.
Study random_factors(Random& random, bool trimmed) {
    Study study = random_frame(random);
    Mapping& mapping = study.mapping;
    Count computes = 1;
    for (std::size_t level = 0; level < study.architecture.levels.size(); ++level) {
        for (const bool spatial : {false, true}) {
            for (Count loops = random.between(0, 2); loops > 0 && computes < 100; --loops) {
                Loop loop{static_cast<std::size_t>(random.between(0, 2)), random.between(2, 4),
                          level};
                if (spatial) loop.axis = 0;
                if (trimmed && random.chance(0.5)) loop.last = random.between(1, loop.size);
                Count& bound = study.problem.dimensions[loop.dimension].bound;
                bound = (bound - 1) * loop.size + loop.last.value_or(loop.size);
                computes *= loop.size;
                mapping.loops.push_back(loop);
            }
        }
        for (std::size_t tensor = 0; tensor < 3; ++tensor) {
            if (level == 0 || random.chance(0.75)) mapping.keeps.push_back({level, tensor});
        }
    }
    return study;
}

/// Tile shapes that need not divide one another, with a level's tensors at different depths.
Study random_shapes(Random& random) {
    Study study = random_frame(random);
    Mapping& mapping = study.mapping;
    mapping.notation = Notation::tile_shapes;
    Indices pieces = {random.between(1, 14), random.between(1, 6), random.between(1, 3)};
    for (std::size_t i = 0; i < 3; ++i) study.problem.dimensions[i].bound = pieces[i];
    const auto add_loops = [&](std::size_t level, double spatial) {
        for (Count loops = random.between(0, 2); loops > 0; --loops) {
            const auto dimension = static_cast<std::size_t>(random.between(0, 2));
            pieces[dimension] = random.between(ceil_div(pieces[dimension], 3), pieces[dimension]);
            mapping.loops.push_back({dimension, pieces[dimension], level});
            if (random.chance(spatial)) mapping.loops.back().axis = 0;
        }
    };
    for (std::size_t level = 0; level < study.architecture.levels.size(); ++level) {
        for (std::size_t tensor = 0; tensor < 3; ++tensor) {
            if (level > 0 && random.chance(0.2)) add_loops(level, 0);
            if (level > 0 && random.chance(0.25)) continue;
            mapping.keeps.push_back({level, tensor, mapping.loops.size()});
        }
        add_loops(level, 0.5);
    }
    for (std::size_t dimension = 0; dimension < 3; ++dimension)
        mapping.loops.push_back({dimension});
    return study;
}

template <typename Make>
void check_against_walk(const Make& make) {
    constexpr std::uint64_t kSeeds = 60;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        const Study study = make(random);
        Walker(study).check(evaluate(study));
    }
}

}  // namespace

TEST_CASE("map: the closed forms equal the walk where factors divide the bounds") {
    check_against_walk([](Random& random) { return random_factors(random, false); });
}

TEST_CASE("map: the closed forms equal the walk with shorter last tiles") {
    check_against_walk([](Random& random) { return random_factors(random, true); });
}

TEST_CASE("map: the closed forms equal the walk for any tile shapes") {
    check_against_walk(random_shapes);
}

}  // namespace tpusim::test
