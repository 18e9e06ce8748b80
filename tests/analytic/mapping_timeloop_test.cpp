#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

std::string gemv_nodes() { return read_text(mapping_file("gemv_timeloop")); }

/// Version 0.3, whose mapping needs 80 words of Buf.
std::string gemv_tree(const std::string& components) {
    return R"(
problem:
  shape:
    name: ''
    dimensions: [M, K]
    data-spaces:
    - {name: A, projection: [[[M]], [[K]]]}
    - {name: B, projection: [[[K]]]}
    - {name: Z, projection: [[[M]]], read-write: True}
  instance: {M: 8, K: 8}
mapping:
- {target: Buf, type: temporal, factors: M=8 K=8, permutation: KM}
architecture:
  version: 0.3
  subtree:
  - name: chip
    local: [{name: Main, class: DRAM}, )" +
           components + "]\n";
}

std::string gemv_with_buffer(const std::string& attributes) {
    return gemv_tree("{name: Buf, class: SRAM, attributes: {" + attributes +
                     "}}, {name: MAC, class: intmac}");
}

}  // namespace

TEST_CASE("map: Timeloop 0.4's nodes, expressions and constraints are counted") {
    const Json report = cli_json({"map", mapping_file("gemv_timeloop")});
    CHECK(report["computes"].integer() == 128);
    CHECK(report["cycles"].integer() == 32);
    CHECK(access_in(report, "Main", "A")["reads"].integer() == 128);
    CHECK(access_in(report, "Main", "X")["reads"].integer() == 8);
    CHECK(access_in(report, "Main", "Y")["updates"].integer() == 16);
    CHECK(access_in(report, "Regs", "X")["instances"].integer() == 4);
    CHECK(report["accesses"].items().size() == 5);
    CHECK(study_in(gemv_nodes()).architecture.levels[0].read.block == 8);
    // Eight lanes want 8 of A a cycle, and X too.
    CHECK(cli_json({"map", mapping_file("gemv_timeloop"), "--var=LANES=8"})["cycles"].integer() ==
          (128 + 8) / 8);
}

TEST_CASE("map: a node's constraints are part of the mapping") {
    const std::string fixed =
        with_change(gemv_nodes(), "constraints: {", "constraints: {temporal: {factors: [K=8]}, ");
    const std::string entry = "- {target: Regs, type: temporal, factors: K=8}";
    CHECK(mapping::evaluate(study_in(with_change(fixed, entry, ""))).computes == 128);
    CHECK(contains(refusal_of_study(with_change(fixed, "factors: K=8", "factors: K=4")),
                   "make the two agree"));
    CHECK(contains(refusal_of_study(fixed.substr(0, fixed.find("mapping:"))), "does not search"));
    CHECK(contains(refusal_of_study(with_change(fixed, "target: Main", "target: Chip")),
                   "Chip has no storage"));
    CHECK(contains(refusal_of_study(with_change(fixed, "depth: 16", "depth: ROWS")),
                   "m.yaml:13: depth: ROWS is not defined"));
}

TEST_CASE("map: each branch of a !Parallel holds only what it is told to keep") {
    const std::string text = with_change(gemv_nodes(), "  - !Component {name: Mul", R"(  - !Parallel
    nodes:
    - !Component {name: Sum, class: regfile, constraints: {dataspace: {keep: [Y]}}}
    - !Component {name: Off, class: regfile, enabled: WORD > 8}
    - !Component {name: Tap, class: regfile, constraints: {dataspace: {keep: [X]}}}
  - !Component {name: Mul)");
    const mapping::Study study = study_in(text);
    std::vector<std::string> kept;
    for (const mapping::Access& access : mapping::evaluate(study).accesses) {
        if (access.level < 3) continue;
        kept.push_back(study.architecture.levels[access.level].name + "." +
                       study.problem.tensors[access.tensor].name);
    }
    CHECK(join(kept, " ") == "Sum.Y Tap.X");
    CHECK(contains(refusal_of_study(with_change(text, "keep: [X]", "keep: [Y]")),
                   "two branches of this !Parallel keep Y"));
}

TEST_CASE("map: the front end's processed input reads like the files that it came from") {
    const Scratch scratch;
    const std::string source = gemv_nodes();
    const std::size_t problem = source.find("problem:");
    const std::string processed =
        scratch.write("parsed-processed-input.yaml",
                      source.substr(problem, source.find("mapping:") - problem) + R"(
dumped_by_timeloop_front_end: true
mapping: []
sparse_optimizations: {version: '0.4', targets: []}
architecture_constraints: {targets: [{type: bypass, target: Regs, bypass: [A]}]}
architecture:
  version: '0.4'
  subtree:
  - name: Chip_top_level
    attributes: {DEPTH: 1}
    local:
    - name: Main[1..1]
      class: DRAM
      attributes: {width: 64, datawidth: 8, read_bandwidth: 8, depth: , cluster_size: 1}
    - {name: 'inter_Lane_spatial[1..1]', class: dummy_storage, attributes: {depth: 1}}
    - name: Regs[1..4]
      class: regfile
      attributes: {DEPTH: 1, depth: 16, width: 8, datawidth: 8, meshX: 4, meshY: 1}
    - {name: 'Mul[1..4]', class: intmac, enabled: true, attributes: {meshX: 4, meshY: 1}}
)");
    const std::string found = scratch.write("timeloop-mapper.map.yaml", R"(mapping:
- {target: Main, type: temporal, factors: M4 K1, permutation: MK}
- {target: inter_Lane_spatial, type: datatype, keep: [], bypass: [A, X, Y]}
- {target: inter_Lane_spatial, type: spatial, factors: M4 K1, permutation: MK, split: 1}
- {target: Regs, type: datatype, keep: [X, Y], bypass: [A]}
- {target: Regs, type: temporal, factors: M1 K8, permutation: KM}
)");
    const Json report = cli_json({"map", processed, found});
    const Json wanted = cli_json({"map", mapping_file("gemv_timeloop")});
    CHECK(report["accesses"].compact() == wanted["accesses"].compact());
    CHECK(report["cycles"].integer() == 32);
}

TEST_CASE("map: a buffer's capacity is Timeloop's") {
    const auto capacity = [](const char* attributes) {
        return study_in(gemv_with_buffer(attributes)).architecture.levels[1].capacity.value_or(-1);
    };
    CHECK(capacity("depth: 32, width: 64, datawidth: 8") == 256);
    CHECK(capacity("depth: 32, width: 64, datawidth: 8, cluster_size: 8") == 32);
    CHECK(capacity("data_storage_depth: 128, data_storage_width: 32, datawidth: 16") == 256);
    CHECK(capacity("sizeKB: 1, word-bits: 8") == 1024);
    CHECK(capacity("entries: 128, reduction_supported: true, allow_overbooking: false") == 128);
    CHECK(contains(
        refusal_of_study(gemv_with_buffer("depth: 32, width: 64, datawidth: 8, cluster-size: 8")),
        "need 80 words (A 64 + B 8 + Z 8), but it has 32"));
    CHECK(contains(refusal_of_study(gemv_with_buffer("allow_overbooking: true")),
                   "overbooking is not supported"));
}

TEST_CASE("map: what Timeloop passes over is passed over, with a note") {
    const std::string text =
        with_change(gemv_tree("{name: Step, class: intadder}, {name: MAC, class: intmac}, "
                              "{name: Buf, class: SRAM, attributes: {colour: red}}"),
                    "K: 8}", "K: 8, H: 3}");
    const mapping::Study study = study_in(text);
    REQUIRE(study.architecture.levels.size() == 2);
    CHECK(study.architecture.levels[1].name == "Buf");
    const std::string notes = notes_of_study(text);
    CHECK(contains(notes, "Step has the class intadder"));
    CHECK(contains(notes, "as in Timeloop: colour"));
    CHECK(contains(notes, "no such dimension or coefficient: H"));
    CHECK(notes_of_study(gemv_with_buffer("depth: 80")).empty());
}

TEST_CASE("map: an Accelergy table gives the energies") {
    const std::string text = gemv_with_buffer("depth: 80") + R"(ERT:
  tables:
  - name: chip.Buf[1..1]
    actions:
    - {name: read, energy: 1}
    - {name: read, energy: 2}
    - {name: write, energy: 3}
    - {name: update, energy: 5}
    - {name: leak, energy: 7}
  - {name: chip.MAC, actions: [{name: compute, energy: 0.5}]}
)";
    CHECK(mapping::evaluate(study_in(text)).energy_pj ==
          (64 + 64 + 56) * 2 + (64 + 8) * 3 + 64 * 5 + 64 * 0.5);
    CHECK(contains(notes_of_study(text), "leakage, which is left out"));
}

TEST_CASE("map: the report says where Timeloop counts otherwise") {
    const auto notes = [](const char* name) {
        return notes_of_study(read_text(mapping_file(std::string("timeloop/") + name)));
    };
    CHECK(contains(notes("corner_stride_gaps"), "Timeloop estimates the windows of Inputs"));
    CHECK(contains(notes("corner_neighbour_links"), "between neighbours"));
    CHECK(contains(notes("corner_mac_links"), "between neighbours"));
    CHECK(contains(notes("corner_bw_rounding"), "Timeloop's rounding may add a cycle"));
    CHECK(contains(notes("gemm_2l_spill_minimal"), "Timeloop counts two additions"));
}

}  // namespace tpusim::test
