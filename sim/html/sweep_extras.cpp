#include "sim/html/sweep_extras.hpp"

#include <algorithm>
#include <map>

#include "isa/base/error.hpp"
#include "isa/io/file.hpp"
#include "sim/compile/source.hpp"
#include "workloads/graph/kernel.hpp"

namespace tpusim::html {
namespace {

Json texts_json(const std::vector<std::string>& texts) {
    Json list = Json::array();
    for (const std::string& text : texts) list.push(text);
    return list;
}

Json locations_json(const std::map<std::string, sweep::Input>& inputs) {
    Json json = Json::object();
    for (const auto& [name, input] : inputs) json.set(name, input.location);
    return json;
}

bool needs_compiling(const std::string& location) {
    try {
        return find_kernel(location) != nullptr || !holds_program(read_file(location));
    } catch (const InputError&) {
        // A stored sweep can be read after its inputs are gone.
        return false;
    }
}

/// Turns objects into lists, in the order in which it first saw their keys.
class Packer {
public:
    Json pack(const std::string& kind, const Json& object) {
        if (object.kind() != Json::Kind::object) return object;
        std::vector<std::string>& keys = keys_[kind];
        std::vector<Json> values(keys.size());
        std::size_t next = 0;
        for (std::size_t i = 0; i < object.keys().size(); ++i) {
            const std::string& key = object.keys()[i];
            if (key == "schema" || key == "by_cause") continue;
            if (next >= keys.size() || keys[next] != key)
                next = std::ranges::find(keys, key) - keys.begin();
            if (next == keys.size()) keys.push_back(key);
            values.resize(keys.size());
            const Json& value = object.items()[i];
            values[next++] = key == "warnings" && kind.ends_with("analytic")
                                 ? regimes(value)
                                 : pack(fmt::format("{}.{}", kind, key), value);
        }
        Json list = Json::array();
        for (Json& value : values) list.push(std::move(value));
        return list;
    }

    [[nodiscard]] Json keys() const {
        Json json = Json::object();
        for (const auto& [kind, names] : keys_) json.set(kind, texts_json(names));
        return json;
    }
    [[nodiscard]] const Json& reasons() const { return reasons_; }

private:
    /// Only the first reason of each regime is kept.
    Json regimes(const Json& warnings) {
        Json names = Json::array();
        for (const Json& warning : warnings.items()) {
            const std::string& regime = warning["regime"].text();
            names.push(regime);
            if (reasons_.find(regime) == nullptr) reasons_.set(regime, warning["reason"]);
        }
        return names;
    }

    std::map<std::string, std::vector<std::string>> keys_;
    Json reasons_ = Json::object();
};

}  // namespace

Json sweep_extras(const sweep::Plan& plan) {
    Json axes = Json::array();
    for (const sweep::Axis& axis : plan.axes) {
        axes.push(Json::object()
                      .set("keys", texts_json(axis.keys))
                      .set("texts", texts_json(axis.values)));
    }
    Json compiled_once = Json::array();
    for (const auto& [name, input] : plan.programs) {
        if (plan.compile_once && needs_compiling(input.location)) compiled_once.push(name);
    }
    Json json = Json::object().set("axes", std::move(axes));
    json.set("configs", locations_json(plan.configs))
        .set("programs", locations_json(plan.programs));
    json.set("cycle_limit", plan.cycle_limit ? Json(*plan.cycle_limit) : Json());
    return json.set("compiled_once", std::move(compiled_once));
}

Json packed_sweep(const Json& report) {
    Packer packer;
    Json points = Json::array();
    for (const Json& point : report["points"].items()) points.push(packer.pack("point", point));
    Json packed = Json::object();
    for (const std::string& key : report.keys()) {
        if (key != "points") packed.set(key, report[key]);
    }
    packed.set("reasons", packer.reasons()).set("keys", packer.keys());
    packed.set("points", std::move(points));
    return packed;
}

}  // namespace tpusim::html
