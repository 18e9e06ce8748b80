#include <functional>
#include <map>
#include <set>

#include "analytic/counts/nest.hpp"
#include "analytic/counts/region.hpp"
#include "analytic/counts/region_set.hpp"
#include "isa/base/random.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

Affine random_affine(Random& random, std::size_t indices, Count constant, Count slope) {
    Affine value = random.between(-1, constant);
    for (std::size_t i = 0; i < indices; ++i) {
        if (random.chance(0.5)) value = value + Affine::index(i) * random.between(-slope, slope);
    }
    return value;
}

void walk(const IndexNest& nest, std::vector<Count>& at, const std::function<void()>& visit) {
    if (at.size() == nest.trips.size()) return visit();
    const Count trips = nest.trips[at.size()].at(at);
    for (at.push_back(0); at.back() < trips; ++at.back()) walk(nest, at, visit);
    at.pop_back();
}

void list_addresses(std::set<Count>& into, Count base, Count run,
                    std::span<const Region::Axis> axes) {
    if (axes.empty()) {
        for (Count i = 0; i < run; ++i) into.insert(base + i);
        return;
    }
    for (Count i = 0; i < axes[0].size; ++i) {
        list_addresses(into, base + i * axes[0].stride, run, axes.subspan(1));
    }
}

}  // namespace

TEST_CASE("counts: a nest's closed forms equal a walk over it") {
    Random random(1);
    for (int trial = 0; trial < 300; ++trial) {
        CAPTURE(trial);
        IndexNest nest{{random.between(1, 30)}};
        for (Count depth = random.between(1, 2); depth > 0; --depth) {
            nest.trips.push_back(random_affine(random, nest.trips.size(), 12, trial % 3));
        }
        const Affine value = random_affine(random, nest.trips.size(), trial % 2, 3);
        const Count modulus = random.between(1, 6);
        std::map<Count, Count> walked;
        Count points = 0;
        Count zeros = 0;
        std::vector<Count> at;
        walk(nest, at, [&] {
            const Count here = value.at(at);
            ++points;
            zeros += here == 0 ? 1 : 0;
            ++walked[(here % modulus + modulus) % modulus];
        });
        std::map<Count, Count> closed;
        for (const IndexNest::Residue& each : nest.residues(value, modulus)) {
            closed[each.remainder] = each.points;
        }
        CHECK(nest.points() == points);
        CHECK(nest.zeros(value) == zeros);
        CHECK((closed == walked));
    }
}

TEST_CASE("counts: a triangle of a billion rows is counted at once") {
    constexpr Count kRows = 1'000'000'000;
    const IndexNest triangle{{kRows, Affine::index(0) + 1}};
    CHECK(triangle.points() == kRows * (kRows + 1) / 2);
    CHECK(triangle.zeros(Affine::index(1)) == kRows);
    const IndexNest clipped{{kRows, Affine::index(0) - kRows / 2}};
    CHECK(clipped.points() == (kRows / 2) * (kRows / 2 - 1) / 2);
}

TEST_CASE("counts: the extent of strided regions equals a list of their addresses") {
    Random random(2);
    for (int trial = 0; trial < 400; ++trial) {
        CAPTURE(trial);
        std::vector<Region> regions;
        std::set<Count> listed;
        for (Count n = random.between(1, 3); n > 0; --n) {
            std::vector<Region::Axis> axes(random.between(0, 3));
            for (Region::Axis& axis : axes) {
                axis.stride =
                    trial % 2 == 0 ? Count{2} << random.between(0, 5) : random.between(-20, 20);
                axis.size = random.between(1, 5);
            }
            const Count base = random.between(300, 360);
            const Count run = random.between(1, 6);
            list_addresses(listed, base, run, axes);
            regions.emplace_back(base, run, axes);
        }
        const DistinctBounds extent = extent_of(regions);
        CHECK(extent.least == std::ssize(listed));
        CHECK(extent.most == std::ssize(listed));
    }
}

TEST_CASE("counts: columns of one huge matrix are united without listing its rows") {
    constexpr Count kRows = 1'000'000'000;
    const Region left(0, 96, {{256, kRows}});
    const Region right(256 + 64, 64, {{256, kRows}});
    CHECK(extent_of({left, right}).least == 128 * (kRows - 1) + 96 + 64);
    CHECK(RegionSet({right}).common_extent({left}).most == 32 * (kRows - 1));
}

TEST_CASE("regions: a set finds those that a look at each finds") {
    Random random(7);
    const auto any_region = [&] {
        return Region(random.between(0, 5000),
                      random.between(1, Count{1} << random.between(0, 10)));
    };
    RegionSet set;
    for (int i = 0; i < 200; ++i) {
        const Region added = any_region();
        const std::size_t position = set.add(added);
        CHECK(set.add(added) == position);
        const Region asked = any_region();
        std::vector<std::size_t> expected;
        for (std::size_t each = 0; each < set.all().size(); ++each) {
            if (set.all()[each].spans_part_of(asked)) expected.push_back(each);
        }
        CHECK((set.near(asked) == expected));
    }
}

}  // namespace tpusim::test
