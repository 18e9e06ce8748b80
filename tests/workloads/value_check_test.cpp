#include <fmt/format.h>

#include "isa/base/random.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/gemm/exact_product.hpp"

namespace tpusim::test {
namespace {

/// A program with data, as text that a test may break.
struct Breakable {
    std::string machine;
    std::string text;

    Breakable(std::string on, const std::string& what, const std::string& flags)
        : machine(std::move(on)) {
        const Scratch scratch;
        std::vector<std::string> command = compile_words(machine, what, flags + " --data");
        command.insert(command.end(), {"-o", scratch.path("prog.bin")});
        cli_json(command);
        text = cli({"disasm", scratch.path("prog.bin")}).out;
    }

    /// A copy in which each line that holds `part` becomes `with`, after one that starts with
    /// `from`.
    [[nodiscard]] std::string edited(const std::string& part, const std::string& with,
                                     std::string_view from = "") const {
        std::string result;
        bool reached = from.empty();
        for (const std::string_view line : split(text, '\n')) {
            reached = reached || line.starts_with(from);
            result += reached && line.find(part) != std::string_view::npos ? with : line;
            result += '\n';
        }
        return result;
    }

    [[nodiscard]] Count mismatches(const std::string& program, int status) const {
        const Scratch scratch;
        return cli_json({"run", "--config", machine, scratch.write("prog.s", program)},
                        status)["check"]["mismatches"]
            .integer();
    }
};

std::string gemm_chain(int links, const std::string& last) {
    std::string text = "tensors: {t0: [8, 64]}\nstages:\n";
    for (int i = 1; i <= links; ++i) {
        text += fmt::format(
            "  - {{name: t{}, kernel: gemm, inputs: {{a: t{}}}, dims: {{n: 64}}}}\n", i, i - 1);
    }
    return text + fmt::format("  - {{name: last, kernel: {}, inputs: {{x: t{}}}}}\n", last, links);
}

}  // namespace

TEST_CASE("value check: a softmax that takes no maximum off is caught") {
    for (const char* machine : {"h200", "kohakutpu"}) {
        CAPTURE(machine);
        const Breakable softmax(machine, "softmax", "--dim m=7,n=300");
        CHECK(softmax.mismatches(softmax.text, 0) == 0);
        CHECK(softmax.mismatches(softmax.edited("vbcast s1, v0", ""), 1) >= 300);
    }
}

TEST_CASE("value check: an attention whose softmax takes no maximum off is caught") {
    const Breakable staged("kohakutpu", "attention_prefill",
                           "--dim tokens=32,heads=1,kv_heads=1,head_size=32");
    CHECK(staged.mismatches(staged.text, 0) == 0);
    CHECK(staged.mismatches(staged.edited("vbcast s1, v0", ""), 1) >= 32);
}

TEST_CASE("value check: the tolerance does not grow along a chain") {
    const Scratch scratch;
    const auto widest = [&](int links) {
        const Breakable chain("kohakutpu",
                              scratch.write("chain.yaml", gemm_chain(links, "softmax")), "");
        CHECK(chain.mismatches(chain.text, 0) == 0);
        Count ulps = 0;
        for (const std::string_view word : words(chain.text)) {
            if (word.starts_with("ulps=")) ulps = std::max(ulps, *parse_integer(word.substr(5)));
        }
        return ulps;
    };
    CHECK(widest(12) == widest(1));
}

TEST_CASE("value check: a fault is charged to its own kernel, early or late in a chain") {
    const Scratch scratch;
    const Breakable chain("kohakutpu", scratch.write("chain.yaml", gemm_chain(12, "softmax")), "");

    const Count late = chain.mismatches(chain.edited("vexp2", "", "grid last"), 1);
    CHECK(late > 400);
    CHECK(late <= 8 * 64);
    std::string early = chain.text;
    early.insert(early.find("grid t1"), "write address=t0 data=fp16(900, 900, 900, 900)\n");
    CHECK(chain.mismatches(early, 1) <= 64);
}

TEST_CASE("value check: one that a wrong value could pass says so") {
    const auto weak = [](const std::string& flags) {
        return notes_of(compile_summary("h200", "softmax", flags + " --data"))
                   .find("a wrong value could pass the check of softmax") != std::string::npos;
    };
    CHECK(!weak("--dim m=2,n=300"));
    // Every share rounds to zero.
    CHECK(weak("--dim m=1,n=30000 --option format=fp8"));
}

TEST_CASE("value check: the quick product gives the bits of plain loops") {
    Random random(5);
    for (int trial = 0; trial < 20; ++trial) {
        const Count m = random.between(1, 9);
        const Count n = random.between(1, 140);
        const Count k = random.between(1, 9);
        std::vector<double> a(m * k);
        std::vector<double> w(n * k);
        for (double& value : a) value = random.real() - 0.5;
        for (double& value : w) value = random.real() - 0.5;
        std::vector<double> plain(m * n);
        double squares = 0;
        for (Count i = 0; i < m * n * k; ++i) {
            const double product = a[i / k / n * k + i % k] * w[i % (n * k)];
            plain[i / k] += product;
            squares += product * product;
        }
        std::vector<double> quick(m * n);
        CHECK(multiply_exactly(a, w, k, quick) == doctest::Approx(squares));
        CHECK(quick == plain);
    }
}

}  // namespace tpusim::test
