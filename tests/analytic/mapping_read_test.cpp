#include "analytic/mapping/evaluate.hpp"
#include "tests/analytic/mapping_support.hpp"

namespace tpusim::test {
namespace {

struct Change {
    std::string old;
    std::string now;
    std::string message;
};

void check_changes_refused(const std::string& name, const std::vector<Change>& changes) {
    const Scratch scratch;
    const std::string text = read_text(mapping_file(name));
    for (const Change& change : changes) {
        const std::string path = scratch.write("m.yaml", with_change(text, change.old, change.now));
        const std::string message = cli_error({"map", path});
        CHECK(contains(message, "m.yaml:"));
        CHECK(contains(message, change.message));
    }
}

}  // namespace

TEST_CASE("map: the sections may be in several files, in any order") {
    const Scratch scratch;
    const std::string whole = mapping_file("conv1d");
    const std::string text = read_text(whole);
    const std::size_t second = text.find("architecture:");
    const std::size_t third = text.find("mapping:");
    const std::string problem = scratch.write("p.yaml", "\xef\xbb\xbf" + text.substr(0, second));
    const std::string arch = scratch.write("a.yaml", text.substr(second, third - second));
    const std::string loops = scratch.write("l.yaml", text.substr(third));
    CHECK(cli_json({"map", loops, problem, arch}).compact() == cli_json({"map", whole}).compact());
    CHECK(contains(cli_error({"map", problem, loops}), "no 'architecture' or 'arch' section"));
    CHECK(contains(cli_error({"map", whole, loops}), "mapping is already given at"));
    CHECK(contains(cli_error({"map"}), "FILE is missing"));
    CHECK(contains(cli_error({"map", scratch.write("empty.yaml", "")}), "found nothing"));
}

TEST_CASE("map: other spellings of a Timeloop file read the same") {
    const std::string text = read_text(mapping_file("conv1d"));
    const double energy = mapping::evaluate(study_in(text)).energy_pj;
    for (const Change& change :
         std::vector<Change>{{"data-spaces", "data_spaces"},
                             {"read-write: True", "Read_Write: yes"},
                             {"factors: P=16", "factors: P16 K1, permutation: [P, K]"},
                             {"factors: P=16", "factors: [p = 16, K=1], permutation: p"},
                             {"target: RF", "target: rf"},
                             {"depth: 16, meshX: 4", "entries: 16, meshY: 1"},
                             {"name: System", "name: System\n    attributes: {technology: 45nm}"},
                             {"factors: P=16", "factors: P=0"},
                             {"depth: 16", "depth: 16, metadata_storage_depth: 4"},
                             {"mapping:", "sparse_optimizations: {}\nERT: {}\nmapping:"},
                             {"mapping:", "mapper: {timeout: 1}\nmapping:"}}) {
        CAPTURE(change.now);
        CHECK(mapping::evaluate(study_in(with_change(text, change.old, change.now))).energy_pj ==
              energy);
    }
}

TEST_CASE("map: an unsupported feature is refused by name") {
    check_changes_refused(
        "conv1d", {{"mapping:", "sparse_optimizations: {targets: [{name: RF}]}\nmapping:",
                    "sparsity is not supported"},
                   {"P: 16}", "P: 16, densities: {Inputs: 0.5}}", "sparsity is not supported"},
                   {"K=4}", "K=4, link_transfers: true}", "neighbour links is not supported"},
                   {"class: regfile", "class: XY_NoC", "neighbour links"},
                   {"[[[K]], [[R]]]", "[[[K]], [[K]]]", "a repeated dimension is not supported"}});
    check_changes_refused(
        "gemv_accelforge",
        {{"  - name: Gemv", "  - name: First\n  - name: Gemv", "2 Einsums"},
         {"mapping:", "ERT: {tables: [{name: MAC}]}\nmapping:", "an Accelergy table"},
         {"!Temporal", "!Sequential", "'!Sequential' is not supported"},
         {"[m, k]", "[m * k]", "the index 'm * k' is not supported"}});
}

TEST_CASE("map: a mistake in a file is refused with its place and a fix") {
    check_changes_refused("conv1d",
                          {{"depth:", "dept:", "did you mean depth?"},
                           {"target: RF", "target: MAC", "the choices are DRAM, RF"},
                           {"P=16", "Z=16", "Z: unknown dimension"},
                           {"P=16", "P=-1", "a trip count of 1 or more"},
                           {"K=4}", "K=4 P=1000000000000000000}", "past 2^63"},
                           {"P=16", "P=4 P=4", "P has two factors"},
                           {"P=16", "\"P=16,17\"", "use 1 to its factor, 16"},
                           {"P=16", "P=16, permutation: PP", "twice in the permutation"},
                           {"type: spatial", "type: temporal", "already has a temporal entry"},
                           {"K: 4, ", "", "K has no bound"},
                           {"P: 16", "P: -1", "a whole number from 1"},
                           {"bandwidth: 0.5", "bandwidth: 0", "read_bandwidth is 0"},
                           {"meshX: 4, vector", "meshX: 3, vector", "use a divisor of 4"},
                           {"PE[0..3]", "PE[0..n]", "a range such as PE[0..15]"},
                           {"class: intmac", "class: SRAM", "then a multiplier"}});
    check_changes_refused(
        "gemv_accelforge",
        {{"name: pe, component", "name: pes, component", "did you mean RegFile.pe?"},
         {"0 <= m < 512", "1 <= m < 512", "a range such as 0 <= m < 8"},
         {"tile_shape: 240", "tile_shape: 0", "a whole number from 1"},
         {"{All: 8}", "{A: 8}", "B has no bits_per_value"},
         {"[A, B, C], component: Reg", "[A, A], component: Reg", "keeps A twice"},
         {"einsum: Gemv", "einsum: Other", "use Gemv"}});
}

TEST_CASE("map: AccelForge's form takes windows, rank sizes and a width for each tensor") {
    std::string text = read_text(mapping_file("gemv_accelforge"));
    text = with_change(text, "projection: [m, k]", "projection: {H: 2*m + k}");
    text = with_change(text, "    k: 0 <= k < 8", "  rank_sizes: {K: 8, H: 1030}");
    text = with_change(text, "{All: 8}", "{All: 8, Outputs: 32}");
    const mapping::Study study = study_in(text);
    CHECK(study.problem.tensors[2].width == 32);
    const auto result = mapping::evaluate(study);
    CHECK(result.computes == 4096);
    CHECK(result.find(0, 0)->tile_size == 2 * 511 + 8);
    CHECK_THROWS_WITH(study_in(with_change(text, "H: 1030", "H: 1029")),
                      doctest::Contains("make its size 1030"));
}

TEST_CASE("map: a problem and a mapping can be read against an architecture built in code") {
    std::string text = read_text(mapping_file("conv1d"));
    const std::size_t start = text.find("architecture:");
    text.erase(start, text.find("mapping:") - start);
    const mapping::Documents documents({Yaml::parse(text, "m.yaml")});
    CHECK(!documents.has_architecture());
    mapping::Study study{documents.problem(), {{{"DRAM", {{"clusters", 4}}}, {"RF", {}, 7}}}};
    study.mapping = documents.mapping(study.problem, study.architecture);
    CHECK(mapping::evaluate(study).find(1, 1)->total.fills == 4 * 18);
    study.architecture.levels[1].capacity = 6;
    CHECK_THROWS_WITH_AS(mapping::evaluate(study), doctest::Contains("Fix 1: shorten"), InputError);
}

}  // namespace tpusim::test
