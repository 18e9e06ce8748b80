#include "sim/sweep/formula/unit.hpp"

#include <cmath>
#include <vector>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::sweep {
namespace {

/// The powers of seconds, bytes, joules and metres.
using BasePowers = std::array<int, 4>;

struct NamedUnit {
    std::string_view name;
    double scale;
    BasePowers dimension;
};

constexpr BasePowers kTime = {1, 0, 0, 0};
constexpr BasePowers kRate = {-1, 0, 0, 0};
constexpr BasePowers kSize = {0, 1, 0, 0};
constexpr BasePowers kEnergy = {0, 0, 1, 0};
constexpr BasePowers kPower = {-1, 0, 1, 0};
constexpr BasePowers kLength = {0, 0, 0, 1};
constexpr BasePowers kArea = {0, 0, 0, 2};

constexpr std::size_t kCycleUnit = 0;
// clang-format off
constexpr NamedUnit kNamedUnits[] = {
    {"cycle", 1, kTime}, {"s", 1, kTime}, {"ms", 1e-3, kTime}, {"us", 1e-6, kTime}, {"ns", 1e-9, kTime}, {"ps", 1e-12, kTime},
    {"Hz", 1, kRate}, {"kHz", 1e3, kRate}, {"MHz", 1e6, kRate}, {"GHz", 1e9, kRate},
    {"B", 1, kSize}, {"kB", 1e3, kSize}, {"MB", 1e6, kSize}, {"GB", 1e9, kSize}, {"TB", 1e12, kSize},
    {"KiB", 0x1p10, kSize}, {"MiB", 0x1p20, kSize}, {"GiB", 0x1p30, kSize}, {"TiB", 0x1p40, kSize},
    {"J", 1, kEnergy}, {"kJ", 1e3, kEnergy}, {"mJ", 1e-3, kEnergy}, {"uJ", 1e-6, kEnergy}, {"nJ", 1e-9, kEnergy}, {"pJ", 1e-12, kEnergy}, {"fJ", 1e-15, kEnergy},
    {"W", 1, kPower}, {"kW", 1e3, kPower}, {"mW", 1e-3, kPower},
    {"nm", 1e-9, kLength}, {"mm", 1e-3, kLength}, {"mm2", 1e-6, kArea}, {"cm2", 1e-4, kArea},
};
// clang-format on

bool reads_as_bits(std::string_view name) { return name.size() > 1 && name.ends_with('b'); }

}  // namespace

std::optional<FormulaUnit> FormulaUnit::named(std::string_view name) {
    const std::string lower = lowercase(name == "cycles" ? "cycle" : name);
    for (std::size_t i = 0; i < std::size(kNamedUnits); ++i) {
        const std::string_view known = kNamedUnits[i].name;
        if (lowercase(known) != lower) continue;
        // MW is no milliwatt, and Gb no gigabyte.
        const bool reads_as_mega = known[0] == 'm' && name[0] == 'M' && !known.starts_with("mm");
        if (name != lower && (reads_as_bits(name) || reads_as_mega)) break;
        FormulaUnit unit;
        unit.powers_[i] = 1;
        return unit;
    }
    return std::nullopt;
}

std::string FormulaUnit::advice_on(std::string_view name) {
    if (reads_as_bits(name)) return "give bytes, with a capital B";
    std::vector<std::string> names;
    for (const NamedUnit& unit : kNamedUnits) names.emplace_back(unit.name);
    return "the units are " + join(names, ", ");
}

FormulaUnit FormulaUnit::times(const FormulaUnit& other, int power) const {
    // A unit is written with a power of one digit.
    constexpr int kHighestPower = 9;
    FormulaUnit product = *this;
    for (const auto& [unit, own] : other.powers_) {
        const int sum = product.powers_[unit] += own * power;
        if (sum == 0) product.powers_.erase(unit);
        if (std::abs(sum) > kHighestPower) {
            refuse("{} comes to a power over {}; divide by a unit first", kNamedUnits[unit].name,
                   kHighestPower);
        }
    }
    return product;
}

std::array<int, 4> FormulaUnit::dimension() const {
    BasePowers sum{};
    for (const auto& [unit, power] : powers_) {
        for (std::size_t i = 0; i < sum.size(); ++i)
            sum[i] += kNamedUnits[unit].dimension[i] * power;
    }
    return sum;
}

bool FormulaUnit::measures_same_as(const FormulaUnit& other) const {
    return dimension() == other.dimension();
}

double FormulaUnit::scale() const {
    double product = 1;
    for (const auto& [unit, power] : powers_) product *= std::pow(kNamedUnits[unit].scale, power);
    return product;
}

int FormulaUnit::power_of_cycles() const {
    const auto found = powers_.find(kCycleUnit);
    return found == powers_.end() ? 0 : found->second;
}

std::string FormulaUnit::text() const {
    std::vector<std::string> above;
    std::string below;
    for (const auto& [unit, power] : powers_) {
        std::string part(kNamedUnits[unit].name);
        if (std::abs(power) > 1) part += fmt::format("^{}", std::abs(power));
        if (power > 0) {
            above.push_back(part);
        } else {
            below += "/" + part;
        }
    }
    return (above.empty() && !below.empty() ? "1" : join(above, "*")) + below;
}

}  // namespace tpusim::sweep
