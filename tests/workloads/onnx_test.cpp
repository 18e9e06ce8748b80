#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "isa/io/file.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/build/stored_values.hpp"
#include "workloads/onnx/array_file.hpp"

namespace tpusim::test {
namespace {

std::string onnx_data(const std::string& name) { return source_path("tests/data/onnx/" + name); }

std::map<std::string, int> kernels_called(const Json& summary) {
    std::map<std::string, int> counts;
    for (const Json& call : summary["calls"].items()) ++counts[call["kernel"].text()];
    return counts;
}

/// The root mean square of what a run's output is off by, as a share of that of ONNX Runtime's.
double error_of_run(const std::string& machine, const std::string& model,
                    const std::vector<std::string>& inputs, const std::string& output) {
    const Scratch scratch;
    const auto stored = [&](const std::string& tensor) {
        return onnx_data(fmt::format("{}.{}.npy", model, tensor));
    };
    std::vector<std::string> command = {"run",    "--config",
                                        machine,  onnx_data(model + ".onnx"),
                                        "--save", output + "=" + scratch.path("y.npy")};
    for (const std::string& input : inputs)
        command.insert(command.end(), {"--input", fmt::format("{}={}", input, stored(input))});
    CHECK(cli_json(command)["check"]["values"].integer() > 0);
    const onnx::Array found = onnx::read_array(scratch.path("y.npy"));
    const onnx::Array wanted = onnx::read_array(stored(output));
    REQUIRE(found.shape == wanted.shape);
    Values errors = found.load();
    std::ranges::transform(errors, wanted.load(), errors.begin(), std::minus());
    return root_mean_square(errors) / root_mean_square(wanted.load());
}

}  // namespace

TEST_CASE("onnx: a run with real weights gives the outputs of ONNX Runtime") {
    // bf16 rounds each tensor by about 0.2%, and these networks are some twenty kernels deep.
    constexpr double kInBf16 = 0.02;
    for (const char* machine : {"h200", "wormhole"}) {
        CAPTURE(machine);
        CHECK(error_of_run(machine, "cnn", {"image"}, "logits") < kInBf16);
        CHECK(error_of_run(machine, "encoder", {"ids", "mask"}, "hidden") < kInBf16);
        CHECK(error_of_run(machine, "decoder", {"ids"}, "logits") < kInBf16);
    }
    CHECK(error_of_run("tpuv4", "cnn", {"image"}, "features") < kInBf16);
}

TEST_CASE("onnx: attention, norms, activations and rotary positions are known by their parts") {
    const Json encoder =
        compile_summary("h200", onnx_data("encoder.onnx"), "--dim batch=3,sequence=40");
    auto called = kernels_called(encoder);
    CHECK(called["attention_prefill"] == 2);
    CHECK(called["layernorm"] == 5);
    CHECK(called["gelu"] + called["erf"] + called["softmax"] + called["transpose"] <= 2);
    CHECK(encoder["macs"].integer() == 2 * 120 * 32 * (4 * 32 + 2 * 48 + 2 * 40) + 3 * 32 * 32);
    CHECK(contains(notes_of(encoder), "no --input gives ids or mask"));

    const Json decoder = compile_summary("h200", onnx_data("decoder.onnx"));
    called = kernels_called(decoder);
    CHECK(called["rotary"] == 2);
    CHECK(called["rmsnorm"] == 3);
    CHECK(called["expand"] + called["sigmoid"] + called["transpose"] == 0);
    for (const Json& call : decoder["calls"].items()) {
        if (call["kernel"].text() == "attention_prefill")
            CHECK(call["dims"]["kv_heads"].integer() == 2);
    }
}

TEST_CASE("onnx: a ResNet-50 keeps its channels last, and has no batch norm left") {
    const Json summary = compile_summary("h200", onnx_data("resnet50.onnx"), "--dim batch=1");
    CHECK(summary["macs"].integer() == 4'089'184'256);
    auto called = kernels_called(summary);
    CHECK(called["conv"] == 53);
    CHECK(called["transpose"] + called["batch_norm"] == 0);
    CHECK(notes_of(summary).find("round trip") == std::string::npos);
}

TEST_CASE("onnx: unsupported operators are listed together, and can be skipped") {
    const std::string model = onnx_data("unsupported.onnx");
    const std::string listed =
        "Atan (2 nodes, the first atan4), Hardmax (node hardmax3), Round on computed values";
    CHECK(contains(compile_error("h200", model), listed));
    const Json summary = compile_summary("h200", model, "--option unsupported=skip");
    CHECK(contains(notes_of(summary), listed));
    CHECK(kernels_called(summary)["linear"] == 2);
}

TEST_CASE("onnx: dims, inputs and outputs that do not suit the model are refused") {
    const std::string model = onnx_data("encoder.onnx");
    const std::string ids = "--input ids=" + onnx_data("encoder.ids.npy");
    for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
             {"", "add --dim batch=N,sequence=N"},
             {"--dim batch=1,sequense=4", "did you mean sequence?"},
             {"--dim batch=1,sequence=65 --data", "index 64 is outside an axis of 64"},
             {"--dim batch=1,sequence=4 --option phase=decode", "has no option 'phase'"},
             {"--dim batch=3 " + ids, "the file holds [2, 12], and the model takes [3, 12]"},
             {"--input idz=" + onnx_data("encoder.ids.npy"), "did you mean ids?"},
             {"--input ids=" + onnx_data("cnn.data"), "neither a .npy file nor an ONNX tensor"},
             {"--input ids", "expected NAME=FILE"}}) {
        CHECK(contains(compile_error("h200", model, flags), message));
    }
    CHECK(contains(compile_error("h200", "gemm", ids), "only an ONNX model takes inputs"));
    const std::string decoder = onnx_data("decoder.onnx");
    CHECK(contains(cli_error({"run", "-c", "h200", decoder, "--save", "logit=y.npy"}),
                   "did you mean logits?"));
    const Scratch scratch;
    const std::string copy = scratch.write("copy.onnx", read_file(decoder));
    CHECK(contains(cli_error({"run", "-c", "h200", copy, "--save", "logits=" + copy}),
                   "that is an input"));
}

TEST_CASE("onnx: external data comes only from the model's folder, and may be absent") {
    const Scratch scratch;
    const std::string bytes = read_file(onnx_data("cnn.onnx"));
    const std::string flags = "--dim batch=1 --data";
    const std::string alone = scratch.write("model", bytes);
    CHECK(contains(notes_of(compile_summary("h200", alone, flags)), "more, so they are seeded"));
    scratch.write("cnn.data", "short");
    CHECK(contains(compile_error("h200", alone, flags), "does not hold its data"));

    std::filesystem::create_directory(scratch.path("inner"));
    std::filesystem::create_symlink(scratch.path("cnn.data"), scratch.path("inner/cnn.data"));
    CHECK(contains(compile_error("h200", scratch.write("inner/linked.onnx", bytes), flags),
                   "not in the model's folder"));
    for (const char* place : {"../c.dat", "/cnn.dat"}) {
        std::string moved = bytes;
        moved.replace(moved.find("cnn.data"), 8, place);
        CHECK(contains(compile_error("h200", scratch.write("moved.onnx", moved), flags),
                       "not in the model's folder"));
    }
}

TEST_CASE("onnx: a damaged file is refused as one") {
    const Scratch scratch;
    const std::string bytes = read_file(onnx_data("decoder.onnx"));
    CHECK(contains(compile_error("h200", scratch.write("cut.onnx", bytes.substr(0, 999))),
                   "or a damaged one"));
    CHECK(contains(compile_error("h200", scratch.write("empty.onnx", "")), "it has no graph"));
    CHECK(contains(compile_error("h200", scratch.write("lfs.onnx", "version https://git-lfs\n")),
                   "Git LFS pointer"));
}

}  // namespace tpusim::test
