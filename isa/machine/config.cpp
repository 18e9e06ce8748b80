#include "isa/machine/config.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/yaml.hpp"
#include "isa/machine/assumptions.hpp"
#include "isa/machine/bundled.hpp"
#include "isa/machine/consistency.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/machine/parameters.hpp"

namespace tpusim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestChain = 32;
/// The keys that choose the parts, in the order that they resolve.
constexpr std::array<std::string_view, 3> kPartKeys = {"noc.topology", "core.kind", "store.kind"};

/// Memory ports share one channel. On a packet network, each channel's tile has one slice or bank
/// of the shared store, unless the cores' tiles do.
void derive_shape(Machine& machine) {
    // Linked meshes are one machine to both models, which count them by their chain.
    if (machine.core().placed_units) machine.gmem.channels = machine.chips.count = 1;
    if (machine.network_kind() != NetworkKind::packet) return;
    if (machine.store_kind == StoreKind::l2) machine.l2.slices = machine.gmem.channels;
    if (machine.store_kind == StoreKind::scratchpad) {
        machine.scratchpad.banks =
            machine.scratchpad.at_cores ? machine.cluster_count() : machine.gmem.channels;
    }
}

const BundledFile* find_bundled(std::string_view written) {
    std::string name = lowercase(written);
    if (name.ends_with(".yaml") || name.ends_with(".yml")) name.erase(name.rfind('.'));
    for (const BundledFile& file : bundled_files()) {
        if (file.name == name) return &file;
    }
    return nullptr;
}

const Yaml& dram_preset(std::string_view name) {
    // One for each thread, as a compiler may load machines on several.
    thread_local std::map<std::string, Yaml> parsed;
    const std::string path = "dram/" + lowercase(trim(name));
    if (!parsed.contains(path)) {
        const BundledFile* file = find_bundled(path);
        if (file == nullptr)
            refuse("dram.preset: '{}' is not known; use ddr4, ddr5, lpddr5, gddr6, hbm2e or hbm3",
                   excerpt(name));
        parsed[path] = parse_bundled(*file);
    }
    return parsed[path];
}

}  // namespace

std::vector<std::string> Config::bundled_names() {
    std::vector<std::string> names;
    for (const BundledFile& file : bundled_files()) {
        if (file.name.find('/') == std::string_view::npos) names.emplace_back(file.name);
    }
    return names;
}

Config Config::load(const std::string& machine) {
    Config config;
    config.read(machine, "", {});
    return config;
}

void Config::read(const std::string& machine, const std::string& folder,
                  std::vector<std::string> chain) {
    const fs::path path = fs::path(folder) / machine;
    std::error_code ignored;
    const BundledFile* bundled = find_bundled(machine);
    const std::string identity = fs::weakly_canonical(path, ignored);
    const bool seen = std::count(chain.begin(), chain.end(), identity) > 0;
    // A bundled config extends only bundled ones, and a user's h200.yaml may extend the bundled.
    const bool from_bundled = !chain.empty() && chain.back().empty();
    const bool on_disk = fs::exists(path, ignored) && !fs::is_directory(path, ignored) &&
                         !from_bundled && (!seen || bundled == nullptr);
    if (!on_disk && bundled == nullptr) {
        refuse("{}: no such file or bundled machine; {}", excerpt(machine),
               suggest(path.stem().string(), bundled_names()));
    }
    if ((on_disk && seen) || (on_disk && chain.size() >= kLongestChain)) {
        refuse("{}: extends leads in a circle, or through over {} files; end it at a bundled name",
               path.string(), kLongestChain);
    }
    chain.push_back(on_disk ? identity : "");
    const Yaml file = on_disk ? Yaml::load(path) : parse_bundled(*bundled);
    if (file.kind != Yaml::Kind::map) {
        refuse("{}: a config is a map of keys; start it with 'extends: kohakutpu'", file.place);
    }
    if (const Yaml* parent = file.find("extends")) {
        const std::string& name = parent->scalar("extends");
        try {
            read(name, path.parent_path(), chain);
        } catch (const InputError& error) {
            refuse("{}: extends: {}", parent->place, error.what());
        }
    }
    Config own;
    for (std::size_t i = 0; i < file.keys.size(); ++i) {
        if (lowercase(file.keys[i]) != "extends") own.read_keys(file.items[i], file.keys[i]);
    }
    ++files_;
    extends_bundled_ |= !on_disk;
    for (auto& [key, value] : own.settings_) {
        value.layer = files_;
        first_file_.emplace(key, files_);
    }
    set("name", path.stem(), file.place);
    own.settings_.merge(settings_);
    settings_ = std::move(own.settings_);
}

void Config::read_keys(const Yaml& value, const std::string& key) {
    if (value.kind == Yaml::Kind::map) {
        for (std::size_t i = 0; i < value.keys.size(); ++i) {
            read_keys(value.items[i], key + "." + value.keys[i]);
        }
        return;
    }
    const auto is_section = [&](const Parameter& declared) {
        return declared.key.starts_with(lowercase(key) + ".");
    };
    // A section whose keys are all commented out.
    if (value.kind == Yaml::Kind::null &&
        std::any_of(parameters().begin(), parameters().end(), is_section)) {
        return;
    }
    std::string text = value.text;
    for (const Yaml& item : value.items) text += item.scalar(key) + "\n";
    if (const auto earlier = settings_.find(lowercase(key)); earlier != settings_.end()) {
        refuse("{}: {}: is also given at {}; keep one", value.place, key, earlier->second.place);
    }
    set(key, text, value.place);
}

void Config::set(std::string_view key, std::string text, std::string place) {
    std::string_view declared_key;
    try {
        declared_key = parameter(key).key;
    } catch (const InputError& error) {
        refuse("{}: {}", place, error.what());
    }
    if (trim(text).empty()) refuse("{}: {}: has no value; give one", place, declared_key);
    settings_[declared_key] = {std::move(text), std::move(place), files_ + 1};
}

void Config::assign(std::string_view assignment) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) {
        refuse("--set {}: expected KEY=VALUE, as in gmem.latency=64cycles", excerpt(assignment));
    }
    set(assignment.substr(0, equals), std::string(assignment.substr(equals + 1)));
}

// A rate that was inherited from before the arrays were chosen belongs to another array.
bool Config::is_replaced_rate(std::string_view key, const Setting& given) const {
    if (key != "cluster.macs_per_cycle") return false;
    const auto dataflow = settings_.find("array.dataflow");
    return dataflow != settings_.end() && dataflow->second.basis.empty() &&
           dataflow->second.layer > given.layer && lowercase(trim(dataflow->second.text)) != "none";
}

Config::Setting Config::setting(const Parameter& declared) const {
    if (const auto found = settings_.find(declared.key);
        found != settings_.end() && !is_replaced_rate(declared.key, found->second)) {
        return found->second;
    }
    if (!declared.fallback.empty()) return {std::string(declared.fallback), "default"};
    const Yaml& preset = dram_preset(setting(parameter("dram.preset")).text);
    const Yaml& value = preset["dram"][declared.key.substr(declared.key.find('.') + 1)];
    return {value.text, value.place};
}

bool Config::reads(const Parameter& declared, const Machine& machine) const {
    // An ideal gmem needs no preset, and reading one would slow every start.
    const bool from_preset = declared.fallback.empty() && !settings_.contains(declared.key);
    return declared.applies_to(machine) && !(from_preset && machine.gmem.model == GmemModel::ideal);
}

int Config::layer_of_parts() const {
    int layer = setting(parameter("array.dataflow")).layer;
    for (const std::string_view key : kPartKeys)
        layer = std::max(layer, setting(parameter(key)).layer);
    return layer;
}

void Config::refuse_key(std::string_view key, std::string_view why) const {
    refuse("{}: {}: {}", setting(parameter(key)).place, key, why);
}

void Config::store(const Parameter& declared, Machine& machine) const {
    try {
        declared.store(machine, setting(declared).text);
    } catch (const InputError& error) {
        refuse_key(declared.key, error.what());
    }
    if (declared.key != kPartKeys.back()) return;
    if (const auto mix = find_unsupported_mix(machine)) refuse_key(mix->key, mix->advice);
}

Machine Config::draft() const {
    Machine machine;
    for (const Parameter& declared : parameters()) {
        const auto found = settings_.find(declared.key);
        if (found == settings_.end()) {
            if (reads(declared, machine)) store(declared, machine);
            continue;
        }
        const bool assumed = !found->second.basis.empty();
        if (declared.applies_to(machine)) {
            store(declared, machine);
            if (assumed) machine.assumed_keys.emplace_back(declared.key);
        } else if (!assumed && found->second.layer >= layer_of_parts()) {
            refuse_key(declared.key, fmt::format("only a machine with {} reads this key; remove it",
                                                 declared.part->name));
        }
    }
    derive_shape(machine);
    return machine;
}

void Config::pair_chips_with_meshes() {
    const Parameter& count = parameter("chips.count");
    const Parameter& chain = parameter("interlink.chain");
    const bool counted = settings_.contains(count.key);
    const bool chained = settings_.contains(chain.key);
    if (!counted && !chained) return;
    Machine machine;
    for (const std::string_view key : kPartKeys) store(parameter(key), machine);
    if (!chain.applies_to(machine)) return;
    store(count, machine);
    store(chain, machine);
    const Count meshes = interlink::mesh_count(machine);
    if (!counted) {
        settings_[count.key] = {std::to_string(meshes), std::string(chain.key),
                                setting(chain).layer};
    } else if (machine.chips.count > interlink::kMostMeshes) {
        refuse_key(count.key, "each is a mesh of in-order cores, and a chain has 4; use 1 to 4");
    } else if (!chained) {
        std::string text;
        for (Count i = 0; i < machine.chips.count; ++i) {
            text += fmt::format("{}\n", interlink::kMeshOrder.at(i));
        }
        settings_[chain.key] = {text, std::string(count.key), setting(count).layer};
    } else if (machine.chips.count != meshes) {
        refuse_key(count.key, fmt::format("interlink.chain ({}) lists {}, and each mesh is a chip; "
                                          "make them agree, or give only one",
                                          setting(chain).place, meshes));
    }
}

Config Config::completed() const {
    Config config = *this;
    config.pair_chips_with_meshes();
    Assumptions(config).add();
    return config;
}

Machine Config::resolve() const {
    const Config config = completed();
    Machine machine = config.draft();
    if (const auto found = find_contradiction(machine))
        config.refuse_key(found->key, found->advice);
    return machine;
}

Machine load_machine(const std::string& machine, const std::vector<std::string>& assignments) {
    Config config = Config::load(machine);
    for (const std::string& assignment : assignments) config.assign(assignment);
    return config.resolve();
}

}  // namespace tpusim
