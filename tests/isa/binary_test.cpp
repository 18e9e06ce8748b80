#include "isa/formats/binary.hpp"

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/crc32.hpp"
#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

std::string version_1_sample() {
    return read_file(source_path("tests/data/formats/every_field.v1.bin"));
}

std::string binary_error(const std::string& bytes) {
    const Scratch scratch;
    return cli_error({"disasm", scratch.write("prog.bin", bytes)});
}

std::string with_fresh_checksum(std::string bytes) {
    bytes.resize(bytes.size() - 4);
    const std::uint32_t checksum = crc32(bytes);
    for (unsigned i = 0; i < 4; ++i) bytes += static_cast<char>(checksum >> (8 * i));
    return bytes;
}

void check_both_round_trips(const Program& program) {
    const std::string text = disassemble(program);
    INFO(text);
    CHECK(assemble(text, "t.s") == program);
    CHECK(decode_program(encode_program(program), "t.bin") == program);
}

}  // namespace

TEST_CASE("prog.bin: the checksum is zlib's") { CHECK(crc32("123456789") == 0xcbf43926U); }

TEST_CASE("prog.bin: a file of version 1 still means what its source says") {
    const std::string source = source_path("tests/data/formats/every_field.s");
    CHECK(decode_program(version_1_sample(), "v1") == assemble(read_text(source), source));
}

TEST_CASE("prog.bin: a stored program of linked meshes still means what its source says") {
    const std::string stem = source_path("tests/data/formats/meshes");
    const Program program = assemble(read_text(stem + ".s"), "meshes.s");
    CHECK(decode_program(read_file(stem + ".v1.bin"), "v1") == program);
    check_both_round_trips(program);
    const Json report = cli_json({"run", "--config", "kohakutpu-4", stem + ".v1.bin"});
    CHECK(report["check"]["values"].integer() == 80);
}

TEST_CASE("prog.bin: a GEMM of 8192 cubed takes under 256 bytes") {
    const Program program = assemble(R"(
        grid gemm (i=64, j=32) {
          for k < 128 {
            fill side=a from=(i*128 + k)*16384 entries=32 format=bf16 to=32*(k%4)
            fill side=b from=0x8000000 + (j*128 + k)*32768 entries=64 format=bf16 to=64*(k%4)
            gemm gm=8 gn=16 nk=4 format=bf16 a=32*(k%4) b=64*(k%4) accumulate=k
          }
          drain subtiles=128 format=bf16 to=0x10000000 + (i*32 + j)*65536
        })",
                                     "gemm.s");
    CHECK(encode_program(program).size() < 256);
}

TEST_CASE("prog.bin: a damaged or newer file says what is wrong with it") {
    const std::string good = version_1_sample();
    CHECK(contains(binary_error(good.substr(0, 3)), "cut short"));
    CHECK(contains(binary_error(good.substr(0, good.size() - 1)), "cut short"));
    CHECK(contains(binary_error(good + "x"), "too long"));
    CHECK(contains(binary_error(std::string(good).erase(4, 1)), "copy it as binary"));
    CHECK(contains(binary_error(std::string(good).replace(40, 1, "\xff")), "checksum"));
    CHECK(contains(binary_error(std::string(good).replace(8, 1, "\x63")), "version is 99"));
}

TEST_CASE("prog.bin: a changed body is refused, or is a program that survives both formats") {
    constexpr std::size_t kHeader = 20;
    const std::string good = version_1_sample();
    Random random(1);
    int accepted = 0;
    int refused = 0;
    for (int trial = 0; trial < 3000; ++trial) {
        std::string bytes = good;
        const std::size_t at = kHeader + random.bits() % (good.size() - kHeader - 4);
        bytes[at] = static_cast<char>(random.between(0, trial % 2 == 0 ? 255 : 7));
        Program program;
        try {
            program = decode_program(with_fresh_checksum(bytes), "t.bin");
        } catch (const InputError&) {
            ++refused;
            continue;
        }
        // Text gives a host step's turn by where it stands, so only a possible one has a spelling.
        for (HostStep& step : program.host) step.after_stages = 0;
        check_both_round_trips(program);
        ++accepted;
    }
    CHECK(accepted > 300);
    CHECK(refused > 300);
}

TEST_CASE("prog.bin: names that clash or are no identifiers survive both formats") {
    Program program = assemble(R"(
        tensor i address=64 size=64
        tensor T address=128 size=64
        tensor T address=256 size=64
        grid "spatial" (i=2, "a b"=2, wave=2) {
          for i < 2 { fill from=64 + $1*32 + $2*64 + $3*96 + $4*128 to=0*(($0 + 1)%1) }
          drain to=128 from=5*(7%3)
          drain to=T
        })",
                               "t.s");
    check_both_round_trips(program);
    program.stages[0].name = "";
    check_both_round_trips(program);
}

TEST_CASE("prog.bin: loops nest to the same limit as in text") {
    const auto nest = [](int depth) {
        std::string text = "grid {";
        for (int i = 0; i < depth; ++i) text += " for k < 1 {";
        return text + " gemm " + std::string(depth + 1, '}');
    };
    Program deepest = assemble(nest(31), "t.s");
    check_both_round_trips(deepest);
    CHECK_THROWS_AS(assemble(nest(32), "t.s"), InputError);
    Body& body = std::get<Grid>(deepest.stages[0].work).body;
    body = {Node{Loop{"k", 1, body}}};
    CHECK(contains(binary_error(encode_program(deepest)), "nest over 31 deep"));
}
