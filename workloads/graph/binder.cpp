#include "workloads/graph/binder.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

constexpr Count kLargestDim = Count{1} << 31;

template <typename Declaration>
const std::string& name_of(const Declaration& declaration) {
    return declaration.name;
}
const std::string& name_of(const std::string& name) { return name; }

template <typename Declaration>
bool declares(const std::vector<Declaration>& declarations, const std::string& name) {
    return std::ranges::any_of(declarations, [&](const auto& one) { return name_of(one) == name; });
}

template <typename Declaration>
const Declaration& declared_as(const std::vector<Declaration>& declarations,
                               const std::string& name, const Kernel& kernel, std::string_view what,
                               std::vector<std::string> names = {}) {
    for (const Declaration& declaration : declarations) {
        if (name_of(declaration) == name) return declaration;
    }
    auto place = names.begin();
    for (const Declaration& one : declarations) place = names.insert(place, name_of(one)) + 1;
    if (names.empty()) refuse("{} takes no {}; leave out '{}'", kernel.name, what, excerpt(name));
    refuse("{} has no {} '{}'; it has {}", kernel.name, what, excerpt(name), join(names, ", "));
}

/// Whole numbers between colons, commas or x's, in brackets or not.
std::vector<Count> parse_list(const std::string& name, const std::string& text) {
    std::string spaced = lowercase(text);
    std::ranges::replace_if(
        spaced, [](char c) { return std::string_view(":,x[]").find(c) != std::string::npos; }, ' ');
    std::vector<Count> list;
    for (const std::string_view word : words(spaced)) {
        const std::optional<Count> number = parse_integer(word);
        if (!number) {
            refuse("{} cannot be '{}'; give whole numbers, such as 2:3:4", name, excerpt(text));
        }
        list.push_back(*number);
    }
    return list;
}

void require_sizes(const std::string& what, const Shape& shape) {
    if (std::ranges::any_of(shape, [](Count size) { return size < 1; })) {
        refuse("{} has the shape {}; each size must be 1 or more", what, shape_text(shape));
    }
}

}  // namespace

Settings bound_settings(const Kernel& kernel, const Settings& given) {
    std::vector<std::string> others = kernel.lists;
    for (const RealDeclaration& real : kernel.reals) others.push_back(real.name);
    Settings settings;
    for (const auto& [name, value] : given) {
        const auto& choices = declared_as(kernel.settings, name, kernel, "option", others).choices;
        settings[name] = lowercase(value);
        // As YAML and spreadsheets spell them.
        if (settings[name] == "true") settings[name] = "yes";
        if (settings[name] == "false") settings[name] = "no";
        if (std::count(choices.begin(), choices.end(), settings[name]) == 0) {
            refuse("{} cannot be '{}'; {}", name, excerpt(value), suggest(value, choices));
        }
    }
    for (const SettingDeclaration& setting : kernel.settings) {
        settings.emplace(setting.name, setting.choices.front());
    }
    return settings;
}

CallBinder::CallBinder(const Kernel& kernel, const CallRequest& request, const Workload& workload)
    : kernel_(kernel),
      lone_(request.name.empty()),
      call_{.kernel = &kernel,
            .name = lone_ ? kernel.name : request.name,
            .layer = request.layer,
            .repeats = request.repeats,
            .inputs = request.inputs,
            .op = request.op,
            .quantised = request.quantised} {
    for (const auto& [name, value] : request.dims) {
        bind(declared_as(kernel.dims, name, kernel, "dim").name, value, "as given");
    }
    for (const auto& [name, id] : request.inputs) {
        const LogicalTensor& tensor = workload.tensors[id];
        call_.shapes[declared_as(kernel.inputs, name, kernel, "input").name] = tensor.shape;
        tensor_names_[name] = tensor.name;
    }
    for (const auto& [name, value] : request.reals) {
        call_.reals[declared_as(kernel.reals, name, kernel, "real option").name] = value;
    }
    for (const auto& [name, value] : request.lists) {
        call_.lists[declared_as(kernel.lists, name, kernel, "list")] = value;
    }
    read_settings(request.settings);
    for (const RealDeclaration& real : kernel.reals) call_.reals.emplace(real.name, real.preset);
    for (const std::string& name : kernel.lists) call_.lists.try_emplace(name);
}

void CallBinder::read_settings(const Settings& given) {
    Settings choices;
    for (const auto& [name, text] : given) {
        if (declares(kernel_.reals, name)) {
            const std::optional<double> value = parse_real(trim(text));
            if (!value) refuse("{} cannot be '{}'; give a number", name, excerpt(text));
            call_.reals[name] = *value;
        } else if (declares(kernel_.lists, name)) {
            call_.lists[name] = parse_list(name, text);
        } else if (declares(kernel_.inputs, name) && !declares(kernel_.settings, name)) {
            if (shape(name) != nullptr) refuse("input {} has a tensor and a shape; keep one", name);
            supply(name, parse_list(name, text));
        } else {
            choices[name] = text;
        }
    }
    call_.settings = bound_settings(kernel_, choices);
}

const Shape* CallBinder::shape(const std::string& operand) const {
    const auto found = call_.shapes.find(operand);
    return found == call_.shapes.end() ? nullptr : &found->second;
}

const Shape& CallBinder::required(const std::string& operand) const {
    if (const Shape* known = shape(operand)) return *known;
    refuse("{}'s input {} has no shape; {}", kernel_.name, operand,
           lone_ ? fmt::format("add --option {}=2:3:4", operand) : "name a tensor under inputs");
}

const Shape& CallBinder::supply(const std::string& operand, Shape sizes) {
    require_sizes("input " + operand, sizes);
    return call_.shapes.emplace(operand, std::move(sizes)).first->second;
}

std::string CallBinder::source(const std::string& operand) const {
    const auto name = tensor_names_.find(operand);
    return fmt::format("in tensor {} {}",
                       excerpt(name == tensor_names_.end() ? operand : name->second),
                       shape_text(required(operand)));
}

void CallBinder::bind(const std::string& name, Count value, const std::string& from) {
    const auto [bound, fresh] = call_.dims.emplace(name, value);
    if (fresh) sources_[name] = from;
    if (bound->second != value) {
        refuse("{}'s dim {} is {} {}, but {} {}; make the two agree", kernel_.name, name,
               bound->second, sources_[name], value, from);
    }
}

Count CallBinder::dim(const std::string& name) {
    if (!declares(kernel_.dims, name)) return call_.dim(name);
    const DimDeclaration& declared = declared_as(kernel_.dims, name, kernel_, "dim");
    if (!has(name)) {
        if (!declared.preset) {
            refuse("{}'s dim {} has no value; {}", kernel_.name, name,
                   lone_ ? fmt::format("add --dim {}=N", name)
                         : "give it under dims, or name an input that has it");
        }
        bind(name, *declared.preset, "by default");
    }
    const Count value = call_.dim(name);
    if (value < declared.least || value > kLargestDim) {
        refuse("{}'s dim {} is {}; it must be from {} to {}", kernel_.name, name, value,
               declared.least, grouped(kLargestDim));
    }
    return value;
}

bool CallBinder::leads_with_preset(const OperandDeclaration& operand) const {
    return operand.shape.size() > 1 && std::ranges::any_of(kernel_.dims, [&](const auto& one) {
               return one.name == operand.shape.front() && one.preset;
           });
}

bool CallBinder::leaves_out_first(const OperandDeclaration& operand) const {
    if (!leads_with_preset(operand)) return false;
    return std::ranges::any_of(kernel_.inputs, [&](const OperandDeclaration& other) {
        const Shape* given = shape(other.name);
        return given != nullptr && given->size() < other.shape.size() &&
               other.shape.front() == operand.shape.front();
    });
}

void CallBinder::bind_operand(const std::string& name) {
    const OperandDeclaration& operand = declared_as(kernel_.inputs, name, kernel_, "input");
    if (shape(name) == nullptr || operand.shape.empty()) return;
    const std::string from = source(name);
    const std::size_t first = leaves_out_first(operand) ? 1 : 0;
    if (first == 1) bind(operand.shape.front(), 1, from);
    std::span<const Count> sizes = required(name);
    for (std::size_t axis = operand.shape.size() - 1; axis > first; --axis) {
        bind(operand.shape[axis], sizes.empty() ? 1 : sizes.back(), from);
        if (!sizes.empty()) sizes = sizes.first(sizes.size() - 1);
    }
    bind(operand.shape[first], element_count(sizes), from);
}

void CallBinder::complete_dims() {
    for (const DimDeclaration& declared : kernel_.dims) dim(declared.name);
    if (!kernel_.derive) return;
    Dims derived = call_.dims;
    kernel_.derive(derived);
    for (const auto& [name, value] : derived) bind(name, value, "by the other dims");
}

Shape CallBinder::bind_as_declared() {
    for (const auto& given : call_.shapes) bind_operand(given.first);
    complete_dims();
    return declared_shape(kernel_.output);
}

Shape CallBinder::declared_shape(const OperandDeclaration& operand) {
    Shape sizes;
    for (const std::string& name : operand.shape) sizes.push_back(dim(name));
    if (leads_with_preset(operand) && sizes.front() == 1) sizes.erase(sizes.begin());
    return sizes;
}

Call CallBinder::finish() {
    call_.output_shape = kernel_.shape ? kernel_.shape(*this) : bind_as_declared();
    complete_dims();
    require_sizes("its output", call_.output_shape);
    for (const OperandDeclaration& operand : kernel_.inputs) {
        const auto setting = call_.settings.find(operand.name);
        const bool wanted =
            !operand.optional || (setting != call_.settings.end() && setting->second == "yes");
        if (wanted && shape(operand.name) == nullptr) supply(operand.name, declared_shape(operand));
    }
    return std::move(call_);
}

Shape keeping_leading_axes(CallBinder& binder) {
    Shape result = binder.bind_as_declared();
    const Shape* first = binder.shape(binder.call().kernel->inputs.front().name);
    if (first == nullptr || first->empty()) return result;
    Shape kept(first->begin(), first->end() - 1);
    if (result.size() > 1) kept.push_back(result.back());
    return kept;
}

}  // namespace tpusim
