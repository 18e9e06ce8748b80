#include "workloads/probes/builder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/number/mxfp7.hpp"

namespace tpusim::probes {
namespace {

constexpr Count kTensorAlignment = 4096;

std::vector<std::uint8_t> seeded_elements(Count count, NumberFormat format, Random& random) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(2 * random.real() - 1);
    std::vector<std::uint8_t> bytes((element_bytes(format) * count).count());
    encode_elements(format, values.data(), bytes.data(), count);
    return bytes;
}

std::vector<std::uint8_t> seeded_bytes(Bytes size, NumberFormat format, Side side, Random& random) {
    const Count elements = size.count() / element_bytes(format).count();
    if (format != NumberFormat::mxfp7) return seeded_elements(elements, format, random);
    const std::vector<std::uint8_t> source = seeded_elements(elements, NumberFormat::fp16, random);
    std::vector<std::uint8_t> packed(size.count());
    for (Count entry = 0; entry < size.count() / mx7_packed_bytes; ++entry) {
        mx7_quantise_packed(&source[entry * mx7_source_bytes],
                            side == Side::a ? Mx7Side::a : Mx7Side::b,
                            &packed[entry * mx7_packed_bytes]);
    }
    return packed;
}

}  // namespace

ProbeBuilder::ProbeBuilder(const Machine& machine, std::string name)
    : machine_(machine),
      name_(std::move(name)),
      outputs_{"output",
               round_up(std::min(machine.gmem.size.count(), kOnChipBase) / 4 * 3, kTensorAlignment),
               0_B} {}

NumberFormat ProbeBuilder::element_format() const {
    return machine_.core().result_format.value_or(machine_.cluster.formats.front());
}

Count ProbeBuilder::input(Bytes size, NumberFormat format, Side side) {
    if (format == element_format() && size <= reusable_.size) {
        reusable_.size = 0_B;
        return reusable_.address;
    }
    const Count address = next_input_;
    inputs_.push_back({{"input", address, size}, format, side});
    next_input_ = round_up(checked_add(address, size.count()), kTensorAlignment);
    return address;
}

Count ProbeBuilder::output(Bytes size) {
    latest_output_ = {"output", checked_add(outputs_.address, outputs_.size.count()), size};
    outputs_.size += Bytes(round_up(size.count(), kTensorAlignment));
    return latest_output_.address;
}

void ProbeBuilder::add_grid(const StagePlan& plan) {
    text_ += fmt::format("grid {} (i={}, j={}) units={} {{\n", plan.name, plan.rows, plan.columns,
                         plan.units);
    if (!plan.setup.empty()) text_ += "setup {\n" + plan.setup + "}\n";
    text_ += plan.body({"i", "j", "wave", fmt::format("(i*{} + j)", plan.columns)}) + "}\n";
}

void ProbeBuilder::add_round(const StagePlan& plan, const std::vector<Coord>& units) {
    // With no more credit than one queue holds, no backlog can block a link.
    text_ += fmt::format("round {} {{\nseed {}\n", plan.name, machine_.dispatch.instruction_queue);
    for (Count n = 0; n < std::ssize(units); ++n) {
        const Instance instance{std::to_string(n / plan.columns), std::to_string(n % plan.columns),
                                "0", std::to_string(n)};
        text_ += fmt::format("kick {} {{\n{}{}}}\n", to_string(units[n]), plan.setup,
                             plan.body(instance));
    }
    text_ += "barrier\n}\n";
}

Probe ProbeBuilder::finish(std::optional<std::uint64_t> data_seed) const {
    Probe probe{.text = fmt::format("program \"{}\"\n{}", name_, text_), .output = outputs_};
    probe.program = assemble(probe.text, name_);
    if (data_seed) {
        Random random(*data_seed);
        for (const Input& input : inputs_) {
            probe.program.host.push_back(
                {0, HostWrite{input.range.address,
                              seeded_bytes(input.range.size, input.format, input.side, random)}});
        }
    }
    check_program(probe.program, machine_);
    return probe;
}

}  // namespace tpusim::probes
