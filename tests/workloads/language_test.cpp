#include "tests/workloads/compiled.hpp"

// Kernels of the tile language, through the command. tests/python holds them against NumPy.

namespace tpusim::test {

TEST_CASE("language: stored kernels give their values at ragged sizes") {
    const auto checked = [](const std::string& machine, const std::string& kernel,
                            const std::string& dims) {
        return values_checked(machine, source_path("tests/data/language/" + kernel),
                              "--dim " + dims);
    };
    for (const std::string machine : {"h200", "wormhole", "kohakutpu"}) {
        CAPTURE(machine);
        CHECK(checked(machine, "gate_up.tile", "m=37,n=50,k=70") == 37 * 50);
        CHECK(checked(machine, "layernorm.tile", "m=21,n=40") == 21 * 40);
    }
    CHECK(checked("tpuv4", "attention.tile", "tokens=70,kv_heads=1,group=2,d=24") == 70 * 48);
}

TEST_CASE("language: a mistake in a file is reported at its line") {
    const std::string message = compile_error(
        "h200", source_path("tests/data/language/gate_up.tile"), "--dim m=64,n=64,k=64,bm=24");
    CHECK(contains(message, "gate_up.tile:14: along index 1 of x"));
}

}  // namespace tpusim::test
