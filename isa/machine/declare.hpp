#pragma once

#include "isa/machine/parameters.hpp"

// The vocabulary in which parameters are declared.

namespace tpusim::declare {

constexpr std::optional<Topology> kAny = std::nullopt;
constexpr std::optional<Topology> kMesh = Topology::mesh;
constexpr std::optional<Topology> kCrossbar = Topology::crossbar;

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
    std::optional<Topology> only_on;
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
std::vector<Parameter> energy_parameters();

}  // namespace tpusim::declare
