#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/machine/machine.hpp"

namespace tpusim {

struct Parameter;
struct Yaml;

/// The keys of a machine as they were written, with `extends` followed.
class Config {
public:
    struct Setting {
        std::string text;
        /// "file:line", "--set", "default" or "assumed".
        std::string place;
        /// Files count up from the base of `extends`, and set() comes after them all.
        int layer = 0;
        /// What an assumed value follows from; empty for any other.
        std::string basis;
    };

    /// `machine` is a YAML file or, where there is no such file, a bundled name.
    static Config load(const std::string& machine);
    static std::vector<std::string> bundled_names();

    void set(std::string_view key, std::string text, std::string place = "--set");
    /// "KEY=VALUE".
    void assign(std::string_view assignment);

    /// A copy that also has the values which resolve() assumes.
    [[nodiscard]] Config completed() const;
    /// What a key comes to, the default and the DRAM preset included. Only a completed config
    /// knows the assumed values.
    [[nodiscard]] Setting setting(const Parameter& declared) const;
    /// Whether `machine`, which this config resolves to, takes a value for the key.
    [[nodiscard]] bool reads(const Parameter& declared, const Machine& machine) const;
    /// Refuses a value out of range, values that contradict each other, and a key of a part that
    /// the machine lacks, unless it was inherited from before that part was replaced.
    [[nodiscard]] Machine resolve() const;

private:
    friend class Assumptions;

    void read(const std::string& machine, const std::string& folder,
              std::vector<std::string> chain);
    void read_keys(const Yaml& value, const std::string& key);

    /// On in-order cores, `chips.count` and `interlink.chain` each give the other.
    void pair_chips_with_meshes();
    void store(const Parameter& declared, Machine& machine) const;
    /// With each key stored, and not yet checked against the others.
    [[nodiscard]] Machine draft() const;
    [[nodiscard]] bool is_replaced_rate(std::string_view key, const Setting& given) const;
    [[nodiscard]] int layer_of_parts() const;
    [[noreturn]] void refuse_key(std::string_view key, std::string_view why) const;

    std::map<std::string_view, Setting> settings_;
    /// The lowest layer that gives each key, among the files.
    std::map<std::string_view, int> first_file_;
    int files_ = 0;
    bool extends_bundled_ = false;
};

/// Loads a config, applies each "KEY=VALUE" and resolves it.
Machine load_machine(const std::string& machine, const std::vector<std::string>& assignments = {});

}  // namespace tpusim
