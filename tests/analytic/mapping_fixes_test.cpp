// Types each fix that an error message offers into the file, as its reader would.
#include <algorithm>

#include "analytic/mapping/evaluate.hpp"
#include "isa/base/text.hpp"
#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

std::string mapping_refusal(const std::string& text) {
    try {
        mapping::evaluate(study_in(text));
    } catch (const InputError& error) {
        return error.what();
    }
    return "";
}

/// Gives the value that follows `key` in `line`.
void set_value(std::string& line, const std::string& key, std::string_view value) {
    const std::size_t at = line.find(key);
    REQUIRE_MESSAGE(at != std::string::npos, key, " in ", line);
    const std::size_t start = at + key.size();
    std::size_t end = line.find_first_not_of("0123456789,", start);
    if (end != std::string::npos && line[end - 1] == ',') --end;
    line.replace(start, end - start, value);
}

void set_factors(std::string& line, std::string_view factors) {
    for (const std::string_view factor : words(factors)) {
        const std::vector<std::string_view> sides = split(factor, '=');
        set_value(line, std::string(sides[0]) + "=", sides[1]);
    }
    // In a {flow} map, a comma needs quotes.
    if (line.find('"') != std::string::npos) return;
    line = with_change(with_change(line, "factors: ", "factors: \""), ", permutation",
                       "\", permutation");
}

/// `above` collects the lines to insert before `line`.
void make_edit(std::string_view edit, std::string& line, std::string& above) {
    const std::string indent = line.substr(0, line.find('-'));
    const std::vector<std::string_view> said = words(edit);
    if (edit.starts_with("insert above: ")) {
        above += indent + std::string(edit.substr(edit.find("- "))) + "\n";
    } else if (edit.starts_with("replace this entry with: ")) {
        line = indent + std::string(edit.substr(edit.find("- ")));
    } else if (edit.starts_with("remove ")) {
        const std::string name(said[1]);
        const std::size_t at = line.find(name, line.find('['));
        line.erase(at, name.size() + (line[at + name.size()] == ',' ? 2 : 0));
    } else if (edit.find(" factors of ") != std::string_view::npos) {
        set_factors(line, edit.substr(4, edit.find(" in the ") - 4));
    } else {
        REQUIRE(said[0] == "set");
        set_value(line, std::string(said[1]) + " ", said[2]);
    }
}

std::string with_fix(const std::string& text, const std::vector<std::string_view>& edits) {
    const std::vector<std::string_view> written = split(text, '\n');
    std::vector<std::string> lines(written.begin(), written.end());
    std::vector<std::string> above(lines.size());
    for (const std::string_view edit : edits) {
        const Count line = parse_integer(split(edit, ':')[1]).value_or(0);
        make_edit(edit.substr(edit.find(": ") + 2), lines.at(line - 1), above.at(line - 1));
    }
    std::string fixed;
    for (std::size_t i = 0; i < lines.size(); ++i) fixed += above[i] + lines[i] + "\n";
    return fixed;
}

/// Returns how many fixes the message offers.
std::size_t check_each_fix(const std::string& text) {
    const std::string message = mapping_refusal(text);
    INFO(text, message);
    std::vector<std::vector<std::string_view>> fixes;
    for (const std::string_view line : split(message, '\n')) {
        if (line.starts_with("  Fix ")) fixes.emplace_back();
        if (line.starts_with("    ")) fixes.back().push_back(trim(line));
    }
    CHECK(message.empty() == fixes.empty());
    for (const auto& edits : fixes) CHECK(mapping_refusal(with_fix(text, edits)) == "");
    return fixes.size();
}

std::string random_timeloop_text(Random& random) {
    std::string text = read_text(mapping_file("timeloop/invalid_fanout_axis_x"));
    text.erase(text.find("mapping:"));
    text = with_change(text, "depth: 256", fmt::format("depth: {}", random.between(3, 40)));
    std::vector<Count> bounds(3, 1);
    text += "mapping:\n";
    for (const char* entry : {"DRAM, type: temporal", "GLB, type: temporal",
                              "GLB, type: spatial, split: 2", "RF, type: temporal"}) {
        std::vector<Count> factors(3);
        for (std::size_t i = 0; i < 3; ++i) bounds[i] *= factors[i] = random.between(1, 5);
        text += fmt::format("- {{target: {}, factors: M={} N={} K={}, permutation: MNK}}\n", entry,
                            factors[0], factors[1], factors[2]);
    }
    if (random.chance(0.2)) text += "- {target: DRAM, type: bypass, bypass: [Inputs]}\n";
    if (random.chance(0.4)) bounds[0] = random.between(1, 2 * bounds[0]);
    const std::size_t instance = text.find("instance: ");
    return text.replace(
        instance, text.find('\n', instance) - instance,
        fmt::format("instance: {{M: {}, N: {}, K: {}}}", bounds[0], bounds[1], bounds[2]));
}

std::string random_accelforge_text(Random& random) {
    std::string text = read_text(mapping_file("gemv_accelforge"));
    text = with_change(text, "fanout: 240", fmt::format("fanout: {}", random.between(1, 100)));
    text = with_change(text, "size: 1024", fmt::format("size: {}", random.between(24, 300)));
    text =
        with_change(text, "tile_shape: 240", fmt::format("tile_shape: {}", random.between(1, 600)));
    text =
        with_change(text, "tile_shape: 1,", fmt::format("tile_shape: {},", random.between(1, 3)));
    if (random.chance(0.2))
        text = with_change(text, "[A, B, C], component: Main", "[B, C], component: Main");
    return text;
}

}  // namespace

TEST_CASE("map: a refusal gives the line and both numbers, and each of its fixes works") {
    const std::vector<std::vector<std::string>> cases = {
        {"fanout_axis_x", "m.yaml:29: ", "over M needs 8 units, but axis X below GLB has 4",
         "a temporal loop of 2 outside a spatial loop of 4"},
        {"fanout_borrowed", "m.yaml:30: ", "needs 8 units", "has 4"},
        {"fanout_product", "m.yaml:29: ", "4 x 4 = 16 units", "has 8"},
        {"fanout_512_on_240", "m.yaml:29: ", "needs 512 units", "has 240", "M=240,32"},
        {"factors_over", "m.yaml:29: ", "multiply to 8, but its bound is 7", "N=2,1"},
        {"capacity_double_buffer", "m.yaml:28: ", "need 48 words", "has 47 usable", "depth: 96"},
        {"capacity_halo", "m.yaml:25: ", "need 21 words", "has 20"},
        {"top_keeper_too_small", "m.yaml:24: ", "4 of the 16 elements"},
        {"bypassed_everywhere", "m.yaml:24: ", "no level keeps Weights"}};
    for (const auto& parts : cases) {
        const std::string path = mapping_file("timeloop/invalid_" + parts[0]);
        const std::string message = mapping_refusal(read_text(path));
        for (std::size_t i = 1; i < parts.size(); ++i) CHECK(contains(message, parts[i]));
        CHECK(check_each_fix(read_text(path)) >= 1);
        CHECK(contains(cli_error({"map", path}), "Fix 1: "));
    }
}

TEST_CASE("map: every fix works on random mappings with several faults at once") {
    constexpr std::uint64_t kSeeds = 40;
    for (const auto make : {random_timeloop_text, random_accelforge_text}) {
        std::size_t fixes = 0;
        for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
            Random random(seed);
            fixes += check_each_fix(make(random));
        }
        CHECK(fixes > kSeeds);
    }
}

TEST_CASE("map: tiles may fill a level exactly, and not one word more") {
    const std::string text = read_text(mapping_file("conv1d"));
    CHECK(mapping_refusal(with_change(text, "depth: 16", "depth: 7")) == "");
    CHECK(contains(mapping_refusal(with_change(text, "depth: 16", "depth: 6")), "need 7 words"));
}

TEST_CASE("map: a fix adds the entry that a mapping lacks") {
    const std::string text = with_change(read_text(mapping_file("conv1d")),
                                         "- {target: DRAM, type: temporal, factors: P=16}\n", "");
    CHECK(contains(mapping_refusal(text), "the factors of P (all 1) multiply to 1"));
    CHECK(check_each_fix(text) == 1);
}

}  // namespace tpusim::test
