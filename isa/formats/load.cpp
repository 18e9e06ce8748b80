#include "isa/formats/load.hpp"

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/binary.hpp"
#include "isa/formats/bundle.hpp"
#include "isa/io/file.hpp"

namespace tpusim {
namespace {

std::string file_stem(const std::string& path) {
    const std::string file = path.substr(path.rfind('/') + 1);
    return excerpt(file.substr(0, file.rfind('.')));
}

Program parse_any_format(std::string bytes, const std::string& path, const Machine* machine,
                         HostData data) {
    if (is_binary_program(bytes)) return decode_program(bytes, path);
    const std::string text = plain_text(std::move(bytes));
    const std::string_view content = trim(text);
    if (content.starts_with('{') || content.starts_with('[')) {
        if (machine != nullptr) return import_bundle(text, path, *machine, data);
        refuse("{}: a KohakuTPU program's meaning depends on the mesh; add --config MACHINE", path);
    }
    if (is_binary(text)) {
        refuse(
            "{}: is no program, but a binary file of an unknown kind; give a prog.bin, assembly "
            "text or a KohakuTPU bundle",
            path);
    }
    if (text.starts_with("stages:") || text.find("\nstages:") != std::string::npos) {
        refuse("{}: is a workload, not a program; make one of it with 'tpusim compile'", path);
    }
    return assemble(text, path);
}

}  // namespace

Program parse_program(std::string bytes, const std::string& path, const Machine* machine,
                      HostData data) {
    Program program = parse_any_format(std::move(bytes), path, machine, data);
    if (program.stages.empty()) refuse("{}: has nothing to run; add a grid or a round", path);
    if (machine != nullptr) {
        try {
            check_program(program, *machine);
        } catch (const InputError& error) {
            refuse("{}: {}{}", path, error.what(),
                   machine->derives_defaults
                       ? "\n  This config's defaults are derived. If the program was made for the "
                         "fixed ones, compile it again, or add --set defaults=fixed"
                       : "");
        }
    }
    if (data == HostData::drop) {
        std::erase_if(program.host, [](const HostStep& step) {
            return !std::holds_alternative<HostCopy>(step.action);
        });
    }
    return program;
}

Program read_program(const std::string& path, const Machine* machine, HostData data) {
    return parse_program(read_file(path), path, machine, data);
}

Program load_program(const std::string& path, const Machine& machine, HostData data) {
    Program program = read_program(path, &machine, data);
    if (program.name.empty()) program.name = file_stem(path);
    return program;
}

}  // namespace tpusim
