#include "tests/support/crossbar_cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "isa/base/random.hpp"

namespace tpusim::test {
namespace {

constexpr Count kBlock = 512;
constexpr Count kBlockWords = 16;
constexpr Count kTensor = Count{1} << 28;

class CaseMaker {
public:
    explicit CaseMaker(std::uint64_t seed) : random_(seed), clusters_(random_.between(2, 48)) {}

    CrossbarCase make() {
        CrossbarCase made{
            pick({"gemm", "gemm", "stream", "fused", "attention", "reads", "writes", "chain"}),
            machine()};
        if (made.kind == "gemm" || made.kind == "fused") made.text = gemm(made.kind == "fused");
        if (made.kind == "stream") made.text = stream(0);
        if (made.kind == "attention") made.text = attention();
        if (made.kind == "reads") made.text = reads();
        if (made.kind == "writes") made.text = writes();
        if (made.kind == "chain") {
            made.text = gemm(false);
            made.text += stream(2 * kTensor);
        }
        return made;
    }

private:
    template <typename Value>
    Value pick(std::initializer_list<Value> choices) {
        return choices.begin()[random_.between(0, std::ssize(choices) - 1)];
    }

    std::vector<std::string> machine() {
        const Count slices = random_.between(clusters_ / 2 + 1, clusters_ + 2);
        const Count groups = random_.between(1, 6);
        return {fmt::format("crossbar.clusters={}", clusters_),
                fmt::format("crossbar.groups={}", groups),
                fmt::format("crossbar.cluster_bandwidth={}B/cycle", pick({32, 64, 64, 128})),
                fmt::format("crossbar.group_bandwidth={}B/cycle",
                            (clusters_ / groups + 1) * random_.between(24, 80)),
                fmt::format("noc.hop_cycles={}cycles", random_.between(5, 40)),
                fmt::format("dispatch.launch={}cycles", random_.between(0, 3000)),
                fmt::format("dispatch.instance_cycles={}cycles", pick({0, 0, 100, 400})),
                fmt::format("dispatch.instruction_queue={}", pick({8, 16, 64, 64, 256})),
                fmt::format("cluster.macs_per_cycle={}", pick({512, 1024, 2048, 4096})),
                fmt::format("cluster.sustained_share={}", pick({0.7, 1.0})),
                fmt::format("cluster.bytes_in_flight={}KiB", pick({8, 16, 32, 48, 96})),
                fmt::format("cluster.drain_bandwidth={}B/cycle", pick({32, 64, 128})),
                fmt::format("l2.size={}MiB", pick({2, 4, 16, 60})),
                fmt::format("l2.line={}B", pick({512, 1024, 2048})),
                fmt::format("l2.slices={}", slices),
                fmt::format("l2.ways={}", pick({8, 16})),
                fmt::format("l2.latency={}cycles", random_.between(40, 250)),
                fmt::format("l2.bandwidth={}B/cycle", slices * random_.between(32, 80)),
                fmt::format("l2.warm={}", random_.chance(0.15)),
                fmt::format("gmem.model={}", pick({"ideal", "ideal", "ideal", "banked"})),
                fmt::format("gmem.channels={}", random_.between(clusters_ / 4 + 1, clusters_)),
                fmt::format("gmem.latency={}cycles", random_.between(100, 700)),
                fmt::format("gmem.bandwidth={}B/cycle", clusters_ * random_.between(8, 40))};
    }

    /// Loads, `steps` arithmetic words and a store, over `words` words of the vector L1.
    std::string vector_pass(Count words, Count steps) {
        std::string code;
        for (Count at = 0; at < words; at += 128) {
            code += fmt::format("vseti s0, {}\nvsetvl s0\nvld.bf16 v0, d2, {}\n",
                                16 * std::min<Count>(128, words - at), at);
            for (Count i = 0; i < steps; ++i) {
                code += random_.chance(0.2) ? "vexp2 v0, v0\n" : "vfma v0, v0, k1, k2\n";
            }
            code += fmt::format("vst.bf16 v0, d2, {}\n", at);
        }
        return code;
    }

    static std::string vector_setup(const std::string& code, Count words) {
        return fmt::format(
            "setup {{\ncode {{\n{0}vhalt\n}}\n"
            "desc_dim descriptor=0 dimension=0 stride=32 bound={1}\n"
            "desc_dim descriptor=1 dimension=0 stride=32 bound={1}\n"
            "desc_dim descriptor=2 dimension=0 stride=1 bound=128\n}}\n",
            code, words);
    }

    std::string gemm(bool fused) {
        const Count gm = pick({1, 2, 4, 8});
        const Count gn = pick({2, 4, 8});
        const Count nk = pick({1, 2, 4});
        const Count steps = random_.between(1, 48);
        const Count depth = random_.between(1, 6);
        const Count share = pick({1, 1, 2});
        const Count rows = random_.between(1, 12);
        const Count columns = share * random_.between(1, 12 / share);
        const std::string ring = fmt::format("(({}*wave + k)%{})", steps, depth);
        const std::string tile = fmt::format("{}*(wave%{})", gm * gn, pick({1, 2}));
        const std::string out =
            fmt::format("{} + (i*{} + j)*{}", 2 * kTensor, columns, gm * gn * kBlock);
        const bool tiled = random_.chance(0.5);
        const auto window = [&](Count base, const char* index, Count lanes) {
            const std::string first =
                fmt::format("{} + {}*{}", base, index, lanes * nk * steps * kBlock);
            if (tiled) return fmt::format("{} + k*{}", first, lanes * nk * kBlock);
            return fmt::format("window({} + k*{} run={} stride={})", first, nk * kBlock, nk,
                               nk * steps * kBlock);
        };
        const Count words = gm * gn * kBlockWords;
        std::string text = fmt::format("grid gemm (i={}, j={}) {{\n", rows, columns);
        if (fused)
            text +=
                vector_setup(vector_pass(words, random_.between(1, 8)) + "vdrain d0, 0\n", words);
        text += fmt::format(
            "for k < {0} {{\n"
            "fill side=a from={1} entries={3} format=bf16 to={3}*{5} share={6}\n"
            "fill side=b from={2} entries={4} format=bf16 to={4}*{5}\n"
            "gemm gm={7} gn={8} nk={9} format=bf16 a={3}*{5} b={4}*{5} into={10} accumulate=k\n}}\n"
            "drain subtiles={11} from={10} format=bf16 to={12}\n",
            steps, window(0, "i", gm), window(kTensor, "j", gn), gm * nk, gn * nk, ring, share, gm,
            gn, nk, tile, gm * gn, fused ? "send(offset=0)" : out);
        if (fused)
            text += fmt::format("desc_base descriptor=0 base={}\nrun taken_words={}\n", out, words);
        return text + "}\n";
    }

    std::string stream(Count from) {
        const Count words = pick({64, 128, 512, 1024, 2048});
        const Count trips = random_.between(1, 6);
        const Count instances = random_.between(1, 4 * clusters_);
        const std::string code = "vfill d0, 0\nvbar\n" + vector_pass(words, random_.between(0, 6));
        return fmt::format(
            "grid stream (i={0}) {{\n{1}for t < {2} {{\n"
            "desc_base descriptor=0 base={3} + (i*{2} + t)*{5}\n"
            "desc_base descriptor=1 base={4} + (i*{2} + t)*{5}\nrun\n}}\n}}\n",
            instances, vector_setup(code + "vdrain d1, 0\n", words), trips, from, 3 * kTensor,
            words * 32);
    }

    std::string attention() {
        const Count side = pick({2, 4});
        const Count head = pick({4, 8});
        const Count blocks = random_.between(2, 16);
        const Count heads = random_.between(1, 8);
        const Count words = side * side * kBlockWords;
        const std::string code =
            vector_pass(words, random_.between(2, 6)) + "vdrain d0, 0, cluster=a\n";
        return fmt::format(
            "grid attention (h={0}, q={1}) {{\n{2}"
            "desc_base descriptor=0 base={10}\n"
            "fill side=a from=(h*{1} + q)*{4} entries={3} format=bf16\n"
            "for j < q + 1 {{\n"
            "fill side=b from={11} + (h*{1} + j)*{4} entries={3} format=bf16 to={3}*(j%2)\n"
            "fill side=b from=2*{11} + (h*{1} + j)*{4} entries={3} format=bf16 to=2*{3} + "
            "{3}*(j%2)\n"
            "gemm gm={5} gn={5} nk={6} format=bf16 b={3}*(j%2)\n"
            "drain subtiles={7} format=bf16 to=send(offset=0)\n"
            "run taken_words={8} feeds={3} fed_entries={7}\n"
            "gemm gm={5} gn={6} nk={5} format=bf16 a={3} b=2*{3} + {3}*(j%2) into={9} "
            "accumulate=j\n}}\n"
            "drain subtiles={3} from={9} format=bf16 to=3*{11} + (h*{1} + q)*{4}\n}}\n",
            heads, blocks, vector_setup(code, words), side * head, side * head * kBlock, side, head,
            side * side, words, side * side, side * head * kBlockWords, kTensor);
    }

    std::string reads() {
        const Count entries = pick({1, 4, 16, 64});
        const Count trips = random_.between(1, 40);
        const Count passes = random_.between(1, 3);
        const Count depth = random_.between(1, 6);
        const Count instances = random_.between(1, 3 * clusters_);
        return fmt::format(
            "grid reads (i={0}) {{\nfor p < {1} {{\nfor t < {2} {{\n"
            "fill from=(i*{2} + t)*{3} entries={4} format=bf16 to={4}*(((wave*{1} + p)*{2} + "
            "t)%{5})\n}}\n}}\n}}\n",
            instances, passes, trips, entries * kBlock, entries, depth);
    }

    std::string writes() {
        const Count side = pick({1, 2, 4, 8});
        const Count trips = random_.between(1, 16);
        const Count instances = random_.between(1, 3 * clusters_);
        return fmt::format(
            "grid writes (i={0}) {{\nfor t < {1} {{\n"
            "gemm gm={2} gn={2} nk=1 format=bf16 into={3}*(t%2)\n"
            "drain subtiles={3} from={3}*(t%2) format=bf16 to=(i*{1} + t)*{4}\n}}\n}}\n",
            instances, trips, side, side * side, side * side * kBlock);
    }

    Random random_;
    Count clusters_;
};

}  // namespace

CrossbarCase random_crossbar_case(std::uint64_t seed) { return CaseMaker(seed).make(); }

}  // namespace tpusim::test
