
#include "isa/base/random.hpp"
#include "tests/workloads/compiled.hpp"
#include "workloads/graph/workload.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim::test {
namespace {

/// Writes a workload file of a few random calls. Its own workload follows their shapes.
class RandomGraph {
public:
    explicit RandomGraph(std::uint64_t seed) : random_(seed) {
        Shape shape(1 + below(3));
        for (Count& size : shape) size = some_size();
        last_ = add("tanh", {{"x", input(shape)}});
        for (Count calls = 2 + below(4); calls > 0 && last_shape_elements() < kMostElements;
             --calls)
            add_some_call();
        last_ = add("neg", {{"x", last_}});
    }

    [[nodiscard]] std::string text() const {
        return fmt::format("tensors:\n{}stages:\n{}", tensors_, stages_);
    }
    [[nodiscard]] Count last_shape_elements() const { return workload_.tensors[last_].elements(); }

private:
    static constexpr Count kMostElements = 8000;

    Count below(Count limit) {
        return static_cast<Count>(random_.real() * static_cast<double>(limit));
    }
    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(std::ssize(choices))];
    }
    Count some_size() { return one_of<Count>({1, 2, 3, 5, 8, 16, 17, 32}); }

    TensorId input(const Shape& shape) {
        const std::string name = fmt::format("t{}", workload_.tensors.size());
        tensors_ += fmt::format("  {}: {}\n", name, shape_text(shape));
        return workload_.add_input(name, shape);
    }

    /// From the host, or from a kernel.
    TensorId operand(const Shape& shape) {
        return below(2) == 0 ? input(shape) : add("neg", {{"x", input(shape)}});
    }

    TensorId add(const std::string& kernel, const std::map<std::string, TensorId>& inputs,
                 const Lists& lists = {}, const Dims& dims = {}) {
        const std::string name = fmt::format("t{}", workload_.tensors.size());
        stages_ += fmt::format("- name: {}\n  kernel: {}\n  inputs:\n", name, kernel);
        for (const auto& [operand, id] : inputs)
            stages_ += fmt::format("    {}: {}\n", operand, workload_.tensors[id].name);
        stages_ += "  options:\n";
        for (const auto& [list, values] : lists)
            stages_ += fmt::format("    {}: {}\n", list, shape_text(values));
        stages_ += "  dims:\n";
        for (const auto& [dim, value] : dims) stages_ += fmt::format("    {}: {}\n", dim, value);
        return workload_.add_call(
            {.kernel = kernel, .name = name, .inputs = inputs, .dims = dims, .lists = lists});
    }

    [[nodiscard]] Lists lists_for(const std::string& kernel, const Shape& shape) {
        Lists lists;
        for (const Count size : shape) {
            if (kernel == "transpose") {
                std::vector<Count>& order = lists["perm"];
                order.insert(order.begin() + below(std::ssize(order) + 1), std::ssize(order));
            } else if (kernel == "slice") {
                lists["starts"].push_back(one_of<Count>({0, size / 2, below(size)}));
                lists["steps"].push_back(one_of<Count>({1, 1, 1, 2, -1}));
            } else if (kernel == "pad") {
                lists["before"].push_back(one_of<Count>({0, 0, 1, 3}));
                lists["after"].push_back(below(2));
            } else if (kernel == "expand") {
                lists["shape"].push_back(size == 1 ? some_size() : size);
            }
        }
        if (kernel == "reshape")
            lists["shape"] = {-1, divisor_up_to(element_count(shape), 1 + below(48))};
        return lists;
    }

    void add_some_call() {
        Shape shape = workload_.tensors[last_].shape;
        const std::string kernel =
            one_of({"transpose", "transpose", "reshape", "slice", "pad", "expand", "concat", "add",
                    "mul", "gelu", "softmax", "matmul"});
        if (kernel == "concat") {
            const Count axis = below(std::ssize(shape));
            shape[axis] = some_size();
            last_ = add(kernel, {{"x0", last_}, {"x1", operand(shape)}}, {}, {{"axis", axis}});
        } else if (kernel == "add" || kernel == "mul") {
            for (Count& size : shape) size = size == 1 ? 3 : one_of<Count>({1, size});
            last_ = add(kernel, {{"x", last_}, {"z", operand(shape)}});
        } else if (kernel == "matmul") {
            last_ = add(kernel, {{"a", last_}, {"b", operand({shape.back(), some_size()})}});
        } else {
            last_ = add(kernel, {{"x", last_}}, lists_for(kernel, shape));
        }
    }

    Random random_;
    Workload workload_;
    std::string tensors_;
    std::string stages_;
    TensorId last_ = 0;
};

}  // namespace

TEST_CASE("graph: random graphs give right values, and interlocked cores do all their work") {
    const Scratch scratch;
    std::uint64_t seed = 0;
    for (const std::string machine : {"h200", "tpuv4", "wormhole", "kohakutpu"}) {
        for (int i = 0; i < 20; ++i) {
            const RandomGraph graph(++seed);
            INFO(machine, "\n", graph.text());
            const Json report =
                compile_and_run(machine, scratch.write("net.yaml", graph.text()), "--data");
            CHECK(report["check"]["values"].integer() >= graph.last_shape_elements());
            CHECK(report["check"]["mismatches"].integer() == 0);
            if (machine != "kohakutpu") CHECK(report["unpriced_bytes"].integer() == 0);
        }
    }
}

}  // namespace tpusim::test
