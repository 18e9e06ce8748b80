#include "isa/machine/bundled.hpp"

#include "isa/io/yaml.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

void check_same_yaml(const Yaml& quick, const Yaml& full) {
    INFO(full.place);
    CHECK(quick.kind == full.kind);
    CHECK(quick.text == full.text);
    CHECK(quick.keys == full.keys);
    REQUIRE(quick.items.size() == full.items.size());
    for (std::size_t i = 0; i < full.items.size(); ++i) {
        CHECK(quick.items[i].place == full.items[i].place);
        check_same_yaml(quick.items[i], full.items[i]);
    }
}

}  // namespace

TEST_CASE("config: the quick reader of bundled files gives what the YAML parser does") {
    REQUIRE(bundled_files().size() >= 6);
    for (const BundledFile& file : bundled_files()) {
        check_same_yaml(parse_bundled(file),
                        Yaml::parse(file.text, std::string(file.name) + ".yaml"));
    }
}

}  // namespace tpusim::test
