#pragma once

#include "workloads/graph/workload.hpp"

namespace tpusim {

/// Turns a request into a call: it gives each dim one value, and each operand a shape. A kernel's
/// shape function works on it. Afterwards the dims that are left take their presets, and the
/// inputs that are left their declared shapes.
class CallBinder {
public:
    CallBinder(const Kernel& kernel, const CallRequest& request, const Workload& workload);

    /// Its settings, reals and lists are set; its dims and shapes are those known so far.
    [[nodiscard]] const Call& call() const { return call_; }
    /// To read, or to fill in.
    std::vector<Count>& list(const std::string& name) { return call_.lists.at(name); }

    /// Null for an input that was left out.
    [[nodiscard]] const Shape* shape(const std::string& operand) const;
    /// Refuses an input that was left out.
    [[nodiscard]] const Shape& required(const std::string& operand) const;
    /// The input's shape, which is `sizes` if it was left out. The host then supplies it.
    const Shape& supply(const std::string& operand, Shape sizes);
    /// For bind(): "in tensor x [4, 8]".
    [[nodiscard]] std::string source(const std::string& operand) const;

    [[nodiscard]] bool has(const std::string& name) const { return call_.dims.contains(name); }
    /// Refuses a second value, and says where each is from. The dim need not be declared.
    void bind(const std::string& name, Count value, const std::string& from);
    /// Its value, or else its preset. Refuses one that has neither, or is out of range.
    Count dim(const std::string& name);
    /// Binds the dims that an input's declaration names, unless it was left out.
    void bind_operand(const std::string& name);
    /// The same for every input. Gives the output's declared shape.
    Shape bind_as_declared();
    Shape declared_shape(const OperandDeclaration& operand);

    /// The inputs that were left out have shapes but no tensors, and so has the output.
    Call finish();

private:
    void read_settings(const Settings& given);
    void complete_dims();
    [[nodiscard]] bool leads_with_preset(const OperandDeclaration& operand) const;
    /// A leading dim with a preset is left out of all the operands if one of them lacks it.
    [[nodiscard]] bool leaves_out_first(const OperandDeclaration& operand) const;

    const Kernel& kernel_;
    bool lone_;
    Call call_;
    std::map<std::string, std::string> tensor_names_;
    /// Where each dim's value came from.
    std::map<std::string, std::string> sources_;
};

/// The shape function of a kernel from [m, k] to [m, n] or [m], where m stands for all the leading
/// axes of its first input.
Shape keeping_leading_axes(CallBinder& binder);

}  // namespace tpusim
