#pragma once

#include <map>
#include <string>

#include "isa/machine/config.hpp"
#include "sim/sweep/plan/plan.hpp"

namespace tpusim::sweep {

/// The configs that a sweep names, each read once.
class PointConfigs {
public:
    explicit PointConfigs(const Plan& plan) {
        for (const auto& [name, input] : plan.configs)
            configs_[name] = Config::load(input.location);
    }

    /// The point's, with its keys set.
    [[nodiscard]] Config of(const Point& point) const {
        Config config = configs_.at(point.at(kConfigKey));
        for (const auto& [key, value] : point) {
            if (is_machine_key(key)) config.set(key, value, "sweep");
        }
        return config;
    }

private:
    std::map<std::string, Config> configs_;
};

}  // namespace tpusim::sweep
