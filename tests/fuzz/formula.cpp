#include "sim/sweep/formula/formula.hpp"

#include <algorithm>
#include <cmath>

#include "tests/fuzz/targets.hpp"

namespace tpusim::fuzz {
namespace {

using Kind = sweep::FormulaType::Kind;

sweep::FormulaName name_of_each_type(const std::string& name) {
    const auto number_in = [](const char* unit, bool stated) {
        return sweep::FormulaName{
            {.unit = sweep::FormulaUnit::named(unit).value_or(sweep::FormulaUnit()),
             .states_unit = stated}};
    };
    if (name == "clock") return number_in("MHz", false);
    if (name == "area") return number_in("mm2", false);
    if (name == "power_w") return number_in("W", true);
    if (name == "time_ns") return number_in("ns", true);
    if (name == "cycles") return {};
    if (name == "decode.cycles") return {.workload = 1};
    if (name == "fits") return {{Kind::condition}, 1};
    if (name == "config") return {{Kind::text}, 2};
    refuse("no such name");
}

}  // namespace

void formula(std::string_view input) {
    sweep::Formula read;
    if (!accepts([&] { read = sweep::parse_formula(input, name_of_each_type); })) return;
    const std::vector<double> weights = {1, 3, 0.5};
    const sweep::FormulaInputs inputs{weights, [](std::size_t slot, std::size_t workload) {
                                          const double numbers[] = {2.5e9, 0, std::nan("")};
                                          return slot == 0 ? sweep::FormulaValue{numbers[workload]}
                                                           : sweep::FormulaValue{
                                                                 1, slot == 2 ? "h200" : ""};
                                      }};
    const std::vector<sweep::FormulaValue> values = read.value.evaluate(inputs);
    demand(values.size() == weights.size(), "each workload has a value");
    const auto is_truth = [](const sweep::FormulaValue& value) {
        return value.number == 0 || value.number == 1 || std::isnan(value.number);
    };
    demand(read.type.kind != Kind::condition || std::ranges::all_of(values, is_truth),
           "a condition holds, fails or is not known");
    if (read.type.unit.is_plain()) return;
    sweep::Formula unit;
    const std::string text =
        "1" + read.type.unit.text().substr(read.type.unit.text().starts_with('1') ? 1 : 0);
    demand(accepts([&] { unit = sweep::parse_formula(text, name_of_each_type); }) &&
               unit.type.unit.text() == read.type.unit.text(),
           "a formula reads back the unit that it shows");
}

}  // namespace tpusim::fuzz
