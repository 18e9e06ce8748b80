#include <cmath>
#include <optional>

#include "analytic/mapping/evaluate.hpp"
#include "analytic/mapping/notes.hpp"
#include "analytic/mapping/read.hpp"
#include "analytic/mapping/template/jinja.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "tests/fuzz/targets.hpp"

namespace tpusim::fuzz {
namespace {

using mapping::expression::Dialect;
using mapping::expression::Scope;
using mapping::expression::Value;

Scope scope_with_each_kind(Dialect dialect) {
    const Value widths = Value::of_list({Value::of_integer(8), Value::of_integer(32)});
    Scope scope(dialect);
    scope.set("N", Value::of_integer(12));
    scope.set("clock", Value::of_real(1.5e9));
    scope.set("name", Value::of_text("PE"));
    scope.set("widths", widths);
    scope.set("buffer", Value::of_map({"depth", "widths"}, {Value::of_integer(64), widths}));
    scope.set("Inputs", Value::of_tensors(1, widths));
    scope.set("All", Value::of_tensors(3, widths));
    return scope;
}

void evaluate_and_print(std::string_view text, Dialect dialect) {
    const Scope scope = scope_with_each_kind(dialect);
    Value value;
    if (!accepts([&] { value = scope.evaluate(mapping::expression::parse(text, dialect)); })) {
        return;
    }
    std::string printed;
    accepts([&] { printed = value.printed(); });
    if (!value.is_whole()) return;
    const Value again = Scope().evaluate(mapping::expression::parse(printed, Dialect::python));
    demand(again.equals(value), "a whole number reads back as it was printed");
}

/// A line of "%%" ends the document. What follows is "part.yaml", the one file it can include.
Yaml document_in(std::string_view input) {
    const std::string text = plain_text(std::string(input));
    const std::size_t cut = std::min(text.find("\n%%\n"), text.size());
    const mapping::IncludedFiles files{
        [](const std::string& pattern) {
            if (pattern == "*.yaml") return std::vector<std::string>{"part.yaml", "copy.yaml"};
            return std::vector<std::string>(pattern == "part.yaml" ? 1 : 0, pattern);
        },
        [&](const std::string&) { return text.substr(std::min(cut + 4, text.size())); }};
    return mapping::parse_document(text.substr(0, cut), "input", {{"N", "4"}, {"name", "PE"}},
                                   files);
}

}  // namespace

void expression(std::string_view input) {
    // Each line by itself too, so that one seed can hold many.
    std::vector<std::string_view> texts = split(input, '\n');
    texts.resize(std::min<std::size_t>(texts.size(), 24));
    texts.push_back(input);
    for (const std::string_view text : texts) {
        for (const Dialect dialect : {Dialect::python, Dialect::jinja}) {
            evaluate_and_print(text, dialect);
        }
    }
}

void jinja(std::string_view input) {
    accepts([&] { static_cast<void>(document_in(input)); });
    Scope scope = scope_with_each_kind(Dialect::jinja);
    mapping::Rendered rendered;
    if (!accepts([&] { mapping::render_template(input, "input", scope, rendered); })) return;
    const std::size_t lines = split(rendered.text, '\n').size();
    demand(rendered.places.size() + 1 >= lines, "each rendered line has a place");
    demand(input.find('{') != std::string_view::npos || input.starts_with(rendered.text),
           "text without a tag is left as it is");
}

void mapping_files(std::string_view input) {
    mapping::Study study;
    mapping::Evaluation result;
    if (!accepts([&] {
            study = mapping::Documents({document_in(input)}).study();
            result = mapping::evaluate(study);
        })) {
        return;
    }
    demand(result.computes >= 1 && result.cycles() >= Cycles(1), "a study takes time");
    demand(result.utilization > 0 && result.utilization <= 1 + 1e-6, "utilisation is a share");
    demand(std::isfinite(result.energy_pj) && result.energy_pj >= 0, "energy is finite");
    for (const mapping::Access& access : result.accesses) {
        demand(access.each.reads >= 0 && access.each.fills >= 0 && access.each.updates >= 0,
               "no count is negative");
    }
    accepts([&] { static_cast<void>(mapping::notes_on(study, result)); });
}

}  // namespace tpusim::fuzz
