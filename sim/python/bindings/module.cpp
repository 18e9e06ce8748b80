#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/commands/commands.hpp"
#include "sim/python/bindings/bindings.hpp"

namespace tpusim::python {
namespace {

const Command& command_named(const std::string& name) {
    static const std::vector<Command> commands = all_commands();
    const auto found = std::ranges::find(commands, name, &Command::name);
    if (found != commands.end()) return *found;
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const Command& command : commands) names.push_back(command.name);
    refuse("{}: no such command; {}", excerpt(name), suggest(name, names));
}

/// Each flag's long name, and what help calls its value.
std::map<std::string, std::string> flags_of(const std::string& command) {
    std::map<std::string, std::string> flags;
    for (const Option& option : command_named(command).options) {
        flags[option.name.substr(0, option.name.find(','))] = option.value;
    }
    return flags;
}

void set_python_error(const char* type, const std::exception& error) {
    PyErr_SetObject(nb::module_::import_("tpusim.errors").attr(type).ptr(),
                    python_text(error.what()).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const InputError& error) {
        set_python_error("InputError", error);
    } catch (const MachineFault& fault) {
        set_python_error("MachineFault", fault);
    }
}

}  // namespace

Arguments arguments_of(const std::string& command, const std::vector<std::string>& words) {
    return words.empty() ? Arguments() : parse_arguments(command_named(command), words);
}

nb::str python_text(std::string_view text) {
    PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
    if (decoded == nullptr) throw nb::python_error();
    return nb::steal<nb::str>(decoded);
}

}  // namespace tpusim::python

NB_MODULE(_core, module) {
    using namespace tpusim::python;
    // A notebook's history keeps results alive until the process ends.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate_error);
    module.attr("version") = TPUSIM_VERSION;
    module.def("flags_of", flags_of);
    bind_files(module);
    bind_machine(module);
    bind_program(module);
    bind_run(module);
    bind_mapping(module);
    bind_language(module);
}
