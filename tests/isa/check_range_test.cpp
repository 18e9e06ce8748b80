#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "isa/base/random.hpp"
#include "isa/check/range.hpp"

using namespace tpusim;

namespace {

Affine drawn_affine(Random& random, std::size_t indices, Count reach) {
    Affine value = random.between(-reach, reach);
    for (std::size_t i = 0; i < indices; ++i) {
        value = value + Affine::index(i) * random.between(-reach, reach);
    }
    return value;
}

/// What running the loops gives.
std::vector<Count> values_by_walking(const IndexSpace& space, const Place& place) {
    std::vector<Count> values;
    std::vector<Count> indices(space.depth());
    const std::function<void(std::size_t)> walk = [&](std::size_t level) {
        if (level == space.depth()) return values.push_back(place.at(indices));
        const Count trips = space.trips()[level].at(indices);
        for (indices[level] = 0; indices[level] < trips; ++indices[level]) walk(level + 1);
    };
    walk(0);
    return values;
}

Interval extremes(const std::vector<Count>& values) {
    const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
    return {*least, *greatest};
}

Count greatest_remainder(std::vector<Count> values, Count modulus) {
    for (Count& value : values) value = (value % modulus + modulus) % modulus;
    return extremes(values).greatest;
}

}  // namespace

TEST_CASE("range: exact in triangular and guarded loops") {
    Random random(1);
    for (int trial = 0; trial < 1000; ++trial) {
        IndexSpace space;
        space.enter(random.between(1, 6));
        for (Count level = 1; level < 3; ++level) {
            const Affine outer = Affine::index(random.between(0, level - 1));
            const Affine guard = outer * random.between(-1, 1) + random.between(-1, 3);
            const Affine triangle = outer * random.between(0, 3) + Affine::index(0) + 1;
            space.enter(trial % 2 == 0 ? guard : triangle);
        }
        const Affine value = drawn_affine(random, 3, 9);
        const std::vector<Count> values = values_by_walking(space, {value});
        REQUIRE(space.empty() == values.empty());
        if (!values.empty()) CHECK(space.range(value) == extremes(values));
    }
}

TEST_CASE("range: never leaves out a value that occurs") {
    Random random(2);
    for (int trial = 0; trial < 1000; ++trial) {
        IndexSpace space;
        for (std::size_t level = 0; level < 3; ++level) {
            space.enter(drawn_affine(random, level, 2) + 3);
        }
        const Place place{drawn_affine(random, 3, 9), drawn_affine(random, 3, 2),
                          random.between(1, 4), random.between(-9, 9)};
        const std::vector<Count> values = values_by_walking(space, place);
        if (values.empty()) continue;
        REQUIRE_FALSE(space.empty());
        CHECK(space.range(place).least <= extremes(values).least);
        CHECK(space.range(place).greatest >= extremes(values).greatest);
        CHECK(space.greatest_remainder(place, 16) >= greatest_remainder(values, 16));
    }
}

TEST_CASE("range: rings and remainders are exact in rectangular loops") {
    Random random(3);
    for (int trial = 0; trial < 1000; ++trial) {
        IndexSpace space;
        space.enter(random.between(1, 5));
        space.enter(random.between(1, 5));
        space.enter(4);
        const Place place{drawn_affine(random, 2, 40), Affine::index(2) * random.between(0, 2) + 1,
                          random.between(1, 4), random.between(-40, 40)};
        const std::vector<Count> values = values_by_walking(space, place);
        CHECK(space.range(place) == extremes(values));
        CHECK(space.greatest_remainder(place, 32) == greatest_remainder(values, 32));
    }
}

TEST_CASE("range: a triangle too large to walk") {
    constexpr Count kTrips = 1'000'000'000'000;
    IndexSpace space;
    space.enter(kTrips);
    space.enter(Affine::index(0));
    CHECK(space.range(Affine::index(0) - Affine::index(1)) == Interval{1, kTrips - 1});
}
