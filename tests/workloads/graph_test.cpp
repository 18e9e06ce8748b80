#include "tests/workloads/compiled.hpp"
#include "workloads/compile.hpp"
#include "workloads/graph/fuse.hpp"

namespace tpusim::test {
namespace {

/// The kernels of a chain's calls after fusion, each with what it has taken in.
std::string fused_kernels(const Workload& workload) {
    std::vector<std::string> names;
    for (const Call& call : fuse(workload).calls) {
        std::string& name = names.emplace_back(call.kernel->name);
        for (const Call& step : call.fused) name += fmt::format(":{}", step.kernel->name);
        if (call.inputs.contains("bias")) name += "+bias";
        const auto activation = call.settings.find("activation");
        if (activation != call.settings.end() && activation->second != "none") {
            name += fmt::format("+{}", activation->second);
        }
        if (call.inputs.contains("residual")) {
            name += fmt::format("+residual_{}", call.settings.at("residual_order"));
        }
    }
    return join(names, " ");
}

TensorId add_unary(Workload& workload, const std::string& kernel, TensorId x,
                   const Dims& dims = {}) {
    return workload.add_call({.kernel = kernel,
                              .name = fmt::format("t{}", workload.calls.size()),
                              .inputs = {{"x", x}},
                              .dims = dims});
}

TensorId add_binary(Workload& workload, const std::string& kernel, TensorId x, TensorId z) {
    return workload.add_call({.kernel = kernel,
                              .name = fmt::format("t{}", workload.calls.size()),
                              .inputs = {{"x", x}, {"z", z}}});
}

Values reference_of(const std::string& kernel, const Settings& settings,
                    const InputValues& inputs) {
    const Call call = lone_kernel(kernel, {}, settings).calls.front();
    return call.kernel->reference(call, inputs, Machine{}).values;
}

Count chain_cycles(const std::string& machine, const std::string& text) {
    const Scratch scratch;
    return compile_and_run(machine, scratch.write("net.yaml", text), "")["simulated"]["cycles"]
        .integer();
}

}  // namespace

TEST_CASE("graph: the references of the kernels that move elements are NumPy's") {
    const Values x = {1, 2, 3, 4, 5, 6};
    const Values z = {10, 20};
    CHECK(reference_of("transpose", {{"x", "2:3"}}, {{"x", &x}}) == Values{1, 4, 2, 5, 3, 6});
    CHECK(reference_of("slice", {{"x", "2:3"}, {"starts", "-1:-1"}, {"steps", "1:-2"}},
                       {{"x", &x}}) == Values{6, 4});
    CHECK(reference_of("pad", {{"x", "2:1"}, {"before", "0:1"}, {"after", "1:0"}}, {{"x", &z}}) ==
          Values{0, 10, 0, 20, 0, 0});
    CHECK(reference_of("expand", {{"x", "2:1"}, {"shape", "2"}}, {{"x", &z}}) ==
          Values{10, 10, 20, 20});
    CHECK(reference_of("concat", {{"x0", "2:3"}, {"x1", "2:1"}}, {{"x0", &x}, {"x1", &z}}) ==
          Values{1, 2, 3, 10, 4, 5, 6, 20});
    CHECK(reference_of("sub", {{"x", "2:1"}, {"z", "2"}}, {{"x", &z}, {"z", &z}}) ==
          Values{0, -10, 10, 0});
    CHECK(reference_of("matmul", {{"a", "2:3"}, {"b", "2"}, {"transpose_a", "yes"}},
                       {{"a", &x}, {"b", &z}}) == Values{90, 120, 150});
}

TEST_CASE("graph: an elementwise kernel keeps its tensor's shape") {
    const Scratch scratch;
    const std::string net = scratch.write(
        "net.yaml",
        "tensors: {x: [1, 8, 8, 16]}\nstages:\n"
        "- {name: c1, kernel: conv, inputs: {x: x}, dims: {filters: 16, r: 1, s: 1}}\n"
        "- {name: r1, kernel: relu, inputs: {x: c1}}\n"
        "- {name: c2, kernel: conv, inputs: {x: r1}, dims: {filters: 16, r: 3, s: 3, pad: 1, "
        "stride: 2}}\n");
    CHECK(compile_summary("h200", net)["macs"].integer() == 64 * 16 * 16 + 16 * 9 * 16 * 16);
    CHECK(values_checked("h200", net, "--fuse no") == (64 + 64 + 16) * 16);
    CHECK(values_checked("h200", net, "") == (64 + 16) * 16);
}

TEST_CASE("graph: a product broadcasts both operands, and reads either transposed") {
    const std::string both = "--option a=2:1:4:8,w=3:5:8";
    CHECK(compile_summary("h200", "gemm", both)["macs"].integer() == 960);
    CHECK(values_checked("h200", "gemm", both) == 2 * 3 * 4 * 5);
    const std::string turned = "--option a=6:3,w=4:6,transpose_a=yes";
    CHECK(compile_summary("h200", "gemm", turned)["macs"].integer() == 72);
    CHECK(values_checked("kohakutpu", "gemm", turned) == 12);
    CHECK(values_checked("tpuv4", "matmul", "--option a=3:9,b=2:5:9,transpose_b=yes") == 2 * 3 * 5);
}

TEST_CASE("graph: every function and combination gives right values") {
    for (const char* kernel :
         {"relu6", "hard_swish",   "softplus",   "mish", "erf", "abs", "square",
          "sqrt",  "rsqrt",        "reciprocal", "log",  "sin", "cos", "floor",
          "elu",   "hard_sigmoid", "sub",        "div",  "max", "min", "prelu",
          "less",  "greater",      "equal",      "where"}) {
        INFO(std::string(kernel));
        CHECK(values_checked("h200", kernel, "--dim m=3,n=50") == 150);
    }
    for (const auto& [kernel, options] :
         std::map<std::string, std::string>{{"leaky_relu", "alpha=0.3"},
                                            {"clip", "low=-0.5,high=1"},
                                            {"affine", "scale=3,offset=-1"},
                                            {"pow", "exponent=-3"},
                                            {"rmsnorm", "epsilon=0.5"}}) {
        CHECK(values_checked("kohakutpu", kernel, "--option x=3:2:25," + options) == 150);
    }
    CHECK(values_checked("wormhole", "pow", "--option x=150,exponent=1.5") == 150);
    CHECK(values_checked("wormhole", "mean", "--option x=3:2:25") == 6);
    CHECK(values_checked("kohakutpu", "row_max", "--option x=3:2:25") == 6);
    CHECK(values_checked("h200", "embedding", "--dim vocabulary=50,width=24 --option ids=2:5") ==
          240);
}

TEST_CASE("graph: a pole leaves padding that a GEMM can sum") {
    const Scratch scratch;
    const std::string net = scratch.write("net.yaml",
                                          "tensors: {x: [5, 20]}\nstages:\n"
                                          "- {name: r, kernel: reciprocal, inputs: {x: x}}\n"
                                          "- {kernel: gemm, inputs: {a: r}, dims: {n: 3}}\n");
    CHECK(values_checked("h200", net, "") == 100 + 15);
}

TEST_CASE("graph: shapes and attributes that make no sense are refused with the cause") {
    const auto error = [](const std::string& kernel, const std::string& options) {
        return compile_error("h200", kernel, "--option " + options);
    };
    CHECK(contains(error("add", "x=2:3,z=4"), "[2, 3] and [4] do not broadcast"));
    CHECK(contains(error("reshape", "x=2:3,shape=4:-1"), "does not hold the 6 elements"));
    CHECK(contains(error("reshape", "x=2:3,shape=-2:-3"), "each size must be 1 or more"));
    CHECK(contains(error("transpose", "x=2:3,perm=0:0"), "is no order of the axes"));
    CHECK(contains(error("transpose", "perm=1:0"), "add --option x="));
    CHECK(contains(error("slice", "x=2:3,starts=1"), "there are 2 axes"));
    CHECK(contains(error("slice", "x=4,starts=3,ends=2"), "takes nothing"));
    CHECK(contains(error("concat", "x0=2:3,x1=3:3"), "differ on more than axis 1"));
    CHECK(contains(error("pad", "x=4,before=one"), "give whole numbers"));
    CHECK(contains(error("clip", "x=4,low=small"), "give a number"));
    CHECK(contains(error("clip", "x=4,lo=1"), "low, high"));
    CHECK(contains(compile_error("kohakutpu", "sin", "--option x=4"), "needs lanes of fp32"));
}

TEST_CASE("graph: what compiles, runs") {
    CHECK(values_checked("h200", "relayout", "--dim a=4,b=4,n=7") == 112);
    CHECK(values_checked("h200", "reshape", "--option x=6:5,shape=3:-1") == 30);
    CHECK(values_checked("kohakutpu", "relayout", "--dim a=4,b=4 --option order=abc") == 256);
    CHECK(contains(compile_error("kohakutpu", "transpose", "--option x=6:5"), "nothing to run"));
}

TEST_CASE("graph: a view costs no stage, and what the host moves is in the headline") {
    const Scratch scratch;
    const std::string net = scratch.write(
        "net.yaml",
        "dims: {heads: 2}\ntensors: {x: [32, 64]}\nstages:\n"
        "- {name: qk, kernel: gemm, inputs: {a: x}, dims: {n: 64}}\n"
        "- {name: k, kernel: slice, inputs: {x: qk}, options: {starts: [0, 32]}}\n"
        "- {name: split, kernel: reshape, inputs: {x: k}, options: {shape: [heads, -1, 32]}}\n"
        "- {kernel: softmax, inputs: {x: split}}\n");
    const Json on_chip = compile_summary("h200", net);
    CHECK(on_chip["stages"].integer() == 2);
    CHECK(on_chip["unpriced_bytes"].integer() == 0);
    CHECK(values_checked("h200", net, "") == 32 * (64 + 3 * 32));
    const Count moved = compile_summary("kohakutpu", net)["unpriced_bytes"].integer();
    CHECK(moved >= 32 * 32 * 2);
    CHECK(moved <= 2 * 32 * 64 * 2);
    CHECK(compile_and_run("kohakutpu", net, "")["unpriced_bytes"].integer() == moved);
}

TEST_CASE("graph: a transposition or a broadcast costs about what a plain pass does") {
    const std::string start =
        "tensors: {x: [1024, 1024], row: [1024]}\nstages:\n- {name: a, kernel: neg, inputs: {x: "
        "x}}\n";
    for (const char* machine : {"h200", "wormhole"}) {
        INFO(std::string(machine));
        const Count plain = chain_cycles(
            machine, start + "- {kernel: cast, inputs: {x: a}, options: {to: bf16}}\n");
        const Count turned =
            chain_cycles(machine, start + "- {kernel: transpose, inputs: {x: a}}\n");
        CHECK(turned > plain * 9 / 10);
        CHECK(turned < plain * 3 / 2);
        CHECK(chain_cycles(
                  machine,
                  start + "- {kernel: add, inputs: {x: a, z: row}, options: {format: bf16}}\n") <
              plain * 5 / 4);
    }
}

TEST_CASE("fuse: a bias, an activation and a residual join the product before them") {
    Workload net;
    const TensorId x = net.add_input("x", {2, 5, 8});
    const TensorId product = net.add_call(
        {.kernel = "matmul", .name = "product", .inputs = {{"a", x}}, .dims = {{"n", 8}}});
    // B has a matrix for each of the batch, which is no linear layer.
    const TensorId kept = add_unary(net, "relu", product);
    const TensorId plain =
        net.add_call({.kernel = "matmul",
                      .name = "plain",
                      .inputs = {{"a", kept}, {"b", net.add_input("b", {8, 8})}}});
    const TensorId biased = add_binary(net, "add", net.add_input("offsets", {8}), plain);
    const TensorId gated = add_binary(net, "mul", biased, add_unary(net, "sigmoid", biased));
    const TensorId sum = add_binary(net, "add", gated, x);
    const TensorId next = add_binary(net, "add", sum, add_unary(net, "linear", sum, {{"n", 8}}));
    add_unary(net, "relu", next);
    CHECK(fused_kernels(net) ==
          "matmul relu transpose linear+bias+silu+residual_after linear+relu+residual_before");
    CHECK(fuse(net).macs() == net.macs());
    net.tensors[next].result = true;
    CHECK(fused_kernels(net).ends_with("linear+residual_before relu"));
}

TEST_CASE("fuse: a chain of elementwise calls is one pass, unless another call needs a link") {
    Workload net;
    const TensorId x = add_unary(net, "neg", net.add_input("x", {4, 8}));
    const TensorId curve = add_unary(net, "erf", x);
    const TensorId small = add_unary(net, "exp", net.add_input("row", {8}));
    add_binary(net, "add", add_binary(net, "mul", curve, x), small);
    CHECK(fused_kernels(net) == "exp elementwise:neg:erf:mul:add");
    add_unary(net, "softmax", curve);
    CHECK(fused_kernels(net) == "neg erf exp elementwise:mul:add softmax");
}

}  // namespace tpusim::test
