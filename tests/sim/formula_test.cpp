#include "sim/sweep/formula/formula.hpp"

#include <cmath>
#include <map>

#include "isa/base/error.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

struct SampleName {
    std::string name;
    const char* unit;
    bool states_unit;
    /// In base units, for two workloads.
    std::array<double, 2> values;
};

const std::vector<SampleName>& sample_names() {
    static const std::vector<SampleName> names = {
        {"clock", "MHz", false, {2e9, 2e9}},     {"area", "mm2", false, {4e-4, 4e-4}},
        {"area_mm2", "mm2", true, {4e-4, 4e-4}}, {"power_w", "W", true, {100, 400}},
        {"time_ns", "ns", true, {2e-3, 8e-3}},   {"ttft_ns", "ns", true, {1e-3, std::nan("")}},
        {"cycles", "", true, {4e6, 16e6}}};
    return names;
}

sweep::Formula sample_formula(const std::string& text) {
    return sweep::parse_formula(text, [](const std::string& name) -> sweep::FormulaName {
        for (std::size_t i = 0; i < sample_names().size(); ++i) {
            const SampleName& each = sample_names()[i];
            if (each.name != name) continue;
            return {{.unit = sweep::FormulaUnit::named(each.unit).value_or(sweep::FormulaUnit()),
                     .states_unit = each.states_unit},
                    i};
        }
        refuse("no such name");
    });
}

/// For the first workload, which weighs 3 to the other's 1, and in the formula's own unit.
double formula_value(const std::string& text) {
    const std::vector<double> weights = {3, 1};
    const sweep::FormulaInputs inputs{
        weights, [](std::size_t slot, std::size_t workload) {
            return sweep::FormulaValue{sample_names()[slot].values[workload]};
        }};
    const sweep::Formula formula = sample_formula(text);
    return formula.value.evaluate(inputs)[0].number / formula.one_unit.evaluate(inputs)[0].number;
}

std::string formula_error(const std::string& text) {
    try {
        sample_formula(text);
    } catch (const InputError& error) {
        return error.what();
    }
    return "accepted";
}

}  // namespace

TEST_CASE("formula: operators bind as in arithmetic, and units convert") {
    const std::map<std::string, double> values = {{"1 + 2 * 3 - 4 / 8", 6.5},
                                                  {"10 - 3 - 2", 5},
                                                  {"-2^2 + 2**3^2", 508},
                                                  {"1_000 * 5%", 50},
                                                  {"AREA / 1cm2", 4},
                                                  {"area_mm2 + 50", 450},
                                                  {"time_ns in ms", 2},
                                                  {"time_ns in cycles", 4e6},
                                                  {"cycles / clock in us", 2000},
                                                  {"64 B/cycle in GB/s", 128},
                                                  {"1GiB / 1 mib", 1024},
                                                  {"power_w * time_ns in mJ", 200},
                                                  {"8e6/cycles", 2},
                                                  {"1 / time_ns / power_w in 1/s/W", 5},
                                                  {"area^2 / 1mm^4", 160'000},
                                                  {"min(power_w, 0.05kW, 70W)", 50},
                                                  {"abs(50W - power_w)", 50}};
    for (const auto& each : values) {
        INFO(each.first);
        CHECK(formula_value(each.first) == doctest::Approx(each.second));
    }
    CHECK(sample_formula("cycles / time_ns / power_w").type.unit.text() == "1/ns/W");
    CHECK(sample_formula("time_ns * clock").type.unit.text().empty());
}

TEST_CASE("formula: a budget that is just met holds, whatever the units") {
    for (const char* holds :
         {"area <= 400mm2", "area >= 4cm2", "area_mm2 == 400", "not area < 400mm2",
          "time_ns <= 4e6 cycles", "area > 0", "power_w != 3 and 1 > 2 or 2 > 1",
          "'H200' == \"h200\"", "1 / time_ns > 499/s"}) {
        INFO(holds);
        CHECK(formula_value(holds) == 1);
    }
    for (const char* fails :
         {"area < 400mm2", "area <= 399.999mm2", "1 > 2 or 2 > 1 and 1 > 2", "'a' == 'b'"}) {
        INFO(fails);
        CHECK(formula_value(fails) == 0);
    }
}

TEST_CASE("formula: functions of one argument go over the workloads that have a value") {
    CHECK(formula_value("max(power_w)") == 400);
    CHECK(formula_value("min(power_w)") == 100);
    CHECK(formula_value("sum(time_ns) in ms") == doctest::Approx(14));
    CHECK(formula_value("mean(power_w)") == 175);
    CHECK(formula_value("geomean(power_w)") == doctest::Approx(100 * std::sqrt(2)));
    CHECK(formula_value("mean(ttft_ns) in ms") == doctest::Approx(1));
}

TEST_CASE("formula: an error says what is wrong, and points at it") {
    CHECK(formula_error("area <= 300W") ==
          "the units do not match: area is in mm2, and 300W is in W\n  area <= 300W\n       ^");
    const std::map<std::string, std::string> errors = {
        {"area <= 400", "write 400mm2"},
        {"area_mm2 + cycles", "divide by one"},
        {"power_w < 3MW", "'MW' is no unit"},
        {"1Gb", "capital B"},
        {"1 < cycles < 3", "do not chain"},
        {"cycles < 1,000", "comma"},
        {"(1 + 2", "expected )"},
        {"1 +", "found the end"},
        {"", "found the end"},
        {"1.2.3", "is no number"},
        {"1e999", "is no number"},
        {"'open", "no closing"},
        {"geomen(cycles)", "did you mean geomean?"},
        {"mean(1, 2)", "one argument"},
        {"area^0.5", "whole number"},
        {"2^area", "an exponent has no unit"},
        {"area in W", "cannot be shown in W"},
        {"cycles and 1 < 2", "where a condition"},
        {"(1 < 2) + 1", "where a number"},
        {std::string(500, '(') + "1", "nests over"},
        {std::string(2000, '1'), "over 1000 characters"}};
    for (const auto& each : errors) CHECK(contains(formula_error(each.first), each.second));
}

}  // namespace tpusim::test
