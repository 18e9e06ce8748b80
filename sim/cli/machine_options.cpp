#include "sim/cli/machine_options.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {

std::vector<Option> with_machine_options(const std::vector<Option>& others) {
    std::vector<Option> options = {
        {"config,c", "MACHINE", "a YAML file, or one of " + join(Config::bundled_names(), ", ")},
        {"set", "KEY=VALUE", "override one config key; repeatable", true},
    };
    options.insert(options.end(), others.begin(), others.end());
    return options;
}

Config config_from(const Arguments& arguments) {
    if (!arguments.has("config")) {
        refuse("--config is missing; name a YAML file or one of {}",
               join(Config::bundled_names(), ", "));
    }
    Config config = Config::load(arguments.required("config"));
    for (const std::string& assignment : arguments.all("set")) config.assign(assignment);
    return config;
}

}  // namespace tpusim
