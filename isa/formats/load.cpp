#include "isa/formats/load.hpp"

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/bundle.hpp"
#include "isa/io/file.hpp"

namespace tpusim {
namespace {

std::string file_stem(const std::string& path) {
    const std::string file = path.substr(path.rfind('/') + 1);
    return excerpt(file.substr(0, file.rfind('.')));
}

}  // namespace

Program read_program(const std::string& path, const Machine* machine, HostData data) {
    const std::string text = read_text(path);
    if (machine == nullptr) {
        refuse("{}: a KohakuTPU program's meaning depends on the mesh; add --config MACHINE", path);
    }
    return import_bundle(text, path, *machine, data);
}

Program load_program(const std::string& path, const Machine& machine, HostData data) {
    Program program = read_program(path, &machine, data);
    if (program.name.empty()) program.name = file_stem(path);
    return program;
}

}  // namespace tpusim
