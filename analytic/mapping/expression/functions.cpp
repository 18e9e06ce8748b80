#include "analytic/mapping/expression/functions.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <limits>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping::expression {
namespace {

using Function = Value (*)(const Call&);
using Functions = std::map<std::string, Function>;

const Value& sole_argument(const Call& call) {
    call.takes(1, 1);
    return call.arguments[0];
}

double real_in(const Value& value) {
    if (value.kind() != Value::Kind::text) return value.real();
    if (lowercase(value.text()) == "inf") return std::numeric_limits<double>::infinity();
    const auto real = parse_real(value.text());
    if (!real) value.refuse_as("a number");
    return *real;
}

Value rounded(const Value& value, double (*round)(double)) {
    return Value::of_integer(
        (value.is_whole() ? value : Value::of_real(round(real_in(value)))).integer());
}

Value real_result(const Call& call, double result) {
    if (!std::isfinite(result))
        refuse("{} has no value at {}", call.name, call.arguments[0].real());
    return Value::of_real(result);
}

Value extreme(const Call& call) {
    call.takes(1, std::numeric_limits<std::size_t>::max());
    const std::vector<Value> values =
        call.arguments.size() == 1 ? call.arguments[0].elements() : call.arguments;
    if (values.empty()) refuse("{} of an empty list has no value", call.name);
    Value best = values[0];
    for (const Value& value : values) {
        if (apply_operator(call.name == "min" ? "<" : ">", value, best).truth()) best = value;
    }
    return best;
}

Value folded(const Call& call) {
    const bool is_sum = call.name == "sum";
    call.takes(1, std::numeric_limits<std::size_t>::max());
    Value total = Value::of_integer(is_sum ? 0 : 1);
    for (const Value& value :
         call.arguments.size() == 1 ? call.arguments[0].items() : call.arguments) {
        total = apply_operator(is_sum ? "+" : "*", total, value);
    }
    return total;
}

Value length_of(const Call& call) {
    const Value& value = sole_argument(call);
    if (value.kind() == Value::Kind::tensors)
        return Value::of_integer(std::popcount(value.members()));
    return Value::of_integer(static_cast<Count>(
        value.kind() == Value::Kind::text ? value.text().size() : value.items().size()));
}

Value range_of(const Call& call) {
    constexpr std::size_t kLongestRange = 50'000;
    call.takes(1, 3);
    const std::vector<Value>& given = call.arguments;
    const Count end = given[given.size() == 1 ? 0 : 1].integer();
    const Count step = given.size() == 3 ? given[2].integer() : 1;
    std::vector<Value> items;
    for (Count i = given.size() == 1 ? 0 : given[0].integer(); step >= 0 ? i < end : i > end;) {
        if (items.size() == kLongestRange)
            refuse("range is over {} long, the limit", kLongestRange);
        items.push_back(Value::of_integer(i));
        if (__builtin_add_overflow(i, step, &i)) break;
    }
    return Value::of_list(std::move(items));
}

Value round_to_even(const Call& call) {
    call.takes(1, 2);
    if (call.arguments.size() == 1) return rounded(call.arguments[0], std::nearbyint);
    const double scale = std::pow(10.0, call.arguments[1].real());
    return real_result(call, std::nearbyint(call.arguments[0].real() * scale) / scale);
}

Value logarithm(const Call& call) {
    call.takes(1, 2);
    const double base = call.arguments.size() == 2 ? std::log(call.arguments[1].real()) : 1;
    return real_result(call, std::log(call.arguments[0].real()) / base);
}

const Functions& python_functions() {
    static const Functions kFunctions = {
        {"abs",
         [](const Call& c) {
             return apply_prefix(sole_argument(c).real() < 0 ? "-" : "+", c.arguments[0]);
         }},
        {"bool", [](const Call& c) { return Value::of_truth(sole_argument(c).truth()); }},
        {"ceil", [](const Call& c) { return rounded(sole_argument(c), std::ceil); }},
        {"dict",
         [](const Call& c) {
             if (!c.arguments.empty()) refuse("dict takes only keywords, as in dict(a=1)");
             return c.keywords;
         }},
        {"exp", [](const Call& c) { return real_result(c, std::exp(sole_argument(c).real())); }},
        {"float", [](const Call& c) { return Value::of_real(real_in(sole_argument(c))); }},
        {"floor", [](const Call& c) { return rounded(sole_argument(c), std::floor); }},
        {"int", [](const Call& c) { return rounded(sole_argument(c), std::trunc); }},
        {"len", length_of},
        {"list", [](const Call& c) { return Value::of_list(sole_argument(c).elements()); }},
        {"log", logarithm},
        {"log10",
         [](const Call& c) { return real_result(c, std::log10(sole_argument(c).real())); }},
        {"log2", [](const Call& c) { return real_result(c, std::log2(sole_argument(c).real())); }},
        {"max", extreme},
        {"min", extreme},
        {"pow",
         [](const Call& c) {
             c.takes(2, 2);
             return apply_operator("**", c.arguments[0], c.arguments[1]);
         }},
        {"prod", folded},
        {"range", range_of},
        {"round", round_to_even},
        {"sqrt", [](const Call& c) { return real_result(c, std::sqrt(sole_argument(c).real())); }},
        {"str", [](const Call& c) { return Value::of_text(sole_argument(c).printed()); }},
        {"sum", folded}};
    return kFunctions;
}

Value default_filter(const Call& call) {
    call.takes(2, 3);
    const Value& value = call.arguments[0];
    const bool also_if_false = call.arguments.size() == 3 && call.arguments[2].truth();
    const bool replaced = value.kind() == Value::Kind::unknown || (also_if_false && !value.truth());
    return replaced ? call.arguments[1] : value;
}

Value join_filter(const Call& call) {
    call.takes(1, 2);
    const std::string between = call.arguments.size() == 2 ? call.arguments[1].text() : "";
    std::vector<std::string> pieces;
    for (const Value& item : call.arguments[0].elements()) pieces.push_back(item.printed());
    if (between.size() * pieces.size() > (std::size_t{1} << 20U)) refuse("join gives over 1 MiB");
    return Value::of_text(join(pieces, between));
}

Value upper_filter(const Call& call) {
    std::string text = sole_argument(call).printed();
    for (char& letter : text) {
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    }
    return Value::of_text(std::move(text));
}

Value pairs_of(const Call& call) {
    const Value& map = sole_argument(call);
    std::vector<Value> pairs;
    for (const std::string& key : map.keys()) {
        pairs.push_back(Value::of_list({Value::of_text(key), map.items()[pairs.size()]}));
    }
    return Value::of_list(std::move(pairs));
}

Value dispatch(const Functions& functions, const Call& call, std::string_view what) {
    const auto found = functions.find(call.name);
    if (found != functions.end()) return found->second(call);
    std::vector<std::string> names;
    for (const auto& entry : functions) names.push_back(entry.first);
    refuse("the {} {} is not supported; write its result, or use one of {}", what,
           excerpt(call.name), join(names, ", "));
}

}  // namespace

void Call::takes(std::size_t least, std::size_t most) const {
    if (!keywords.keys().empty()) {
        refuse("{} takes no keyword here; remove {}=", name, excerpt(keywords.keys()[0]));
    }
    if (arguments.size() < least || arguments.size() > most) {
        refuse("{} has too {} arguments", name, arguments.size() < least ? "few" : "many");
    }
}

Value call_function(const Call& call) { return dispatch(python_functions(), call, "function"); }

Value call_method(const Call& call) {
    static const Functions kMethods = {
        {"get",
         [](const Call& c) {
             c.takes(2, 3);
             const Value* found = c.arguments[0].find(c.arguments[1].printed());
             return found != nullptr ? *found : c.arguments.size() == 3 ? c.arguments[2] : Value();
         }},
        {"items", pairs_of},
        {"keys", [](const Call& c) { return Value::of_list(sole_argument(c).elements()); }},
        {"values", [](const Call& c) { return Value::of_list(sole_argument(c).items()); }}};
    return dispatch(kMethods, call, "method");
}

Value call_filter(const Call& call) {
    static const Functions kFilters = [] {
        Functions filters = {
            {"d", default_filter},
            {"default", default_filter},
            {"join", join_filter},
            {"length", length_of},
            {"lower",
             [](const Call& c) { return Value::of_text(lowercase(sole_argument(c).printed())); }},
            {"round",
             [](const Call& c) {
                 return c.arguments[0].is_whole() ? sole_argument(c)
                                                  : Value::of_real(round_to_even(c).real());
             }},
            {"string", python_functions().at("str")},
            {"upper", upper_filter}};
        for (const char* name : {"abs", "float", "int", "list", "max", "min", "sum"}) {
            filters[name] = python_functions().at(name);
        }
        return filters;
    }();
    return dispatch(kFilters, call, "filter");
}

Value call_test(const Call& call) {
    static constexpr auto is = [](const Call& c, Value::Kind kind, bool wanted) {
        return Value::of_truth((sole_argument(c).kind() == kind) == wanted);
    };
    static const Functions kTests = {
        {"defined", [](const Call& c) { return is(c, Value::Kind::unknown, false); }},
        {"none", [](const Call& c) { return is(c, Value::Kind::none, true); }},
        {"number", [](const Call& c) { return Value::of_truth(sole_argument(c).is_number()); }},
        {"string", [](const Call& c) { return is(c, Value::Kind::text, true); }},
        {"undefined", [](const Call& c) { return is(c, Value::Kind::unknown, true); }}};
    return dispatch(kTests, call, "test");
}

}  // namespace tpusim::mapping::expression
