#pragma once

#include <array>
#include <string_view>

#include "isa/check/range.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim::checks {

/// Storage whose `capacity`, counted in `elements`, comes from the config's `key`.
struct Store {
    std::string_view name;
    Count capacity;
    std::string_view elements;
    std::string_view key;
};

/// Where an instruction stands, with the checks that several kinds of instruction share. A
/// `field` is what assembly text calls the value.
struct CheckContext {
    const Machine& machine;
    /// Null in a round.
    const Grid* grid = nullptr;
    /// In a grid: whether each instance has a vector core.
    bool has_vector_core = false;
    /// In a round: the unit that is kicked.
    Coord unit;
    /// In a mesh's script: that mesh.
    std::optional<Count> mesh;
    IndexSpace space;
    /// Where the sides share a pool: how far the stage has reached into each side of L1 so far.
    std::array<Bytes, 2> l1_extents{};

    /// Refuses an index that is not in scope, and the wave outside a ring's turn.
    void in_scope(std::string_view field, const Affine& value) const;
    void in_scope(std::string_view field, const Place& place) const;

    /// One past the last of `count` elements from `place`; 0 if the instruction never runs.
    [[nodiscard]] Count end_of(std::string_view field, const Place& place, Count count) const;
    void fits(std::string_view field, const Place& place, Count count, const Store& store) const;

    void in_memory(std::string_view field, const Window& window, Count blocks, Bytes block) const;
    void in_l1(std::string_view field, Side side, const Place& place, Count entries,
               NumberFormat format);
};

Store vector_l1(const Machine& machine);

void at_least(std::string_view field, Count value, Count least);
void between(std::string_view field, Count value, Count least, Count most);
/// Refuses bytes from `addresses.least` to `addresses.greatest` that the machine does not have.
void addresses_exist(std::string_view field, Interval addresses, const Machine& machine);
void format_exists(NumberFormat format, const std::vector<NumberFormat>& formats,
                   std::string_view key);

void check(const Fill& fill, CheckContext& context);
void check(const Gemm& gemm, CheckContext& context);
void check(const Drain& drain, const CheckContext& context);
void check(const VectorCode& code, const CheckContext& context);
void check(const DescriptorBase& base, const CheckContext& context);
void check(const DescriptorDimension& dimension, const CheckContext& context);
void check(const VectorRun& run, CheckContext& context);

}  // namespace tpusim::checks
