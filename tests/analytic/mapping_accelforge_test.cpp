#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

/// Main reads 2,048 values and writes 1,024, and each takes one action.
const std::string kElementwise = R"(
arch:
  nodes:
  - !Memory
    name: Main
    size: inf
    bits_per_action: 8
    actions:
    - {name: read, energy: 2, throughput: 1}
    - {name: write, energy: 3, throughput: 1}
  - !Compute
    name: MAC
    actions: [{name: compute, energy: 1, throughput: 1}]
workload:
  rank_sizes: {M: 1024}
  bits_per_value: {All: 8}
  einsums:
  - Z[m] = A[m] * B[m]
mapping:
  nodes:
  - !Storage {tensors: [A, B, Z], component: Main}
  - !Temporal {rank_variable: m, tile_shape: 1}
  - !Compute {einsum: Z, component: MAC}
)";

std::string with_main_key(const std::string& line) {
    return with_change(kElementwise, "size: inf", "size: inf\n    " + line);
}

Cycles cycles_of_study(const std::string& text) {
    return mapping::evaluate(study_in(text)).cycles();
}

/// Four units share the sum over k.
std::string shared_sum(const std::string& reused) {
    std::string text =
        with_change(kElementwise, "name: MAC\n",
                    "name: MAC\n    spatial: [{name: X, fanout: 4, may_reuse: " + reused + "}]\n");
    text = with_change(text, "{M: 1024}", "{M: 8, K: 4}");
    text = with_change(text, "A[m] * B[m]", "A[m, k] * B[k]");
    return with_change(text, "  - !Compute {",
                       "  - !Spatial {rank_variable: k, tile_shape: 1, name: X, component: MAC}\n"
                       "  - !Compute {");
}

}  // namespace

TEST_CASE("map: AccelForge's reads and writes share a port, unless total_latency parts them") {
    CHECK(cycles_of_study(kElementwise) == Cycles(3072));
    CHECK(cycles_of_study(with_change(kElementwise, "3, throughput: 1", "3, throughput: 0.5")) ==
          Cycles(4096));
    CHECK(cycles_of_study(with_main_key(
              "total_latency: max(a.n_calls / a.throughput for a in actions)")) == Cycles(2048));
    CHECK(cycles_of_study(with_main_key("total_latency: sum(a.n_calls for a in actions) / 2")) ==
          Cycles(1536));
    CHECK(contains(refusal_of_study(with_main_key("total_latency: actions[0].n_calls + 100")),
                   "neither a sum nor a maximum"));
}

TEST_CASE("map: joules and seconds are told from pJ and cycles, or else asked for") {
    const Scratch scratch;
    const Json in_cycles = cli_json({"map", scratch.write("cycles.yaml", kElementwise)});
    CHECK(in_cycles["energy_pj"].real() == 2048 * 2 + 1024 * 3 + 1024);
    CHECK(in_cycles["time_ns"].is_null());

    std::string text = with_change(kElementwise, "2, throughput: 1", "2e-12, throughput: 2e9");
    text = with_change(text, "3, throughput: 1", "3e-12, latency: 0.5e-9");
    const std::string mixed = scratch.write("mixed.yaml", text);
    text = with_change(text, "1, throughput: 1}]", "1e-12, throughput: 2e9}]");
    const Json in_si = cli_json({"map", scratch.write("si.yaml", text)});
    CHECK(in_si["cycles"].integer() == 3072);
    CHECK(in_si["time_ns"].real() == doctest::Approx(1536));
    CHECK(in_si["energy_pj"].real() == doctest::Approx(in_cycles["energy_pj"].real()));
    CHECK(contains(in_si["notes"].compact(), "read as joules"));

    CHECK(contains(cli_error({"map", mixed}), "say which with --arch-units"));
    const Json told = cli_json({"map", scratch.path("cycles.yaml"), "--arch-units", "si"});
    CHECK(told["time_ns"].real() == doctest::Approx(3072e9));
    CHECK(contains(cli_error({"map", mixed, "--arch-units", "ns"}), "expected si or cycles"));
    CHECK(contains(cli_error({"map", mapping_file("conv1d"), "--arch-units", "si"}), "drop it"));
}

TEST_CASE("map: AccelForge's sets of tensors and their renames give sizes and widths") {
    std::string text = with_change(kElementwise, "{All: 8}", "{All: 8, result: 32}");
    text = with_change(text, "size: inf",
                       "size: 1024 * (result.bits_per_value + 12)\n"
                       "    bits_per_value: {Inputs - A: 4}");
    text +=
        "renames:\n  einsums:\n  - name: default\n"
        "    tensor_accesses: [{name: result, source: Outputs}]\n";
    const mapping::Level main = study_in(text).architecture.levels[0];
    CHECK(main.capacity == 1024 * 44);
    CHECK(main.widths == std::vector<Count>{8, 4, 32});
    CHECK(cycles_of_study(text) == Cycles(1024 * 44 / 8));
}

TEST_CASE("map: only the path to the mapping's !Compute counts") {
    const mapping::Study study = study_in(with_change(kElementwise, "  - !Compute\n", R"(  - !Fork
    nodes: [!Memory {name: Side, size: 8}, !Compute {name: Scalar}]
  - !Memory {name: Spare, size: 8, enabled: len(All) == 2}
  - !Compute {name: Vector}
  - !Compute
)"));
    CHECK(study.architecture.levels.size() == 1);
    CHECK(study.architecture.multiplier.name == "MAC");
}

TEST_CASE("map: a fanout reduces only what it may reuse") {
    const auto sums = [](const char* reused) {
        return mapping::evaluate(study_in(shared_sum(reused))).find(0, 2)->total;
    };
    CHECK(sums("All").updates == 8);
    CHECK(sums("Inputs").updates == 32);
    CHECK(sums("Inputs").reads == 24);
    CHECK(contains(notes_of_study(shared_sum("Inputs")), "each child that adds to Z by itself"));
    CHECK(notes_of_study(shared_sum("All")).find("each child") == std::string::npos);
}

TEST_CASE("map: the report says where AccelForge counts otherwise") {
    const std::string notes = notes_of_study(read_text(mapping_file("gemv_accelforge")));
    CHECK(contains(notes, "counts a read when a level drains C"));
    CHECK(contains(notes, "fetches B again"));
    CHECK(contains(notes, "averages over a shorter last tile"));
    CHECK(contains(notes_of_study(with_main_key("leak_power: 1")), "leakage, which is left out"));
    CHECK(contains(
        notes_of_study(with_change(with_main_key("component_class: LPDDR4"), "energy: 2, ", "")),
        "component model, which is not run here"));
}

TEST_CASE("map: what AccelForge has and tpusim lacks is refused by name") {
    const std::string toll =
        with_change(kElementwise, "  - !Compute\n", "  - !Toll {name: ADC}\n  - !Compute\n");
    CHECK(contains(refusal_of_study(toll), "m.yaml:11: a node tagged '!Toll' is not supported"));
    CHECK(contains(refusal_of_study(toll + "sliced: {a: 1}\n"), "'!Toll' is not supported"));
    CHECK(contains(refusal_of_study(kElementwise + "sliced: {a: 1}\n"), "sliced: unknown key"));
    CHECK(contains(refusal_of_study(with_change(kElementwise, "B[m]\n", "B[m]\n  - Y[m] = Z[m]\n")),
                   "a workload of 2 Einsums is not supported"));
    CHECK(contains(refusal_of_study(with_main_key("values_per_action: {All: 1}")),
                   "an access size for each tensor is not supported"));
}

}  // namespace tpusim::test
