#pragma once

#include "isa/machine/parameters.hpp"

// The vocabulary in which parameters are declared.

namespace tpusim::declare {

// clang-format off
inline constexpr Part kParts[] = {
    {"in-order cores", [](const Machine& m) { return m.core_kind == CoreKind::in_order; }},
    {"interlocked cores", [](const Machine& m) { return m.core_kind == CoreKind::interlocked; }},
    {"systolic arrays", [](const Machine& m) { return m.has_systolic_arrays(); }},
    {"a crossbar", [](const Machine& m) { return m.network_kind() == NetworkKind::crossbar; }},
    {"a packet network", [](const Machine& m) { return m.network_kind() == NetworkKind::packet; }},
    {"a mesh or a torus", [](const Machine& m) { return m.network_kind() != NetworkKind::crossbar; }},
    {"an L2", [](const Machine& m) { return m.store_kind == StoreKind::l2; }},
    {"an L2 on a crossbar", [](const Machine& m) { return m.store_kind == StoreKind::l2 && m.network_kind() == NetworkKind::crossbar; }},
    {"a scratchpad", [](const Machine& m) { return m.store_kind == StoreKind::scratchpad; }},
    {"a scratchpad on a crossbar", [](const Machine& m) { return m.store_kind == StoreKind::scratchpad && m.network_kind() == NetworkKind::crossbar; }},
    {"a scratchpad on a packet network", [](const Machine& m) { return m.store_kind == StoreKind::scratchpad && m.network_kind() == NetworkKind::packet; }},
    {"interlocked cores and no systolic arrays", [](const Machine& m) { return m.core_kind == CoreKind::interlocked && !m.has_systolic_arrays(); }},
    {"interlocked cores and no L2", [](const Machine& m) { return m.core_kind == CoreKind::interlocked && !m.has_cache(); }},
};
// clang-format on

consteval const Part* part(std::string_view name) {
    for (const Part& each : kParts) {
        if (each.name == name) return &each;
    }
    throw "no such part";
}

constexpr const Part* kAny = nullptr;
constexpr const Part* kInOrder = part("in-order cores");
constexpr const Part* kInterlocked = part("interlocked cores");
constexpr const Part* kSystolic = part("systolic arrays");
constexpr const Part* kCrossbar = part("a crossbar");
constexpr const Part* kPacketNetwork = part("a packet network");
constexpr const Part* kRouters = part("a mesh or a torus");
constexpr const Part* kL2 = part("an L2");
constexpr const Part* kCrossbarL2 = part("an L2 on a crossbar");
constexpr const Part* kScratchpad = part("a scratchpad");
constexpr const Part* kCrossbarScratchpad = part("a scratchpad on a crossbar");
constexpr const Part* kTiledScratchpad = part("a scratchpad on a packet network");
constexpr const Part* kTensorCore = part("interlocked cores and no systolic arrays");
constexpr const Part* kUncached = part("interlocked cores and no L2");

/// Finds one field of a machine.
template <typename Value>
using Field = Value& (*)(Machine&);
#define TPUSIM_FIELD(path) (+[](Machine & machine) -> auto& { return machine.path; })

struct Range {
    Measure measure;
    double lowest;
    double highest;
};

/// Where a key applies, its default and its meaning.
struct About {
    const Part* part;
    std::string_view fallback;
    std::string_view meaning;
};

Parameter number(std::string_view key, Field<Count> field, Range range, const About& about);
Parameter number(std::string_view key, Field<double> field, Range range, const About& about);
Parameter number(std::string_view key, Field<Cycles> field, Range range, const About& about);
Parameter number(std::string_view key, Field<Bytes> field, Range range, const About& about);
/// A number that may be `auto`, which leaves the field empty. It then comes to `derive`.
Parameter automatic(std::string_view key, std::optional<double> Machine::Cost::*field,
                    double (*derive)(const Machine&), Range range, const About& about);
Parameter flag(std::string_view key, Field<bool> field, const About& about);
Parameter custom(std::string_view key, void (*store)(Machine&, std::string_view),
                 const About& about);

/// The position of `word` among `choices`, in any letter case; refuses any other word.
std::size_t choose(std::string_view word, const std::vector<std::string>& choices);

constexpr Range count(double lowest, double highest) { return {Measure::count, lowest, highest}; }
constexpr Range ratio(double lowest, double highest) { return {Measure::ratio, lowest, highest}; }
constexpr Range cycles(double lowest, double highest) { return {Measure::time, lowest, highest}; }
constexpr Range bytes(double lowest, double highest) { return {Measure::size, lowest, highest}; }
constexpr Range kBandwidth{Measure::bandwidth, 0.01, 1e7};

std::vector<Parameter> vector_parameters();
std::vector<Parameter> array_parameters();
std::vector<Parameter> memory_parameters();
std::vector<Parameter> interlink_parameters();
/// They resolve after the memory's, from which their defaults follow.
std::vector<Parameter> tile_parameters();
std::vector<Parameter> dram_parameters();
std::vector<Parameter> energy_parameters();
std::vector<Parameter> chip_parameters();

}  // namespace tpusim::declare
