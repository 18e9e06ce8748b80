#include "tests/hw/vector_program.hpp"

namespace tpusim::test {
namespace {

const std::vector<std::string> kBothMachines = {"kohakutpu", "h200"};

/// Also checks that the run takes the same time without values.
void check_values(const std::string& machine, const std::string& text, Count values) {
    INFO(machine, ":\n", text);
    const Scratch scratch;
    std::vector<std::string> words = run_text(scratch, machine, text);
    const Json report = cli_json(words);
    CHECK(report["check"]["values"].integer() == values);
    CHECK(report["check"]["mismatches"].integer() == 0);
    words.emplace_back("--timing-only");
    CHECK(cli_json(words)["simulated"]["cycles"].integer() ==
          report["simulated"]["cycles"].integer());
}

/// Each line of `cases` is code that leaves a chunk in v4, and what that chunk must be.
void check_chunks(const std::vector<std::pair<std::string, std::string>>& cases) {
    std::string text = "write address=0 data=fp16(1 * 4, 4 * 4, -2 * 4, 0.25 * 4, 4 * 16)\n";
    for (const auto& [code, expected] : cases) {
        text += one_run(
            "vfill d0, 0; vbar; vseti s0, 16; vsetvl s0; vsetmode flat; vld.fp16 v0, d1, 0;"
            "vld.fp16 v1, d1, 1; vmov v4, k0;" +
                code + "; vst.fp16 v4, d1, 64; vdrain d2, 64",
            memory_run(0, 0, 2) + memory_run(2, 0x1000, 1));
        text += fmt::format("expect address=0x1000 ulps=0 data=fp16({})\n", expected);
    }
    for (const std::string& machine : kBothMachines) {
        check_values(machine, text, 16 * std::ssize(cases));
    }
}

/// A chunk of four values, each four times, like v0.
std::string quarters(double a, double b, double c, double d) {
    return fmt::format("{} * 4, {} * 4, {} * 4, {} * 4", a, b, c, d);
}

TEST_CASE("vector core: each arithmetic opcode") {
    check_chunks({
        {"vneg v4, v0", quarters(-1, -4, 2, -0.25)},
        {"vabs v4, v0", quarters(1, 4, 2, 0.25)},
        {"vadd v4, v0, v1", quarters(5, 8, 2, 4.25)},
        {"vsub v4, v0, k1", quarters(0, 3, -3, -0.75)},
        {"vseti s1, 0.5; vmul v4, v0, s1", quarters(0.5, 2, -1, 0.125)},
        {"vseti k3, 10.0; vfma v4, v0, v1, k3", quarters(14, 26, 2, 11)},
        {"vfnma v4, v0, v1, k2", quarters(-5, -17, 7, -2)},
        {"vmax v4, v0, k1", quarters(1, 4, 1, 1)},
        {"vmin v4, v0, k1", quarters(1, 1, -2, 0.25)},
        {"vsub v2, v0, k1; vsel v4, v0, v1, v2", quarters(4, 4, -2, 0.25)},
        {"vmul v2, v0, v1; vmin v2, v2, v1; vexp2 v4, v2", quarters(16, 16, 0x1p-8, 2)},
        {"vabs v2, v0; vlog2 v4, v2", quarters(0, 2, 1, -2)},
        {"vinv v4, v0", quarters(1, 0.25, -0.5, 4)},
        {"vmul v2, v0, v0; vrsqrt v4, v2", quarters(1, 0.25, 0.5, 4)},
    });
}

TEST_CASE("vector core: predicates, lengths, chains, loops and moves") {
    check_chunks({
        {"vcmplt p1, v0, k1; vmov v4, v1, if=p1", quarters(0, 0, 4, 4)},
        {"vcmpgt p2, v0, k1; vmov v4, v1, unless=p2", quarters(4, 0, 4, 4)},
        {"vcmpeq p3, v0, v1; vmov v4, k2, if=p3", quarters(0, -1, 0, 0)},
        {"vseti s0, 5; vsetvl s0; vmov v4, v1", "4 * 5, 0 * 11"},
        {"vsetmode d2; vmul v4, v0, v1; vadd v4, chain, k1", quarters(5, 17, -7, 2)},
        {"vsetmode d4; vabs v4, v0; vinv v4, chain; vmul v4, chain, chain; vneg v4, chain",
         quarters(-1, -0.0625, -0.25, -16)},
        {"vseti s1, 3; vloop s1, 2; vadd v4, v4, v0; vadd v4, v4, k1", quarters(6, 15, -3, 3.75)},
        {"vseti s1, 0; vloop s1, 1; vadd v4, v4, k1", "1 * 16"},
        {"vseti s1, 5; vshuf v4, v0, s1", "4 * 3, -2 * 4, 0.25 * 4, 1 * 4, 4"},
        {"vbcast s1, v1; vbcast v4, s1", "4 * 16"},
        {"vseti s1, 2049.0; vmov v2, s1; vcvt.fp16 v3, v2; vsub v4, v2, v3", "1 * 16"},
        {"vseti s1, 2049.0; vmov v2, s1; vst.fp32 v2, d1, 8; vld.fp32 v3, d1, 8;"
         "vseti s1, 2048.0; vsub v4, v3, s1",
         "1 * 16"},
    });
}

TEST_CASE("vector core: each reduction") {
    const auto reduced = [](const std::string& code) {
        return "vcmpgt p1, v0, k0; vsetmode tree;" + code + "; vbcast v4, s2";
    };
    check_chunks({
        {reduced("vred.sum s2, v0"), "13 * 16"},
        {reduced("vred.max s2, v0"), "4 * 16"},
        {reduced("vred.min s2, v0"), "-2 * 16"},
        {reduced("vred.sumsq s2, v0"), "84.25 * 16"},
        {reduced("vred.dot s2, v0, v1"), "52 * 16"},
        {reduced("vred.expsum s2, v1, v3"), "256 * 16"},
        {"vsetmode tree; vred.expsum s2, v1, v4", "16 * 16"},
        {reduced("vred.any s2, p1"), "1 * 16"},
        {reduced("vred.all s2, p1"), "0 * 16"},
    });
}

TEST_CASE("vector core: a walk with a negative stride gathers from memory") {
    const std::string text =
        "write address=0 data=fp16(1 * 16, 2 * 16, 3 * 16, 4 * 16, 5 * 16, 6 * 16)\n" +
        one_run("vfill d0, 3; vbar; vdrain d2, 3",
                memory_run(0, 128, 2) + "desc_dim descriptor=0 dimension=2 stride=-64 bound=3\n" +
                    memory_run(2, 0x1000, 6)) +
        "expect address=0x1000 ulps=0 data=fp16(5 * 16, 6 * 16, 3 * 16, 4 * 16, 1 * 16, 2 * 16)\n";
    for (const std::string& machine : kBothMachines) check_values(machine, text, 96);
}

TEST_CASE("vector core: fp32 lanes convert long vectors between bf16 and fp8") {
    check_values("h200",
                 "write address=0 data=bf16(1.5 * 1024, 1000 * 1024)\n" +
                     one_run("vfill d0, 0; vbar; vld.bf16 v0, d1, 0; vst.fp8 v0, d1, 4096;"
                             "vdrain d2, 4096",
                             memory_run(0, 0, 128) + memory_run(2, 0x10000, 64)) +
                     "expect address=0x10000 ulps=0 data=fp8(1.5 * 1024, 448 * 1024)\n",
                 2048);
}

TEST_CASE("vector core: one core sends to another, which acknowledges to the dispatcher") {
    check_values("kohakutpu",
                 "write address=0 data=fp16(7 * 32)\n"
                 "round send { seed 512\n kick (2,0) {\n" +
                     memory_run(0, 0, 2) + memory_run(1, 0x100008, 2) +
                     "code { vfill d0, 0; vbar; vdrain d1, 0, x=2, y=3, signal; vhalt }\n run }\n"
                     "await (2,0) 9\n await (2,3) 1 }\n"
                     "round keep { seed 512\n kick (2,3) {\n" +
                     memory_run(0, 0x1000, 2) +
                     "code { vdrain d0, 8; vhalt }\n run }\n await (2,3) 5 }\n"
                     "expect address=0x1000 ulps=0 data=fp16(7 * 32)\n",
                 32);
}

TEST_CASE("vector core: on a crossbar it stands between two sweeps of its cluster") {
    check_values("h200", R"(
        write address=0 data=fp16(0.5 * 256)
        grid g (i=3) units=2 {
          fill side=a from=0
          fill side=b from=0
          gemm format=fp16
          drain format=fp32 to=send(offset=4096)
          desc_dim descriptor=0 dimension=0 stride=1 bound=32
          desc_base descriptor=1 base=16
          desc_dim descriptor=1 dimension=0 stride=1 bound=16
          code {
            vseti s0, 256; vsetvl s0; vld.fp32 v0, d0, 4096; vexp2 v0, v0; vst.fp16 v0, d0, 1024
            vdrain d1, 1024, cluster=a; vhalt
          }
          run takes=4096 taken_words=32 fed_side=a feeds=1 fed_entries=1
          gemm format=fp16 a=1
          drain to=0x1000 + i*512
        }
        expect address=0x1000 ulps=0 data=fp16(128 * 768))",
                 768);
}

TEST_CASE("vector core: results do not depend on queues, latency or the issue rule") {
    const std::string text =
        "write address=0 data=fp16(3 * 2048)\n" +
        one_run(
            "vfill d0, 0; vbar; vfill d0, 128; vld.fp16 v0, d1; vmul v0, v0, v0;"
            "vst.fp16 v0, d1; vdrain d2, 0; vbar; vdrain d3, 128",
            "desc_dim descriptor=1 dimension=0 stride=1 bound=128\n" + memory_run(0, 0, 128) +
                memory_run(2, 0x10000, 8) + memory_run(3, 0x20000, 128)) +
        "expect address=0x10000 data=fp16(9 * 128)\nexpect address=0x20000 data=fp16(3 * 2048)\n";
    const Scratch scratch;
    const auto passes = [&](const std::string& machine, const std::vector<std::string>& settings) {
        return cli(run_text(scratch, machine, text, settings)).status == 0;
    };
    CHECK(passes("kohakutpu",
                 {"noc.buffer_flits=1", "port.queue_flits=1", "dispatch.receive_queue=2"}));
    CHECK(passes("kohakutpu", {"gmem.latency=1cycles", "gmem.reads_in_flight=8"}));
    CHECK(passes("kohakutpu", {"vector.issue=overlapped"}));
    CHECK(passes("h200", {"vector.issue=serial", "cluster.bytes_in_flight=2KiB"}));
}

TEST_CASE("vector core: a load that does not wait for its fill reads what was there") {
    for (const std::string& machine : kBothMachines) {
        check_values(machine,
                     "write address=0 data=fp16(3 * 16)\n" +
                         one_run("vseti s0, 16; vsetvl s0; vfill d0, 0; vld.fp16 v0, d1, 0;"
                                 "vadd v0, v0, k1; vst.fp16 v0, d1, 1; vdrain d2, 1",
                                 memory_run(2, 0x1000, 1)) +
                         "expect address=0x1000 ulps=0 data=fp16(1 * 16)\n",
                     16);
    }
}

TEST_CASE("vector core: each fault is reported by name, with its cycle and unit") {
    const std::vector<std::pair<std::string, std::string>> faults = {
        {".word 0xa3000000", "F_DTYPE"},
        {"vsetmode d2; vmov v1, v0; vadd v1, chain, v2", "F_VSRC"},
        {"vmov v1, chain", "F_CHAIN"},
        {"vred.sum s1, v0", "F_OPCODE"},
        {"vsetmode tree; vmov v1, v0", "F_OPCODE"},
        {"vfill d7, 0", "F_LEN"},
        {"vloop s0, 2; vloop s0, 1; vmov v1, v0", "F_LOOP"},
        {"vsetvl s0", "F_VL"},
        {"vseti s0, 4096; vsetvl s0", "F_VL"},
        {"vbcast s0, v0; vsetvl s0", "cannot be computed"},
        {"vseti s0, 17; vsetvl s0; vsetmode tree; vred.max s1, v0", "F_REDVL"},
    };
    const Scratch scratch;
    for (const std::string& machine : kBothMachines) {
        for (const auto& [code, name] : faults) {
            const std::string message =
                cli_error(run_text(scratch, machine, one_run(code, memory_run(7, 0, 9000))), 3);
            CHECK(contains(message, name));
            CHECK(contains(message, "cycle"));
            CHECK(contains(message, "vector core"));
        }
        CHECK(contains(cli_error(run_text(scratch, machine, "grid g { run }"), 3), "never ends"));
        const std::string below_zero =
            one_run("vfill d0, 0", "desc_dim descriptor=0 dimension=0 stride=-32 bound=2");
        CHECK(contains(cli_error(run_text(scratch, machine, below_zero), 3), "leaves memory"));
    }
    const auto on_mesh = [&](const std::string& code, const std::string& setup) {
        return cli_error(run_text(scratch, "kohakutpu", one_run(code, setup)), 3);
    };
    CHECK(contains(on_mesh("vdrain d0, 0, cluster=a", ""), "F_OPCODE"));
    CHECK(contains(on_mesh("vdrain d0, 0, x=9, y=9", ""), "name a cluster or a vector core"));
    CHECK(contains(on_mesh("vdrain d0, 0, x=2, y=3, buffer=1", ""), "F_CUDATA"));
    CHECK(contains(on_mesh("vdrain d0, 0, x=2, y=3", memory_run(0, 511, 2)), "F_CUDATA"));
}

}  // namespace
}  // namespace tpusim::test
