#include <filesystem>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "isa/io/yaml.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

TEST_CASE("text reads the same with a byte-order mark, CRLF or UTF-16") {
    CHECK(plain_text("\xef\xbb\xbfx\r\ny\rz") == "x\ny\nz");
    CHECK(plain_text(std::string("\xff\xfex\0\r\0\n\0\xb5\0", 10)) == "x\n\xc2\xb5");
}

TEST_CASE("an output that is not committed leaves the old file alone") {
    const Scratch scratch;
    const std::string path = scratch.write("report", "old");
    {
        OutputFile file(path);
        file.write("new");
    }
    CHECK(read_file(path) == "old");
    CHECK(std::distance(std::filesystem::directory_iterator(scratch.path("")), {}) == 1);
    CHECK_THROWS_AS(OutputFile(scratch.path("no/such/folder")), InputError);
}

TEST_CASE("JSON keeps every digit of a long integer") {
    const std::string digits =
        "115792089237316195423570985008687907853269984665640564039457584007913";
    CHECK(Json::parse("[" + digits + "]", "x").at(0).text() == digits);
    CHECK_THROWS_AS(Json::parse(std::string(100000, '['), "x"), InputError);
}

TEST_CASE("YAML names the line, and refuses repeated keys and alias bombs") {
    CHECK(Yaml::parse("a: 1\nB:\n  c: 2\n", "f")["b"]["c"].place == "f:3");
    CHECK_THROWS_WITH(Yaml::parse("a: 1\na: 2\n", "f"), "f:2: a is given twice; keep one");
    std::string bomb = "k0: &k0 [x, x]\n";
    for (int i = 1; i < 40; ++i) bomb += fmt::format("k{0}: &k{0} [*k{1}, *k{1}]\n", i, i - 1);
    CHECK_THROWS_AS(Yaml::parse(bomb, "f"), InputError);
    CHECK_THROWS_AS(Yaml::parse("a: &a [*a]", "f"), InputError);
}

TEST_CASE("counts refuse to wrap, and print for people") {
    CHECK_THROWS_AS(Bytes(Count{1} << 62) * 2, InputError);
    CHECK(grouped(-1234567) == "-1,234,567");
    CHECK(binary_size(13'107'200_B) == "12.5 MiB");
    CHECK(parse_integer("0x80_0000_0000") == Count{1} << 39);
    CHECK(!parse_integer("12 cycles"));
}

}  // namespace tpusim::test
