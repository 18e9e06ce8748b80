#include "workloads/onnx/node_reader.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::onnx {

Count axis_within(Count axis, Count rank) {
    if (axis < -rank || axis >= rank)
        refuse("it names axis {} of a tensor that has {}", axis, rank);
    return axis < 0 ? axis + rank : axis;
}

Count whole_number(double value) {
    constexpr double kBeyondAnyAxis = 0x1p60;
    if (std::isnan(value)) refuse("a size is not a number; check the dims");
    return static_cast<Count>(std::clamp(value, -kBeyondAnyAxis, kBeyondAnyAxis));
}

OpId NodeReader::input(std::size_t i) const {
    if (!has(i)) refuse("its input {} is missing; export the model again", i + 1);
    return *inputs_[i];
}

void NodeReader::require_rank(Count least, std::size_t i) const {
    if (rank(i) >= least) return;
    refuse("its input {} is {}, and needs {} axes or more", i + 1, shape_text(shape(i)), least);
}

void NodeReader::subtract_zero_point(std::size_t i, std::size_t zero_point, Count axis) {
    inputs_[i] = graph.cast(input(i), Element::real);
    if (!has(zero_point)) return;
    Shape placed(rank(i) - axis_within(axis, rank(i)), 1);
    placed.front() = graph[input(zero_point)].elements();
    inputs_[i] = graph.binary("sub", input(i), graph.reshape(input(zero_point), placed));
    inputs_[zero_point].reset();
}

const Values& NodeReader::values(std::size_t i) {
    const Op& op = graph[input(i)];
    if (op.known) return *graph.values(input(i));
    if (op.origin == Origin::device)
        throw UnsupportedUse(fmt::format("with a computed input {}", i + 1));
    if (op.origin == Origin::input) {
        refuse("it needs the values of {0}; add --input {0}=FILE.npy", excerpt(op.name));
    }
    refuse("it needs the values of {}, which the file leaves out; put its external data beside it",
           excerpt(op.name));
}

const Values& NodeReader::given_values(std::size_t i) {
    if (const std::string& assumed = graph[input(i)].assumed; !assumed.empty()) {
        refuse("it needs the values of {0}; add --input {0}=FILE.npy", excerpt(assumed));
    }
    return values(i);
}

double NodeReader::number(std::size_t i) {
    if (graph[input(i)].elements() != 1) {
        refuse("its input {} is {}, and must be one number", i + 1, shape_text(shape(i)));
    }
    return given_values(i).front();
}

Shape NodeReader::sizes(std::size_t i) {
    Shape result;
    std::ranges::transform(given_values(i), std::back_inserter(result), whole_number);
    return result;
}

const Attribute* NodeReader::attribute(const std::string& name) const {
    const auto found = node_.attributes.find(name);
    return found == node_.attributes.end() ? nullptr : &found->second;
}

Count NodeReader::integer(const std::string& name) const {
    const Attribute* found = attribute(name);
    if (found == nullptr || found->integers.size() != 1)
        refuse("it needs a whole number as {}", name);
    return whole_number(static_cast<double>(found->integers.front()));
}

Count NodeReader::integer(const std::string& name, Count preset) const {
    return attribute(name) == nullptr ? preset : integer(name);
}

double NodeReader::real(const std::string& name, double preset) const {
    const Attribute* found = attribute(name);
    if (found == nullptr) return preset;
    if (found->reals.size() != 1) return static_cast<double>(integer(name));
    if (std::isnan(found->reals.front())) refuse("its {} is not a number", name);
    return found->reals.front();
}

std::string NodeReader::text(const std::string& name, const std::string& preset) const {
    const Attribute* found = attribute(name);
    return found == nullptr || found->text.empty() ? preset : found->text;
}

Shape NodeReader::per_axis(const std::string& name, Count count, Count preset, Count least) const {
    constexpr Count kMost = Count{1} << 30;
    const Attribute* found = attribute(name);
    Shape numbers =
        found == nullptr || found->integers.empty() ? Shape(count, preset) : found->integers;
    if (std::ssize(numbers) != count ||
        std::ranges::any_of(numbers, [&](Count n) { return n < least || n > kMost; })) {
        refuse("its {} is {}, and must be {} numbers from {} to {}", name,
               excerpt(shape_text(numbers)), count, least, grouped(kMost));
    }
    return numbers;
}

std::optional<Shape> NodeReader::list(const std::string& name, std::size_t i) {
    if (has(i)) return sizes(i);
    const Attribute* found = attribute(name);
    if (found == nullptr) return std::nullopt;
    Shape numbers = found->integers;
    for (Count& n : numbers) n = whole_number(static_cast<double>(n));
    return numbers;
}

Count NodeReader::axis(Count preset) const { return axis_within(integer("axis", preset), rank()); }

}  // namespace tpusim::onnx
