#include "isa/io/json.hpp"
#include "isa/machine/describe.hpp"
#include "isa/machine/parameters.hpp"
#include "sim/python/bindings/bindings.hpp"

namespace tpusim::python {
namespace {

std::atomic<std::uint64_t> machines_loaded = 0;

std::shared_ptr<LoadedMachine> with_settings(
    Config config, std::map<std::string, std::string> changed,
    const std::vector<std::pair<std::string, std::string>>& settings) {
    for (const auto& [key, text] : settings) {
        config.set(key, text);
        changed[std::string(parameter(key).key)] = text;
    }
    return std::make_shared<LoadedMachine>(std::move(config), std::move(changed));
}

}  // namespace

LoadedMachine::LoadedMachine(Config written, std::map<std::string, std::string> changed)
    : config(std::move(written)),
      settings(std::move(changed)),
      machine(config.resolve()),
      serial(++machines_loaded) {}

void bind_machine(nb::module_& module) {
    using Pairs = std::vector<std::pair<std::string, std::string>>;
    nb::class_<LoadedMachine>(module, "Machine")
        .def("replace",
             [](const LoadedMachine& self, const Pairs& settings) {
                 return with_settings(self.config, self.settings, settings);
             })
        .def("name", [](const LoadedMachine& self) { return python_text(self.machine.name); })
        .def("settings", [](const LoadedMachine& self) { return self.settings; })
        .def("json",
             [](const LoadedMachine& self) {
                 return python_text(resolved_json(self.config).compact());
             })
        .def("text",
             [](const LoadedMachine& self) { return python_text(resolved_yaml(self.config)); })
        .def("html", [](const LoadedMachine&) { return nb::none(); });
    module.def("load_machine", [](const std::string& name, const Pairs& settings) {
        return with_settings(Config::load(name), {}, settings);
    });
    module.def("bundled_machines", Config::bundled_names);
    module.def("config_key",
               [](const std::string& key) { return std::string(parameter(key).key); });
}

}  // namespace tpusim::python
