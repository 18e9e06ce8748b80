#pragma once

#include <deque>
#include <tuple>

#include "workloads/onnx/model.hpp"

// ONNX's operators, reduced to a few kinds of operation on tensors of known shape. Axes are in the
// file's own order here; emit.cpp chooses the order in memory.

namespace tpusim::onnx {

using OpId = std::size_t;

enum class OpKind : std::uint8_t {
    source,
    /// `function` of each element.
    unary,
    /// `function` of two, which broadcast.
    binary,
    /// The second input where the first is not zero, and elsewhere the third.
    where,
    reshape,
    /// List `perm`.
    transpose,
    /// Lists `starts` and `steps`.
    slice,
    /// Along `axis`.
    concat,
    expand,
    /// With zeros. Lists `before` and `after`.
    pad,
    /// Along `axis`, at the second input's indices.
    gather,
    /// `function` over the list `axes`, which remain with size 1.
    reduce,
    // The host evaluates none of those below.
    /// Along `axis`.
    softmax,
    /// Leading axes broadcast.
    matmul,
    // These four have an input, a weight and perhaps a bias, and their channels are along `axis`.
    /// The weight is [n, k].
    linear,
    /// `function` is conv or conv_transpose, with the weight as ONNX has it.
    conv,
    /// `function` is layernorm or rmsnorm, over `axis`.
    norm,
    channel_scale,
    /// A kernel of one channels-last input, such as a pool.
    window,
    /// q, k, v and perhaps a mask, each [batch, heads, tokens, size].
    attention,
    /// x [batch, heads, tokens, size], and tables of cosines and sines.
    rotary,
};

/// Where a value comes from. An operation takes the latest of its inputs' origins.
enum class Origin : std::uint8_t {
    constant,
    /// The host prepares it from integer inputs, as it does a mask.
    prepared,
    /// An input of the graph, or a weight given as one, perhaps in another order.
    input,
    device,
};

struct Op {
    OpKind kind = OpKind::source;
    std::string function;
    std::vector<OpId> inputs;
    Shape shape;
    Element element = Element::real;
    Count axis = 0;
    Lists lists;
    Reals reals;
    Dims dims;
    Settings settings;
    /// Of a source whose values are known.
    std::function<Values()> load;
    Origin origin = Origin::constant;
    /// The host can work out its values.
    bool known = false;
    /// It depends on this integer input, whose values were not given.
    std::string assumed;
    /// The node that it came from, and that node's operator; or a tensor's own name, and no
    /// operator.
    std::string name;
    std::string type;

    [[nodiscard]] Count elements() const { return elements_in(shape); }
    [[nodiscard]] bool is(OpKind wanted, std::string_view named) const {
        return kind == wanted && function == named;
    }
    [[nodiscard]] bool on_host() const { return origin != Origin::device; }
};

/// Builders refuse shapes that do not agree, and give an earlier operation where one is the same.
class Graph {
public:
    /// It refuses to evaluate more than so many elements in all.
    explicit Graph(Count most_evaluated) : most_evaluated_(most_evaluated) {}

    [[nodiscard]] const Op& operator[](OpId id) const { return ops_[id]; }
    [[nodiscard]] std::size_t size() const { return ops_.size(); }
    /// Later operations take this name and operator.
    void enter(const std::string& name, const std::string& type);

    OpId source(const std::string& name, const Array& array, Origin origin, bool assumed = false);
    /// Values that were worked out from those of `from`.
    OpId literal(const Shape& shape, Values values, Element element = Element::real,
                 const std::vector<OpId>& from = {});
    OpId scalar(double value, Element element = Element::real);
    /// An input that is a weight by its use, so that arithmetic on it is done when compiling.
    OpId as_weight(OpId x);
    OpId unary(const std::string& function, OpId x, const Reals& reals = {});
    OpId cast(OpId x, Element element);
    OpId binary(const std::string& function, OpId x, OpId z);
    OpId with_scalar(const std::string& function, OpId x, double value);
    OpId where(OpId condition, OpId x, OpId z);
    OpId reshape(OpId x, const Shape& shape);
    OpId transpose(OpId x, const Shape& perm);
    OpId slice(OpId x, Count axis, Count start, Count size, Count step = 1);
    OpId concat(const std::vector<OpId>& parts, Count axis);
    OpId expand(OpId x, const Shape& shape);
    OpId pad(OpId x, const Shape& before, const Shape& after);
    OpId gather(OpId x, OpId indices, Count axis);
    OpId reduce(const std::string& function, OpId x, Shape axes);
    /// Both have two axes or more.
    OpId matmul(OpId a, OpId b);
    /// An operation whose shape the caller has worked out.
    OpId add(Op op);
    /// Gives an operation another input of the same values.
    void redirect(OpId id, std::size_t input, OpId to) { ops_[id].inputs[input] = to; }

    /// Of an operation that is `known`. They are worked out when first asked for.
    std::shared_ptr<const Values> values(OpId id);
    /// Counts elements that are about to be worked out.
    void spend(Count elements);
    /// The one value that all its elements have, where that is plain without much work.
    std::optional<double> uniform_value(OpId id);
    /// What `roots` depend on, each after its inputs.
    [[nodiscard]] std::vector<OpId> in_order(const std::vector<OpId>& roots) const;

private:
    using Signature =
        std::tuple<OpKind, std::string, std::vector<OpId>, Shape, Element, Count, Lists, Reals>;

    std::deque<Op> ops_;
    std::map<Signature, OpId> made_;
    std::map<OpId, std::shared_ptr<const Values>> values_;
    Count most_evaluated_;
    Count elements_evaluated_ = 0;
    std::string name_;
    std::string type_;
};

/// An index from either end of an axis, as one from its start. Refuses one outside it.
Count index_within(double index, Count size);

/// A function of one element, and of two, as the host evaluates them.
double unary_value(const Op& op, double x);
double binary_value(const Op& op, double x, double z);

}  // namespace tpusim::onnx
