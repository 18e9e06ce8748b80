#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/compile.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

/// What a lone kernel's reference gives for these inputs.
Values reference_of(const std::string& kernel, const Dims& dims, const Settings& options,
                    const std::map<std::string, Values>& inputs) {
    const Workload workload = lone_kernel(kernel, dims, options);
    InputValues given;
    for (const auto& input : inputs) given[input.first] = &input.second;
    const Call& call = workload.calls.front();
    return call.kernel->reference(call, given, Machine{}).values;
}

/// A chain of random layers, as a workload file.
class RandomNetwork {
public:
    explicit RandomNetwork(std::uint64_t seed) : random_(seed), rank_(one_of<Count>({1, 2, 2, 3})) {
        Shape shape = {random_.between(1, 2)};
        for (Count i = 0; i < rank_; ++i)
            shape.push_back(random_.between(2, rank_ == 1 ? 70 : 18 / rank_));
        shape.push_back(one_of<Count>({3, 8, 20, 32, 48}));
        text_ = fmt::format("tensors: {{t0: {}}}\nstages:\n", shape_text(shape));
        last_ = workload_.add_input("t0", shape);
        while (workload_.calls.size() < 3) add(random_layer());
    }

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] Count results() const { return workload_.tensors[last_].elements(); }

private:
    template <typename Item>
    Item one_of(const std::vector<Item>& items) {
        return items[random_.between(0, std::ssize(items) - 1)];
    }

    std::string list(Count length, const std::vector<std::string>& choices) {
        std::vector<std::string> items(length);
        for (std::string& item : items) item = one_of(choices);
        return join(items, ":");
    }

    void choose_window(CallRequest& layer) {
        const bool keeps_size = random_.chance(0.4);
        for (Count i = 0; i < rank_; ++i) {
            layer.dims[std::string(1, "srt"[i])] = keeps_size ? 3 : random_.between(1, 3);
        }
        if (keeps_size) {
            layer.dims["pad"] = 1;
            return;
        }
        layer.settings = {{"strides", list(rank_, {"1", "1", "2", "3"})},
                          {"dilations", list(rank_, {"1", "1", "2"})},
                          {"pads", list(2 * rank_, {"0", "0", "1", "2"})}};
    }

    void choose_filters(CallRequest& layer) {
        const Count channels = workload_.tensors[last_].shape.back();
        const Count groups = layer.dims["groups"] = one_of<Count>({1, 1, 2, 4, channels});
        layer.dims["filters"] = random_.chance(0.6) ? channels : groups * one_of<Count>({2, 5, 16});
        // The host cannot pack an image of int8 for an implicit GEMM.
        if (!workload_.calls.empty()) {
            layer.settings["method"] = one_of<std::string>({"auto", "implicit", "im2col"});
        }
        layer.settings["bias"] = one_of<std::string>({"yes", "no"});
        layer.settings["activation"] = one_of<std::string>({"none", "relu", "sigmoid"});
        if (layer.kernel == "conv_transpose") {
            layer.settings["output_padding"] = list(rank_, {"0", "1"});
        } else if (random_.chance(0.4)) {
            layer.inputs["residual"] = last_;
            layer.settings["residual_order"] = one_of<std::string>({"before", "after"});
        }
    }

    CallRequest random_layer() {
        CallRequest layer{.kernel = one_of<std::string>(
                              {"conv", "conv", "conv", "conv", "conv", "conv", "conv", "conv",
                               "conv_transpose", "max_pool", "max_pool", "average_pool",
                               "average_pool", "batch_norm", "lrn", "resize"}),
                          .name = fmt::format("t{}", workload_.calls.size() + 1),
                          .inputs = {{"x", last_}}};
        if (layer.kernel.starts_with("conv") || layer.kernel.ends_with("pool"))
            choose_window(layer);
        if (layer.kernel.starts_with("conv")) choose_filters(layer);
        if (layer.kernel.ends_with("pool"))
            layer.settings["ceil"] = one_of<std::string>({"yes", "no"});
        if (layer.kernel == "average_pool") {
            layer.settings["count_padding"] = one_of<std::string>({"yes", "no"});
        }
        if (layer.kernel == "resize") layer.settings["scales"] = list(rank_, {"1", "2"});
        if (layer.kernel == "lrn") {
            layer.dims["size"] = one_of<Count>({2, 5, 11});
            layer.settings["alpha"] = "2";
        }
        return layer;
    }

    /// Unless it makes no sense for the last tensor, or its result is large.
    void add(const CallRequest& layer) {
        constexpr Count kMostElements = 20'000;
        Workload longer = workload_;
        try {
            if (longer.tensors[longer.add_call(layer)].elements() > kMostElements) return;
        } catch (const InputError&) {
            return;
        }
        workload_ = std::move(longer);
        last_ = workload_.calls.back().output;
        const auto yaml = [](const auto& map, const auto& text_of) {
            std::vector<std::string> entries;
            entries.reserve(map.size());
            for (const auto& entry : map) {
                entries.push_back(fmt::format("{}: '{}'", entry.first, text_of(entry.second)));
            }
            return "{" + join(entries, ", ") + "}";
        };
        text_ +=
            fmt::format("  - {{name: {}, kernel: {}, inputs: {}, dims: {}, options: {}}}\n",
                        layer.name, layer.kernel,
                        yaml(layer.inputs, [&](TensorId id) { return workload_.tensors[id].name; }),
                        yaml(layer.dims, std::identity{}), yaml(layer.settings, std::identity{}));
    }

    Random random_;
    Count rank_;
    Workload workload_;
    TensorId last_ = 0;
    std::string text_;
};

}  // namespace

TEST_CASE("image: the references give what is worked out by hand") {
    const Values x = {1, -2, 3, -4, 5};
    const Dims line = {{"w", 5}, {"c", 1}, {"s", 2}, {"stride", 2}};
    Dims filtered = line;
    filtered["filters"] = 1;
    CHECK(reference_of("conv", filtered, {{"pads", "1:0"}}, {{"x", x}, {"weights", {10, 1}}}) ==
          Values{1, -17, -35});
    CHECK(reference_of("conv", filtered,
                       {{"dilations", "2"}, {"activation", "relu"}, {"residual", "yes"}},
                       {{"x", x}, {"weights", {1, 1}}, {"residual", {-5, 1}}}) == Values{0, 9});
    CHECK(reference_of("conv_transpose",
                       {{"w", 2}, {"c", 1}, {"filters", 1}, {"s", 3}, {"stride", 2}},
                       {{"pads", "1:0"}, {"output_padding", "1"}},
                       {{"x", {1, 10}}, {"weights", {1, 2, 3}}}) == Values{2, 13, 20, 30, 0});
    CHECK(reference_of("max_pool", line, {{"ceil", "yes"}}, {{"x", x}}) == Values{1, 3, 5});
    CHECK(reference_of("average_pool", line, {{"pads", "1:0"}}, {{"x", x}}) == Values{1, 0.5, 0.5});
    CHECK(reference_of("average_pool", line, {{"pads", "1:0"}, {"count_padding", "yes"}},
                       {{"x", x}}) == Values{0.5, 0.5, 0.5});
    CHECK(reference_of("global_average_pool", {{"w", 2}, {"c", 2}}, {}, {{"x", {1, 2, 5, 10}}}) ==
          Values{3, 6});
    CHECK(reference_of("resize", {{"h", 2}, {"w", 1}, {"c", 2}}, {{"scales", "1:2"}},
                       {{"x", {1, 2, 3, 4}}}) == Values{1, 2, 1, 2, 3, 4, 3, 4});
    CHECK(reference_of("lrn", {{"m", 1}, {"c", 3}, {"size", 2}}, {{"alpha", "2"}, {"beta", "1"}},
                       {{"x", {1, 2, 3}}}) == Values{1.0 / 6, 2.0 / 14, 3.0 / 10});
}

TEST_CASE("image: random networks match their references, with no host round trip") {
    const std::vector<std::pair<std::string, std::string>> machines = {
        {"h200", "--set crossbar.clusters=8"},
        {"kohakutpu", ""},
        {"tpuv4", ""},
        {"edge-npu", "--set scratchpad.size=64KiB"}};
    const Scratch scratch;
    for (std::uint64_t seed = 0; seed < 48; ++seed) {
        const RandomNetwork network(seed);
        const std::string& machine = machines[seed % machines.size()].first;
        INFO(machine, " ", network.text());
        const Json run = compile_and_run(machine, scratch.write("net.yaml", network.text()),
                                         "--data", machines[seed % machines.size()].second);
        CHECK(run["check"]["values"].integer() >= network.results());
        CHECK(run["check"]["mismatches"].integer() == 0);
        if (machine != "kohakutpu") CHECK(run.compact().find("round trip") == std::string::npos);
    }
}

TEST_CASE("image: a window that is too large for a vector core is taken in parts") {
    for (const char* machine : {"h200", "kohakutpu"}) {
        INFO(std::string(machine));
        CHECK(values_checked(machine, "global_average_pool", "--dim batch=2,h=19,w=23,c=20") == 40);
        CHECK(values_checked(machine, "global_average_pool", "--dim w=1301,c=5") == 5);
        CHECK(values_checked(machine, "max_pool", "--dim w=1301,c=5,s=1301") == 5);
        CHECK(values_checked(machine, "max_pool", "--dim h=12,w=10,c=5,r=9,s=9,pad=4") == 600);
        CHECK(values_checked(machine, "average_pool", "--dim h=12,w=10,c=5,r=9,s=9,pad=4") == 600);
    }
}
