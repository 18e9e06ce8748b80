#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

class CallBinder;
class Compilation;
struct Kernel;

using Dims = std::map<std::string, Count>;
using Settings = std::map<std::string, std::string>;
/// Real-valued attributes, such as a norm's epsilon.
using Reals = std::map<std::string, double>;
/// Attributes with a whole number for each axis, such as a transpose's permutation.
using Lists = std::map<std::string, std::vector<Count>>;
using Shape = std::vector<Count>;
using TensorId = std::size_t;
/// A tensor's elements in row-major order.
using Values = std::vector<double>;

/// One use of a kernel, with every dim and setting bound.
struct Call {
    const Kernel* kernel = nullptr;
    std::string name;
    /// Its stages take these two as their Stage::layer and Stage::repeats.
    std::string layer;
    Count repeats = 1;
    Dims dims;
    Settings settings;
    /// By operand name. An optional operand may be absent.
    std::map<std::string, TensorId> inputs;
    TensorId output = 0;
    Reals reals;
    Lists lists;
    /// Of the inputs, by operand name, and of the output.
    std::map<std::string, Shape> shapes;
    Shape output_shape;
    /// The calls that it does in one pass, in order, where fuse() has joined some.
    std::vector<Call> fused;
    /// What the table of time by operator calls it; empty is its kernel's name.
    std::string op;
    /// Its weights are in the model's CheckpointFormat.
    bool quantised = false;

    [[nodiscard]] Count dim(const std::string& dim_name) const { return dims.at(dim_name); }
    /// The product of some dims.
    [[nodiscard]] Count product(const std::vector<std::string>& dim_names) const;
};

struct DimDeclaration {
    std::string name;
    /// Absent where it must be given, or follow from an operand's shape.
    std::optional<Count> preset;
    Count least = 1;
};

/// A choice among words; the first is the default.
struct SettingDeclaration {
    std::string name;
    std::vector<std::string> choices;
};

struct RealDeclaration {
    std::string name;
    double preset = 0;
};

struct OperandDeclaration {
    std::string name;
    /// Dim names, outermost first. A tensor with more axes folds its leading ones into the first.
    /// A first dim that has a preset, such as a batch, may be left out.
    std::vector<std::string> shape;
    /// Seeded values are divided by the root of these dims' product, to keep sums near 1.
    std::vector<std::string> summed_over;
    /// Present only where a tensor is given for it, or the setting of its name is "yes".
    bool optional = false;
    /// How many rows past its end an interlocked core may read. Whoever writes it leaves room for
    /// them.
    Count overhang = 0;
    /// The kernel has a result only where it is above zero, so seeded values are.
    bool positive = false;
};

/// What a kernel should give, worked out in double precision with plain loops.
struct Reference {
    Values values;
    /// The machine's root-mean-square error on exact inputs, as a share of `scale`, before it
    /// rounds the result.
    double error = 0;
    /// The size of a typical element; 0 takes the root mean square of `values`.
    double scale = 0;
};

/// By operand name.
using InputValues = std::map<std::string, const Values*>;

struct Kernel {
    std::string name;
    std::string summary;
    std::vector<DimDeclaration> dims;
    std::vector<SettingDeclaration> settings;
    std::vector<OperandDeclaration> inputs;
    OperandDeclaration output;
    /// Optional: refuses dims that make no sense together, and sets those that follow from them.
    std::function<void(Dims&)> derive;
    /// Optional: the multiply-adds that the result needs, padding left out.
    std::function<Count(const Call&)> macs;
    /// Reads the inputs, writes the output and adds the stages; refuses what the machine cannot do.
    std::function<void(Compilation&, const Call&)> lower;
    std::function<Reference(const Call&, const InputValues&, const Machine&)> reference;
    /// The inputs that only its array reads, which may therefore come in an integer format.
    std::vector<std::string> multiplied;
    std::vector<RealDeclaration> reals;
    /// The names of its lists. One that was not given is empty, unless `shape` fills it in.
    std::vector<std::string> lists;
    /// Optional: binds the dims from the inputs' shapes, and gives the output's shape. Without it,
    /// the operands' declared shapes do both.
    std::function<Shape(CallBinder&)> shape;
    /// Its output is its inputs' elements, unchanged.
    bool only_moves = false;
    /// A collective has this in place of `reference`: what the chip of one rank gets, from the
    /// inputs of each chip of its group, by rank.
    std::function<Reference(const Call&, const std::vector<InputValues>&, Count rank)>
        group_reference;
};

/// In the order that help lists them.
const std::vector<Kernel>& kernels();
/// Null where there is none.
const Kernel* find_kernel(std::string_view name);
std::vector<std::string> kernel_names();

}  // namespace tpusim
