#include <cstring>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/binary.hpp"
#include "isa/formats/load.hpp"
#include "isa/formats/versions.hpp"
#include "sim/compile/flags.hpp"
#include "sim/compile/summary.hpp"
#include "sim/python/bindings/bindings.hpp"

namespace tpusim::python {
namespace {

using Words = std::vector<std::string>;
using ProgramPointer = std::shared_ptr<LoadedProgram>;

Workload workload_named(const Words& words, const PackedArrays& packed) {
    const GivenArrays arrays = unpacked_arrays(packed);
    const nb::gil_scoped_release release;
    return workload_from(arguments_of("compile", words), arrays);
}

ProgramPointer compile_workload(const std::shared_ptr<const LoadedMachine>& target,
                                const Workload& source, const Words& words,
                                const PackedArrays& packed) {
    auto loaded = std::make_shared<LoadedProgram>();
    auto workload = std::make_shared<Workload>(source);
    // A reader that names outputs has taken the inputs' values too.
    if (workload->outputs.empty() && !packed.empty()) {
        give_values(*workload, unpacked_arrays(packed));
        workload->outputs = unread_results(*workload);
    }
    loaded->workload = workload;
    loaded->target = target;
    loaded->checked_for = target->serial;
    const nb::gil_scoped_release release;
    loaded->options = compile_options_from(arguments_of("compile", words));
    loaded->compiled = compile(*workload, target->machine, loaded->options);
    if (!packed.empty() && workload->splitter && loaded->compiled.share) {
        refuse(
            "{} is split over {} chips, and inputs are for one; set chips.count to 1, or use "
            "data=True for seeded values",
            excerpt(workload->name), target->machine.chips.count);
    }
    std::erase_if(loaded->compiled.outputs,
                  [](const auto& output) { return !output.second && !output.first.values; });
    return loaded;
}

ProgramPointer holding(Program program) {
    auto loaded = std::make_shared<LoadedProgram>();
    loaded->compiled.program = std::move(program);
    return loaded;
}

const Machine* machine_of(const LoadedMachine* loaded) {
    return loaded != nullptr ? &loaded->machine : nullptr;
}

Bytes encoded_size(const LoadedProgram& self) {
    return Bytes(std::ssize(encode_program(self.compiled.program)));
}

nb::str program_json(const LoadedProgram& self) {
    if (self.workload) {
        const CompileSummary summary(*self.workload, self.compiled, self.target->machine);
        return python_text(summary.json(encoded_size(self)).compact());
    }
    const Program& program = self.compiled.program;
    Json notes = Json::array();
    for (const std::string& note : program.notes) notes.push(note);
    Json json = Json::object().set("schema", kReportSchema).set("program", program.name);
    json.set("file_bytes", encoded_size(self)).set("stages", program.stages.size());
    return python_text(json.set("notes", std::move(notes)).compact());
}

nb::str program_text(const LoadedProgram& self) {
    const Program& program = self.compiled.program;
    if (!self.workload) {
        return python_text(fmt::format("{}: {} stage{}\n", program.name, program.stages.size(),
                                       program.stages.size() == 1 ? "" : "s"));
    }
    const CompileSummary summary(*self.workload, self.compiled, self.target->machine);
    const bool lists = std::ranges::any_of(
        self.compiled.gemms, [](const GemmChoice& gemm) { return gemm.candidates.size() > 1; });
    return python_text(summary.overview(encoded_size(self)) +
                       (lists ? summary.candidate_tables() : ""));
}

std::vector<std::pair<nb::str, Shape>> supplied_tensors(const LoadedProgram& self) {
    std::vector<std::pair<nb::str, Shape>> inputs;
    if (!self.workload) return inputs;
    for (const LogicalTensor& tensor : self.workload->tensors) {
        if (!tensor.computed) inputs.emplace_back(python_text(tensor.name), tensor.shape);
    }
    return inputs;
}

std::vector<std::vector<ProgramPointer>> candidate_programs(const LoadedProgram& self) {
    std::vector<std::vector<ProgramPointer>> programs;
    for (const GemmChoice& gemm : self.compiled.gemms) {
        std::vector<ProgramPointer>& ranked = programs.emplace_back();
        for (const GemmCandidate& candidate : gemm.candidates) {
            Program program = candidate.program;
            program.name = tiling_flags(candidate.tiling, self.target->machine);
            ranked.push_back(holding(std::move(program)));
        }
    }
    return programs;
}

/// The names of its dims, options and inputs; nothing where there is no such kernel.
std::optional<std::map<std::string, Words>> kernel_declarations(const std::string& name) {
    const Kernel* kernel = find_kernel(name);
    if (kernel == nullptr) return std::nullopt;
    std::map<std::string, Words> names = {{"dims", {}}, {"options", kernel->lists}, {"inputs", {}}};
    for (const auto& dim : kernel->dims) names["dims"].push_back(dim.name);
    for (const auto& setting : kernel->settings) names["options"].push_back(setting.name);
    for (const auto& real : kernel->reals) names["options"].push_back(real.name);
    for (const auto& input : kernel->inputs) names["inputs"].push_back(input.name);
    return names;
}

}  // namespace

GivenArrays unpacked_arrays(const PackedArrays& packed) {
    GivenArrays arrays;
    for (const auto& [name, array] : packed) {
        const auto& [shape, bytes] = array;
        Values values(bytes.size() / sizeof(double));
        if (!values.empty())
            std::memcpy(values.data(), bytes.data(), values.size() * sizeof(double));
        arrays[name] = {shape, std::make_shared<const Values>(std::move(values))};
    }
    return arrays;
}

const Program& LoadedProgram::checked(const LoadedMachine& loaded) const {
    if (checked_for != loaded.serial) {
        refusing_at([&] { return excerpt(compiled.program.name); },
                    [&] { check_program(compiled.program, loaded.machine); });
        checked_for = loaded.serial;
    }
    return compiled.program;
}

void bind_program(nb::module_& module) {
    const nb::class_<Workload> workload(module, "Workload");
    nb::class_<LoadedProgram>(module, "Program")
        .def("name",
             [](const LoadedProgram& self) { return python_text(self.compiled.program.name); })
        .def("json", program_json)
        .def("text", program_text)
        .def("html", [](const LoadedProgram&) { return nb::none(); })
        .def("inputs", supplied_tensors)
        .def("candidates", candidate_programs)
        .def("assembly",
             [](const LoadedProgram& self) {
                 return python_text(disassemble(self.compiled.program));
             })
        .def("encode", [](const LoadedProgram& self) {
            const std::string bytes = encode_program(self.compiled.program);
            return nb::bytes(bytes.data(), bytes.size());
        });
    module.def("load_workload", workload_named);
    module.def("compile", compile_workload);
    module.def(
        "load_program",
        [](const std::string& path, const LoadedMachine* on) {
            return holding(on != nullptr ? load_program(path, on->machine)
                                         : read_program(path, nullptr));
        },
        nb::arg("path"), nb::arg("machine").none(), WithoutGil());
    module.def(
        "parse_program",
        [](const nb::bytes& bytes, const std::string& name, const LoadedMachine* on) {
            return holding(parse_program({bytes.c_str(), bytes.size()}, name, machine_of(on)));
        },
        nb::arg("content"), nb::arg("name"), nb::arg("machine").none());
    module.def("kernel_names", kernel_names);
    module.def("kernel_declarations", kernel_declarations);
}

}  // namespace tpusim::python
