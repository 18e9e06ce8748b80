#include "sim/compile/source.hpp"

#include <algorithm>
#include <filesystem>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/file.hpp"
#include "sim/cli/progress.hpp"
#include "sim/compile/flags.hpp"
#include "workloads/build/reference_progress.hpp"
#include "workloads/language/syntax.hpp"

namespace tpusim {
namespace {

std::optional<std::string> first_source_flag(const Arguments& arguments) {
    for (const Option& flag : source_flags()) {
        if (arguments.has(flag.name)) return flag.name;
    }
    return std::nullopt;
}

/// Whose complaint to pass on about a file that reads as neither a program nor a workload.
bool is_meant_as_workload(const Arguments& arguments, const std::string& path,
                          std::string_view bytes) {
    const std::string extension = lowercase(std::filesystem::path(path).extension().string());
    return first_source_flag(arguments) || extension == ".csv" || extension == ".onnx" ||
           extension == ".yaml" || extension == ".tile" ||
           bytes.find("stages:") != std::string_view::npos ||
           bytes.find("\"model_type\"") != std::string_view::npos;
}

Compiled compiled_program(const Workload& workload, const Arguments& arguments,
                          const Machine& machine, HostData data) {
    CompileOptions options = compile_options_from(arguments);
    if (data == HostData::drop) options.data_seed.reset();
    return compile_showing_progress(workload, machine, options);
}

}  // namespace

Compiled compile_showing_progress(const Workload& workload, const Machine& machine,
                                  const CompileOptions& options) {
    ProgressLine line;
    const ReferenceProgress progress([&](std::string_view layer, double share) {
        line.update([&] {
            return fmt::format("working out the values of {}: {:.0f}%", excerpt(layer),
                               100 * share);
        });
    });
    return compile(workload, machine, options);
}

bool holds_program(std::string bytes) {
    if (is_binary_program(bytes)) return true;
    const std::string text = lowercase(plain_text(std::move(bytes)));
    if (language::looks_like_kernel(text)) return false;
    if (trim(text).starts_with('{')) {
        return text.find("\"flits\"") != std::string::npos ||
               text.find("\"kohakutpu-bundle\"") != std::string::npos;
    }
    const std::vector<std::string_view> lines = split(text, '\n');
    return text.find('{') != std::string::npos &&
           std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
               const std::string_view word =
                   trim(line).substr(0, trim(line).find_first_of(" \t({"));
               return word == "grid" || word == "round" || word == "exchange";
           });
}

bool names_workload(const Arguments& arguments) {
    const std::string& path = arguments.only("PROGRAM");
    std::error_code ignored;
    if (first_source_flag(arguments) || !std::filesystem::exists(path, ignored)) return true;
    return lowercase(path).ends_with(".onnx") ||
           (std::filesystem::is_regular_file(path, ignored) && !holds_program(read_file(path)));
}

void require_workload(const Arguments& arguments, std::string_view flag) {
    if (names_workload(arguments)) return;
    refuse("{} is compiled already, so {} cannot compile it; name its kernel or its model",
           excerpt(arguments.only("PROGRAM")), flag);
}

std::vector<Option> source_flags() {
    std::vector<Option> flags = compile_flags();
    std::erase_if(flags, [](const Option& flag) { return flag.name == "candidates"; });
    return flags;
}

Compiled program_from(const Arguments& arguments, const Machine& machine, HostData data) {
    const std::string& path = arguments.only("PROGRAM");
    const std::optional<std::string> flag = first_source_flag(arguments);
    std::error_code ignored;
    const bool exists = std::filesystem::exists(path, ignored);
    // An ONNX file with its weights may be too large to try as a program first.
    if (lowercase(path).ends_with(".onnx") || (find_kernel(path) != nullptr && (flag || !exists)) ||
        (flag && !exists)) {
        return compiled_program(workload_from(arguments), arguments, machine, data);
    }
    std::optional<Program> program;
    std::optional<Workload> workload;
    try {
        program = load_program(path, machine, data);
    } catch (const InputError& as_program) {
        // A pipe cannot be read again.
        if (!std::filesystem::is_regular_file(path, ignored)) throw;
        const std::string bytes = read_file(path);
        if (holds_program(bytes)) throw;
        try {
            workload = workload_from(arguments);
        } catch (const InputError&) {
            if (is_meant_as_workload(arguments, path, bytes)) throw;
            refuse("{}", as_program.what());
        }
    }
    if (workload) return compiled_program(*workload, arguments, machine, data);
    if (flag) {
        refuse("{} is compiled already, so --{} cannot change it; name a kernel or a workload",
               excerpt(path), *flag);
    }
    return {std::move(*program)};
}

}  // namespace tpusim
