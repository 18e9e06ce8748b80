#include <filesystem>

#include "isa/io/file.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

/// Each whole, and cut short at a few places.
void replay_seeds(const std::string& folder, void (*target)(std::string_view)) {
    int seeds = 0;
    for (const auto& file :
         std::filesystem::directory_iterator(source_path("tests/fuzz/seeds/" + folder))) {
        const std::string path = file.path();
        const std::string bytes = read_file(path);
        for (std::size_t eighths = 1; eighths <= 8; ++eighths) {
            INFO(path, ", eighths: ", eighths);
            CHECK_NOTHROW(target(bytes.substr(0, bytes.size() * eighths / 8)));
        }
        ++seeds;
    }
    CHECK(seeds > 0);
}

}  // namespace

TEST_CASE("fuzz: every target holds on its seeds") {
    replay_seeds("binary", fuzz::binary);
    replay_seeds("assembly", fuzz::assembly);
    replay_seeds("bundle", fuzz::bundle);
    replay_seeds("units", fuzz::units);
    replay_seeds("formula", fuzz::formula);
    replay_seeds("expression", fuzz::expression);
    replay_seeds("jinja", fuzz::jinja);
    replay_seeds("mapping_files", fuzz::mapping_files);
    replay_seeds("csv", fuzz::csv);
    replay_seeds("assembly", fuzz::models);
    replay_seeds("../../data/onnx", fuzz::onnx_file);
    replay_seeds("../../data/language", fuzz::tile_kernel);
}

}  // namespace tpusim::test
