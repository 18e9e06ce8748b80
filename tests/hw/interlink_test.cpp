#include <fmt/format.h>

#include "isa/check/remote_drains.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/machine/config.hpp"
#include "isa/machine/interlink.hpp"
#include "tests/support/linked.hpp"
#include "tests/support/simulated.hpp"

// What goes wrong in KohakuTPU's RTL, each beside the nearest program that is right there.

namespace tpusim::test {
namespace {

Bench chained(const Bench& mesh, Count latency = 8) {
    return mesh.with("interlink.chain=[0,1,3,2]")
        .with(fmt::format("gmem.latency={}cycles", latency));
}

/// Each pair is a mesh and its steps.
std::string round_of_meshes(const std::vector<std::pair<int, std::string>>& scripts) {
    std::string text = "round {\n";
    for (const auto& [mesh, steps] : scripts)
        text += fmt::format("mesh {} {{\nseed 512\n{}}}\n", mesh, steps);
    return text + "}\n";
}

std::string checker_message(const Bench& bench, const std::string& text) {
    const Scratch scratch;
    return cli_error(bench.words(scratch.write("program.s", text)));
}

/// Why the compiler would not emit it; empty if it might.
std::string compiler_objection(const Bench& bench, const std::string& text) {
    return refusal_from([&] {
        check_remote_drains(assemble(text, "t.s"), load_machine(bench.config, bench.settings));
    });
}

/// The vector core at (1,0) runs one copy of `words` words, `stride` apart.
std::string vector_copy(const std::string& code, Count base, Count words, Count stride) {
    return fmt::format(
        "kick (1,0) {{\ncode {{\n{}\nvhalt\n}}\ndesc_base descriptor=0 base={}\n"
        "desc_dim descriptor=0 dimension=0 stride={} bound={}\nrun\n}}\nawait (1,0) 5\n",
        code, base, stride, words);
}

std::string far_vdrain(Count mesh, Count words, Count offset = 0) {
    const interlink::SendBase base{offset, {0, 1}, mesh, {1, 0}};
    return vector_copy("vdrain d0, 0, x=0, y=1, buffer=0, signal", base.encode(), words, 1);
}

std::string far_memory_drain(Count mesh, Count subtiles, Count address = 0x1000) {
    return fmt::format(
        "kick (1,1) {{\ndrain subtiles={} to=window({} far_port=(0,1))\n}}\nawait (1,1) 1\n",
        subtiles, interlink::on_mesh(mesh, address));
}

std::string word_move(Count from, Count to, Count words) {
    return fmt::format("move from={} to={} dimensions=[(size={} from_stride=32 to_stride=32)]\n",
                       from, to, words);
}

}  // namespace

TEST_CASE("interlink: two clusters of a mesh that send at once deadlock its packer") {
    const Bench two_ports{"kohakutpu",
                          {"mesh.layout=xxx vec xxx / mag mat nul / mag mat nul / xxx nul xxx"}};
    for (const auto& [mesh, second, subtiles] :
         {std::tuple{two_clusters(), "(2,1)", 32}, std::tuple{two_ports, "(1,2)", 64}}) {
        const Bench bench = chained(mesh);
        const auto kick = [count = subtiles](const char* unit) {
            return fmt::format(
                "kick {0} {{\ndrain subtiles={1} to=send(unit={0} buffer=accumulator mesh=1)\n}}\n",
                unit, count);
        };
        const std::string at_once =
            round_of_meshes({{0, fmt::format("{}{}await (1,1) 1\nawait {} 1\n", kick("(1,1)"),
                                             kick(second), second)}});
        CHECK(contains(bench.fault(at_once), "must take turns"));
        CHECK(contains(compiler_objection(bench, at_once), "can deadlock the packer"));

        const std::string in_turn =
            round_of_meshes({{0, fmt::format("{}await (1,1) 1\n{}await {} 1\n", kick("(1,1)"),
                                             kick(second), second)}});
        CHECK(bench.report(in_turn)["simulated"]["interlink_packets"].integer() == subtiles / 2);
        CHECK(compiler_objection(bench, in_turn).empty());
    }
}

TEST_CASE("interlink: a vdrain whose last packet is a single flit is a fault") {
    const Bench bench = chained(one_cluster());
    const auto sent = [](Count words) {
        return round_of_meshes({{0, far_vdrain(1, words)}, {1, "await (1,0) 1\n"}});
    };
    for (const Count words : {32, 64, 96, 256}) {
        INFO(words);
        CHECK(contains(bench.fault(sent(words)), "send no multiple of 32 words"));
    }
    for (const Count words : {1, 30, 31, 33, 34, 63, 65, 255})
        CHECK(bench.report(sent(words))["simulated"]["interlink_beats"].integer() == words + 1);
}

TEST_CASE("interlink: long bursts from two meshes to one vector core are a fault") {
    const Bench bench = chained(one_cluster());
    const auto sent = [](Count words) {
        return round_of_meshes(
            {{0, far_vdrain(1, words)}, {3, far_vdrain(1, words, 64)}, {1, "await (1,0) 2\n"}});
    };
    CHECK(contains(bench.fault(sent(48)), "bursts from two meshes at once"));
    CHECK(bench.report(sent(31))["simulated"]["interlink_packets"].integer() == 2);
}

TEST_CASE("interlink: a long drain to another mesh's slow memory deadlocks") {
    const auto drained = [](Count subtiles) {
        return round_of_meshes({{0, far_memory_drain(1, subtiles)}});
    };
    const Bench slow = chained(one_cluster(), 106);
    CHECK(contains(slow.fault(drained(1024)), "full of another mesh's writes"));
    CHECK(contains(compiler_objection(slow, drained(1024)), "use more rounds, or the mover"));
    const auto written = [&](const Bench& bench, Count subtiles) {
        return bench.report(drained(subtiles))["simulated"]["gmem_write_bytes"].integer();
    };
    CHECK(written(slow, 512) == 512 * 32);
    CHECK(written(chained(one_cluster()), 1024) == 1024 * 32);

    const Count most = most_far_drained_subtiles(load_machine(slow.config, slow.settings));
    CHECK(compiler_objection(slow, drained(most)).empty());
    CHECK(written(chained(one_cluster(), 5000), most) == most * 32);
}

TEST_CASE("interlink: a ring waits for a move to land, and not for a drain") {
    const Bench bench = chained(one_cluster(), 106);
    const Count last = interlink::on_mesh(1, 0x1000 + 56 * 32);
    for (const std::string& read :
         {fmt::format("kick (1,1) {{\nfill from={}\n}}\nawait (1,1) 1\n", last),
          vector_copy("vfill d0, 0", last, 8, 32), word_move(last, last + 0x1000, 8)}) {
        INFO(read);
        const auto after = [&](const std::string& write) {
            return round_of_meshes({{0, write + "ring 1\n"}, {1, "await_ring 0 1\n" + read}});
        };
        const std::string stale = after(far_memory_drain(1, 64));
        CHECK(contains(bench.fault(stale), "gets stale data"));
        if (read.find("vfill") == std::string::npos)
            CHECK(contains(compiler_objection(bench, stale), "read it in a later round"));
        CHECK(bench.cycles(after(word_move(0, interlink::on_mesh(1, 0x1000), 64))) > 64 * 16);
        CHECK(bench.cycles(round_of_meshes({{0, far_memory_drain(1, 64)}}) +
                           round_of_meshes({{1, read}})) > 0);
    }
}

TEST_CASE("interlink: nothing reads another mesh, and no vector core stores there") {
    const Bench bench = chained(one_cluster());
    const Count far = interlink::on_mesh(1, 0x1000);
    for (const char* code : {"vfill d0, 0", "vdrain d0, 0"}) {
        const std::string copy = vector_copy(code, far, 4, 32);
        CHECK(contains(bench.fault(round_of_meshes({{0, copy}})), "do not cross"));
        CHECK(bench.cycles(round_of_meshes({{1, copy}})) > 0);
    }
    for (const std::string& step :
         {word_move(far, 0, 4), fmt::format("kick (1,1) {{\nfill from={}\n}}\n", far),
          fmt::format("kick (1,1) {{\ndrain to={}\n}}\n", far)}) {
        CHECK(contains(checker_message(bench, round_of_meshes({{0, step}})),
                       "Nothing reads another mesh"));
    }
}

TEST_CASE("interlink: a move into another mesh's staging store is refused") {
    const Bench bench = chained(one_cluster());
    const auto moved = [](Count mesh) {
        return round_of_meshes({{0, word_move(0, interlink::on_mesh(mesh, kStagingBase), 4)}});
    };
    CHECK(contains(checker_message(bench, moved(1)), "does not arrive in another mesh's staging"));
    CHECK(bench.report(moved(0))["simulated"]["staging_write_bytes"].integer() == 4 * 32);
}

TEST_CASE("interlink: like cells of two meshes that write one memory at once are a fault") {
    const std::string text = round_of_meshes(
        {{0, far_memory_drain(1, 64)},
         {1, "kick (1,1) {\ndrain subtiles=64 to=0x10_0001_0000\n}\nawait (1,1) 1\n"}});
    CHECK(contains(chained(one_cluster()).fault(text), "knows a sender by its cell"));
}

TEST_CASE("interlink: the checker refuses routes that do not exist") {
    const Bench bench = one_cluster().with("interlink.chain=[0,1]");
    const auto drain = [](const char* to) {
        return fmt::format("kick (1,1) {{\ndrain to={}\n}}\n", to);
    };
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"ring 0\n", "its own"},
        {"ring 3\n", "interlink.chain"},
        {"await_ring 2 1\n", "interlink.chain"},
        {drain("send(unit=(1,0) signal mesh=1)"), "receipts stay in the receiver's mesh"},
        {drain("send(unit=(1,0) mesh=1 via=(1,0))"), "is no memory port"},
        {drain("send(unit=(1,0) via=(0,1))"), "add mesh=N"},
        {drain("window(0x10_0000_0000 far_port=(1,1))"), "is no memory port"},
        {word_move(0, interlink::on_mesh(1, Count{1} << 32), 1), "only the first 4 GiB"},
        {word_move(16, 0x1000, 1), "off a word"}};
    for (const auto& each : cases) {
        INFO(each.first);
        CHECK(contains(
            checker_message(bench.with("gmem.size=8GiB"), round_of_meshes({{0, each.first}})),
            each.second));
    }
    CHECK(contains(checker_message(bench, "round {\nring 1\n}\n"), "only a mesh's block"));
    CHECK(contains(checker_message(one_cluster(), round_of_meshes({{0, "ring 1\n"}})),
                   "set interlink.chain"));
    CHECK(contains(checker_message(bench.with("interlink.chain=[0,1,2,3]"), "round {\n}\n"),
                   "never arrive"));
    CHECK(contains(bench.fault(round_of_meshes({{1, "await_ring 0 1\n"}})), "rings from mesh 0"));
}

}  // namespace tpusim::test
