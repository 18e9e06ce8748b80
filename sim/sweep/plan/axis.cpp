#include "sim/sweep/plan/axis.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/parameters.hpp"
#include "sim/compile/flags.hpp"

namespace tpusim::sweep {
namespace {

/// A number and what follows it: "32 cycles".
struct Amount {
    double number = 0;
    std::string unit;
};

std::optional<Amount> parse_amount(std::string_view text) {
    constexpr std::size_t kLongestNumber = 40;
    text = trim(text);
    if (const auto whole = parse_integer(text)) return Amount{static_cast<double>(*whole), ""};
    for (std::size_t length = std::min(text.size(), kLongestNumber); length > 0; --length) {
        if (const auto number = parse_real(text.substr(0, length))) {
            return Amount{*number, std::string(trim(text.substr(length)))};
        }
    }
    return std::nullopt;
}

/// Fifteen digits, so that three steps of 0.1 are 0.3.
std::string amount_text(double number, std::string_view unit) {
    return fmt::format("{:.15g}{}{}", number, unit.empty() ? "" : " ", unit);
}

/// What a key's values measure, if they are numbers.
std::optional<Measure> measure_of(const std::string& key) {
    if (is_machine_key(key)) return parameter(key).measure;
    if (key.starts_with(kDimPrefix)) return Measure::count;
    for (const Option& flag : compile_flags()) {
        if (flag.value == "N" && key == fmt::format("{}{}", kCompilePrefix, flag.name)) {
            return Measure::count;
        }
    }
    return std::nullopt;
}

/// Absent where the answer would depend on the clock, as between cycles and ns.
std::optional<double> convert(const std::string& text, const std::string& unit, Measure measure) {
    const auto at_clock = [&](double hertz) {
        return parse_measure(text, measure, hertz) / parse_measure("1 " + unit, measure, hertz);
    };
    // Doubling is exact, so the two differ only where the clock matters.
    if (at_clock(1) != at_clock(2)) return std::nullopt;
    return parse_real(amount_text(at_clock(1), ""));
}

struct Range {
    double from = 0;
    double to = 0;
    double step = 1;
    bool multiplies = false;
    std::string unit;

    [[nodiscard]] double steps() const {
        return multiplies ? std::log(to / from) / std::log(step) : (to - from) / step;
    }
    [[nodiscard]] double at(Count i) const {
        const auto times = static_cast<double>(i);
        return multiplies ? from * std::pow(step, times) : from + step * times;
    }
};

Range parse_range(std::string_view text, Measure measure, const std::string& default_unit) {
    const std::size_t dots = text.find("..");
    const std::vector<std::string_view> rest = split(text.substr(dots + 2), ':');
    std::string step_text(rest.size() > 1 ? trim(rest[1]) : "1");
    const bool multiplies = step_text.find_first_of("xX*") == 0;
    const auto from = parse_amount(text.substr(0, dots));
    const auto to = parse_amount(rest[0]);
    const auto step = parse_amount(step_text.substr(multiplies ? 1 : 0));
    if (!from || !to || !step || rest.size() > 2 || rest[0].starts_with('.')) {
        refuse("expected FROM..TO, FROM..TO:STEP or FROM..TO:xFACTOR, as in 8..64:8 cycles");
    }
    std::string unit = default_unit;
    for (const Amount& part : {*step, *to, *from}) unit = part.unit.empty() ? unit : part.unit;
    const auto in_unit = [&](const Amount& part) {
        if (part.unit.empty()) return part.number;
        const auto number = convert(amount_text(part.number, part.unit), unit, measure);
        if (!number) refuse("it mixes {} and {}; use one unit", unit, part.unit);
        return *number;
    };
    if (multiplies && (step->number <= 1 || from->number <= 0)) {
        refuse("a range that multiplies needs a factor over 1 and a start over 0");
    }
    if (step->number <= 0) refuse("the step must be over 0");
    return {in_unit(*from), in_unit(*to), multiplies ? step->number : in_unit(*step), multiplies,
            unit};
}

void expand(const Range& range, std::vector<std::string>& values) {
    constexpr double kRoundingSlack = 1e-9;
    if (range.to < range.from) refuse("it ends below its start; put the smaller first");
    const double count = std::floor(range.steps() + kRoundingSlack) + 1;
    if (!(count <= static_cast<double>(kMostPoints - std::ssize(values)))) {
        refuse("it has over {} values, the limit; take a longer step", grouped(kMostPoints));
    }
    for (Count i = 0; i < static_cast<Count>(count); ++i) {
        values.push_back(amount_text(range.at(i), range.unit));
    }
}

std::string unit_ending(std::string_view item) {
    const std::size_t digit = item.find_last_of("0123456789");
    if (digit == std::string_view::npos || parse_integer(item)) return "";
    return std::string(trim(item.substr(digit + 1)));
}

std::vector<std::string> numeric_values(const std::vector<std::string>& items, Measure measure) {
    const std::string default_unit = unit_ending(items.back());
    std::vector<std::string> values;
    for (const std::string& item : items) {
        if (item.find("..") != std::string::npos) {
            refusing_at([&] { return excerpt(item); },
                        [&] { expand(parse_range(item, measure, default_unit), values); });
            continue;
        }
        if (item.size() > 1 && item[0] == '0' && item[1] >= '0' && item[1] <= '9') {
            refuse("'{}' starts with 0; commas part values, so write 1024 for 1,024",
                   excerpt(item));
        }
        const auto amount = parse_amount(item);
        const bool bare = amount && amount->unit.empty();
        values.push_back(bare ? amount_text(amount->number, default_unit) : item);
    }
    return values;
}

/// Refuses a value that no key of this measure could read.
void number_values(Axis& axis, Measure measure) {
    for (const std::string& value : axis.values) {
        if (lowercase(value) == "auto") continue;
        parse_measure(value, measure, 1);
        if (axis.unit.empty()) axis.unit = unit_ending(value);
    }
    for (const std::string& value : axis.values) {
        const bool needs_no_unit = axis.unit.empty() && value == "0";
        const auto number = lowercase(value) == "auto" ? std::nullopt
                            : needs_no_unit            ? 0
                                                       : convert(value, axis.unit, measure);
        if (!number) {
            axis.numbers.clear();
            axis.unit.clear();
            return;
        }
        axis.numbers.push_back(*number);
    }
}

void refuse_repeats(const Axis& axis) {
    std::set<std::string> seen;
    for (std::size_t i = 0; i < axis.values.size(); ++i) {
        const bool as_text = axis.numbers.empty();
        if (!seen.insert(as_text ? axis.values[i] : amount_text(axis.numbers[i], "")).second) {
            refuse("'{}' comes twice; keep one", excerpt(axis.values[i]));
        }
    }
}

void fill_values(Axis& axis, const std::vector<std::string>& written) {
    std::vector<std::string> items;
    items.reserve(written.size());
    for (const std::string& item : written) items.emplace_back(trim(item));
    if (items.empty() || std::count(items.begin(), items.end(), "") > 0) {
        refuse("a value is missing; give a list such as 1,2,4 or a range such as 1..8");
    }
    const std::optional<Measure> measure = measure_of(axis.keys.front());
    axis.values = measure ? numeric_values(items, *measure) : items;
    if (measure) number_values(axis, *measure);
    refuse_repeats(axis);
}

}  // namespace

std::vector<std::string> compile_keys() {
    // A sweep computes no values and lists no tilings.
    const std::set<std::string> others = {"dim", "option", "data", "seed", "candidates"};
    std::vector<std::string> names;
    for (const Option& flag : compile_flags()) {
        if (!others.contains(flag.name)) names.push_back(flag.name);
    }
    return names;
}

bool is_compiler_key(std::string_view key) {
    return key.starts_with(kDimPrefix) || key.starts_with(kOptionPrefix) ||
           key.starts_with(kCompilePrefix);
}

bool is_machine_key(std::string_view key) {
    return key != kConfigKey && key != kProgramKey && key != kWorkloadKey && !is_compiler_key(key);
}

std::string canonical_key(std::string_view written) {
    std::string key = lowercase(trim(written));
    if (key.starts_with(kCompilePrefix)) {
        std::replace(key.begin(), key.end(), '_', '-');
        const std::string flag = key.substr(kCompilePrefix.size());
        const std::vector<std::string> known = compile_keys();
        if (std::count(known.begin(), known.end(), flag) == 0) {
            refuse("{}: the compiler has no such choice; {}", excerpt(key), suggest(flag, known));
        }
    }
    if (key.ends_with('.')) refuse("{}: a name is missing after the point", excerpt(key));
    if (!is_machine_key(key)) return key;
    try {
        return std::string(parameter(key).key);
    } catch (const InputError& error) {
        if (key.find('.') != std::string::npos) throw;
        refuse("{} (for a dim, write {}{})", error.what(), kDimPrefix, excerpt(key));
    }
}

std::string Axis::name() const { return join(keys, "+"); }

Axis make_axis(std::string_view name, const std::vector<std::string>& items) {
    Axis axis;
    for (const std::string_view key : split(name, '+')) axis.keys.push_back(canonical_key(key));
    refusing_at([&] { return excerpt(axis.name()); }, [&] { fill_values(axis, items); });
    return axis;
}

Axis parse_axis(std::string_view name, std::string_view list) {
    const std::vector<std::string_view> items = split(list, ',');
    return make_axis(name, {items.begin(), items.end()});
}

}  // namespace tpusim::sweep
