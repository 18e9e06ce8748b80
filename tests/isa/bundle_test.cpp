#include "isa/formats/bundle.hpp"

#include <filesystem>

#include "isa/formats/assembly.hpp"
#include "isa/formats/base64.hpp"
#include "isa/formats/binary.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

struct BitField {
    int lowest;
    std::uint64_t value;
};

/// A payload in decimal, by doubling, with a routing header above its 256 bits.
std::string payload(const std::vector<BitField>& fields) {
    std::vector<int> bits(288);
    bits[256] = bits[287] = 1;
    for (const BitField& field : fields) {
        for (int i = 0; i < 40; ++i) {
            if ((field.value >> i & 1U) != 0) bits.at(field.lowest + i) = 1;
        }
    }
    std::string digits;
    for (auto bit = bits.rbegin(); bit != bits.rend(); ++bit) {
        int carry = *bit;
        for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
            carry += (*digit - '0') * 2;
            *digit = static_cast<char>('0' + carry % 10);
            carry /= 10;
        }
        if (carry != 0) digits.insert(0, "1");
    }
    return digits;
}

std::string artifact(const std::string& unit, const std::vector<std::string>& payloads) {
    std::string flits;
    for (const std::string& flit : payloads) flits += (flits.empty() ? "" : ", ") + flit;
    return R"({"flits": [)" + flits + R"(], "steps": [["kick", )" + unit + ", 0, " +
           std::to_string(payloads.size()) + R"(], ["barrier"]]})";
}

void check_imports_as(const std::string& unit, const std::vector<std::string>& payloads,
                      const std::string& text) {
    const Program program =
        import_bundle(artifact(unit, payloads), "t.json", load_machine("kohakutpu"));
    CHECK(disassemble(program) ==
          disassemble(assemble("round round0 { kick (" + unit + ") {" + text + "} }", "t.s")));
}

std::string bundle_of(const std::string& steps) {
    return R"({"format": "kohakutpu-bundle", "steps": [)" + steps + "]}";
}

std::string bundle_error(const std::string& text, const std::string& machine = "kohakutpu") {
    const Scratch scratch;
    return cli_error({"disasm", "--config", machine, scratch.write("t.json", text)});
}

/// Returns how many bundles there were.
int check_measured_bundles(const std::string& folder) {
    int bundles = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder + "/programs")) {
        if (!file.is_regular_file()) continue;
        INFO(file.path().string());
        const std::string mesh = file.path().parent_path().filename();
        const Program program = load_program(
            file.path(),
            load_machine(std::filesystem::path(folder) / "machines" / (mesh + ".yaml")));
        CHECK(assemble(disassemble(program), "t.s") == program);
        CHECK(decode_program(encode_program(program), "t.bin") == program);
        ++bundles;
    }
    return bundles;
}

}  // namespace

TEST_CASE("bundle: a cluster's payloads") {
    // clang-format off
    check_imports_as("1, 1",
        {payload({{252, 1}, {218, 0x40}, {63, 0x20}, {202, 7}, {201, 1}, {141, 1}, {133, 9},
                  {112, 1}, {142, 2}, {144, 0x2112}}),
         payload({{252, 2}, {192, 3}, {176, 5}, {168, 39}, {200, 1}, {125, 4}, {117, 6}, {113, 1},
                  {116, 1}, {218, 0x800}}),
         payload({{252, 3}, {111, 1}, {218, 0x140}, {107, 2}, {103, 1}, {95, 2}, {87, 1}, {83, 1}}),
         payload({{252, 3}, {202, 9}, {218, 0x800}, {115, 1}})},
        R"(fill side=b from=0x80_0000_0040 entries=7 format=mxfp7 to=265 peers=[(2,1), (1,2)]
           gemm gm=3 gn=1 nk=5 anchor=39 accumulate a=4 b=262 emit=0x800
           drain subtiles=1 to=send(unit=(2,1) buffer=accumulator offset=10 signal acknowledge=(0,1))
           drain subtiles=9 to=0x800 fused)");
    // clang-format on
}

TEST_CASE("bundle: a vector core's payloads, with consecutive code merged") {
    const auto word = [](std::uint64_t address, std::uint64_t bits) {
        return payload({{252, 1}, {243, address}, {0, bits}});
    };
    check_imports_as("2, 0",
                     {word(4, 0xf8000001), word(5, 0xf8000002), word(7, 0xf8000003),
                      payload({{252, 2}, {249, 5}, {212, 0x60}, {63, 0x20}}),
                      payload({{252, 2}, {249, 5}, {246, 4}, {228, 0x3ffe0}, {212, 12}}),
                      payload({{252, 3}, {243, 4}})},
                     R"(code address=4 { .word 0xf8000001; .word 0xf8000002 }
                        code address=7 { .word 0xf8000003 }
                        desc_base descriptor=5 base=0x80_0000_0060
                        desc_dim descriptor=5 dimension=3 stride=-32 bound=12
                        run pc=4)");
}

TEST_CASE("bundle: host steps keep their turn, and can be dropped") {
    const std::string text = bundle_of(R"(
        {"write": 64, "base64": "AQID"},
        {"round": {"flits": [], "steps": [], "meta": {"round": 0}}},
        {"round": {"flits": [], "steps": [], "meta": {"round": 1}}},
        {"base64" : "\/\/\n8=", "expect": 96, "dtype": "f16"})");
    const Machine machine = load_machine("kohakutpu");
    const Program program = import_bundle(text, "t.json", machine);
    CHECK(program == assemble(R"(write address=64 data=base64("AQID")
                                 round round0 { }; round round1 continues { }
                                 expect address=96 data=base64("//8="))",
                              "t.s"));
    CHECK(import_bundle(text, "t.json", machine, HostData::drop).host.empty());
}

TEST_CASE("bundle: an expectation may state its tolerance") {
    const Program program =
        import_bundle(bundle_of(R"({"expect": 0, "base64": "AAA=", "ulps": 4, "absolute": 1e-2})"),
                      "t.json", load_machine("kohakutpu"));
    const auto& expect = std::get<HostExpect>(program.host.at(0).action);
    CHECK(expect.ulps == 4);
    CHECK(expect.absolute == 0.01);
}

TEST_CASE("bundle: numbers may be quoted, or end in .0") {
    check_imports_as("1, 1", {'"' + payload({{252, 1}, {202, 7}}) + '"'}, "fill entries=7");
    const Program program = import_bundle(
        bundle_of(R"({"write": 64.0, "base64": ""}, {"write": "0x40", "base64": ""})"), "t.json",
        load_machine("kohakutpu"));
    for (const int step : {0, 1})
        CHECK(std::get<HostWrite>(program.host.at(step).action).address == 64);
}

TEST_CASE("bundle: base64 matches RFC 4648's examples") {
    const std::string plain = "foobar";
    const std::vector<std::string> encoded = {"",         "Zg==",     "Zm8=",    "Zm9v",
                                              "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    std::vector<std::uint8_t> bytes;
    for (const std::string& text : encoded) {
        CHECK(encode_base64(bytes) == text);
        CHECK(decode_base64(text) == bytes);
        bytes.push_back(plain[bytes.size()]);
    }
}

TEST_CASE("bundle: measured programs pass the checker and survive both formats") {
    CHECK(check_measured_bundles(source_path("tests/data/rtl")) >= 25);
    CHECK(check_measured_bundles(source_path("tests/data/links")) >= 25);
}

TEST_CASE("bundle: so do all the reference programs" * needs_shared()) {
    CHECK(check_measured_bundles(shared_path("rtl")) > 0);
    CHECK(check_measured_bundles(shared_path("links")) > 0);
}

TEST_CASE("bundle: an error names the step and the cause") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {artifact("1, 1", {payload({{252, 3}, {69, 0x11}, {77, 1}})}), "flits[0]: dmesh=1"},
        {artifact("1, 1", {payload({{252, 9}})}), "no opcode 9"},
        {artifact("1, 1", {"2.49e+81"}), "keeps all the digits"},
        {artifact("7, 1", {}), "no unit at (7,1)"},
        {artifact("1, 1", {payload({{252, 1}, {202, 256}})}), "instruction 0: fill"},
        {R"({"flits": [], "steps": [["kick", 1, 1, 0, 2]]})", "the artifact has 0"},
        {R"({"flits": [], "steps": [["wait", 1, 1, 1]]})", "did you mean await?"},
        {bundle_of(R"({"write": 0, "base64": "AA*A"})"), "steps[0]: the data is not base64"},
        {bundle_of(R"({"write": 0, "expect": 0, "base64": ""})"), "exactly one of"},
        {bundle_of(R"({"write": 0, "base64": "AAAAAAAA"} x)"), "at byte 76"},
        {R"({"format": "other"})", "no program"},
    };
    for (const auto& [text, message] : cases) CHECK(contains(bundle_error(text), message));
    CHECK(contains(bundle_error(artifact("1, 1", {}), "h200"), "needs in-order cores"));
    const Scratch scratch;
    CHECK(contains(cli_error({"disasm", scratch.write("t", artifact("1, 1", {}))}), "--config"));
}
