#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "analytic/mapping/nest.hpp"

namespace tpusim::mapping {

/// A reason that a mapping cannot run.
struct Fault {
    enum class Kind : std::uint8_t {
        /// A dimension's factors miss its bound.
        factors,
        /// A dimension never reaches a tile of one.
        unfinished,
        fanout,
        capacity,
        /// No level holds the whole of a tensor.
        homeless,
    };

    Kind kind = Kind::factors;
    /// The dimension, axis or tensor concerned, and the level.
    std::size_t subject = 0;
    std::size_t level = 0;
    std::string place;
    std::string text;
};

/// The first fault; if there is none, `nest` is the study's.
std::optional<Fault> first_fault(const Study& study, Nest& nest);

/// The points of a dimension that its factors cover.
Count covered_by_factors(const Mapping& mapping, std::size_t dimension);

}  // namespace tpusim::mapping
