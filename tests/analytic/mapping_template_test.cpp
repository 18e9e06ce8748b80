#include "analytic/mapping/template/jinja.hpp"
#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

using mapping::expression::Dialect;
using Examples = std::vector<std::pair<std::string, std::string>>;

std::string python_result(const std::string& text) {
    mapping::expression::Scope scope;
    scope.set("N", mapping::expression::Value::of_integer(12));
    return scope.evaluate(mapping::expression::parse(text, Dialect::python)).printed();
}

std::string rendering_of(const std::string& text) {
    mapping::expression::Scope scope(Dialect::jinja);
    mapping::Rendered rendered;
    mapping::render_template(text, "t.yaml", scope, rendered);
    return rendered.text;
}

}  // namespace

TEST_CASE("map: an expression has Python's value") {
    for (const auto& example : Examples{{"2 + 3 * N", "38"},
                                        {"-2 ** 2", "-4"},
                                        {"2 ** 3 ** 2", "512"},
                                        {"2 ** -1", "0.5"},
                                        {"N / 4", "3.0"},
                                        {"[-7 // 2, -7 % 2, 7 % -2]", "[-4, 1, -1]"},
                                        {"1 << 4 | 6 & 3 ^ 1", "19"},
                                        {"[round(2.5), round(3.5), int(-2.7)]", "[2, 4, -2]"},
                                        {"ceil(log2(N))", "4"},
                                        {"0 <= N < 8", "False"},
                                        {"0 or N", "12"},
                                        {"1 if N > 4 else 1 / 0", "1"},
                                        {"sum(i * i for i in range(4) if i != 2)", "10"},
                                        {"{'a': [5, 6]}['a'][-1]", "6"},
                                        {"min(inf, 1e3)", "1000.0"},
                                        {"'P' + 'E' in ['PE']", "True"}}) {
        CHECK_MESSAGE(python_result(example.first) == example.second, example.first);
    }
}

TEST_CASE("map: a faulty or endless expression is refused") {
    for (const auto& example :
         Examples{{"N // 0", "divides by zero"},
                  {"M + 1", "M is not defined"},
                  {"(1 + 2", "found the end"},
                  {"cosh(1)", "the function cosh is not supported"},
                  {"[1][3]", "has no item 3"},
                  {"'a' * N", "expected a number"},
                  {std::string(200, '(') + "1", "nests too deeply"},
                  {"[sum(range(9999)) for i in range(9999)]", "steps, the limit"}}) {
        CHECK(contains(refusal_of([&] { python_result(example.first); }), example.second));
    }
}

TEST_CASE("map: a template renders as in Jinja") {
    for (const auto& example : Examples{
             {"{% set a = b | default(3) %}{{ a * 2 }}{# no #}", "6"},
             {"{% for i in range(4) if i != 1 %}{{loop.index}}:{{i}} {% endfor %}", "1:0 2:2 3:3 "},
             {"{% if 0 %}a{% elif x is not defined %}b{% else %}c{% endif %}", "b"},
             {"{% set a = 1 %}{% for i in [1] %}{% set a = 2 %}{% endfor %}{{ a }}", "1"},
             {"a \n {%- if 1 -%} \n b {%- endif %}", "ab"},
             {"{{ 'T' ~ 1 ~ [2, 3] | join('_') }}", "T12_3"},
             {"{% for k, v in dict(a=1).items() %}{{k}}: {{v}}{% endfor %}", "a: 1"},
             {"{% raw %}{{x}} {% if {# {% endraw %}{{ 1 }}", "{{x}} {% if {# 1"},
             {"{% raw -%} a {%- endraw %}b", "ab"}}) {
        CHECK_MESSAGE(rendering_of(example.first) == example.second, example.first);
    }
}

TEST_CASE("map: a faulty template is refused with its line") {
    for (const auto& example :
         Examples{{"{{ N }}", "add --var N=VALUE"},
                  {"{% if 1 %}", "add {% endif %}"},
                  {"{% raw %}{% end", "add {% endraw %}"},
                  {"{% endfor %}", "has no 'if' or 'for' before it"},
                  {"{% macro f() %}", "Jinja's 'macro' is not supported"},
                  {"{% assert 1 > 2, 'too few' %}", "its assert fails: too few"}}) {
        const std::string message = refusal_of([&] { rendering_of("a: 1\n" + example.first); });
        CHECK(contains(message, "t.yaml:2: "));
        CHECK(contains(message, example.second));
    }
}

TEST_CASE("map: a document includes others, and its places are those in the files") {
    const Scratch scratch;
    scratch.write("base.yaml",
                  "{% set d = depth | default(1) %}\n\nbase: &base\n  sizes: [{{d}}]\n  word: 8\n");
    const Yaml root =
        mapping::load_document(scratch.write("top.yaml",
                                             "{{include_text('base.yaml', depth=N)}}\n"
                                             "{% for i in range(3) %}\nk{{i}}: 0\n{% endfor %}\n"
                                             "word: {{include('base.yaml', 'base.word')}}\n"
                                             "merged: {<<<: *base, sizes: [2], word: 16}\n"),
                               {{"N", "7"}});
    CHECK(root["word"].text == "8");
    CHECK(root["word"].place == scratch.path("base.yaml:5"));
    CHECK(root["k2"].place == scratch.path("top.yaml:3"));
    CHECK(root["merged"]["word"].text == "16");
    REQUIRE(root["merged"]["sizes"].items.size() == 2);
    CHECK(root["merged"]["sizes"].items[1].text == "7");

    const auto refusal_of_file = [&](const char* text) {
        return refusal_of([&] { mapping::load_document(scratch.write("self.yaml", text)); });
    };
    CHECK(contains(refusal_of_file("a: {{include('self.yaml')}}"), "include itself"));
    CHECK(contains(refusal_of_file("a: {{include('none.yaml')}}"), "no file matches 'none.yaml'"));
}

TEST_CASE("map: --var sets a template's variable, and no output replaces an included file") {
    const std::string example = mapping_file("gemv_timeloop");
    CHECK(cli_json({"map", example})["multipliers_used"].integer() == 4);
    CHECK(cli_json({"map", example, "--var", "LANES=8"})["multipliers_used"].integer() == 8);
    CHECK(contains(cli_error({"map", example, "--var", "LANES"}), "expected NAME=VALUE"));

    const Scratch scratch;
    std::string text = "\xef\xbb\xbf";
    for (const char letter : read_text(example))
        text += letter == '\n' ? "\r\n" : std::string{letter};
    const std::string part = scratch.write("part.yaml", text);
    const std::string top = scratch.write("top.yaml", "{{include_text('part.yaml')}}\r\n");
    CHECK(cli_json({"map", top}).compact() == cli_json({"map", example}).compact());
    CHECK(contains(cli_error({"map", top, "--json", part}), "part.yaml"));
    CHECK(read_file(part) == text);
}

}  // namespace tpusim::test
