#pragma once

#include <fmt/format.h>

#include "tests/workloads/compiled.hpp"

namespace tpusim::test {

inline std::string llama_3_8b() { return source_path("tests/data/workloads/llama-3-8b.json"); }

/// A config.json of these members, in a folder of its own.
class ConfigFile {
public:
    explicit ConfigFile(const std::string& members)
        : path_(scratch_.write("config.json", "{" + members + "}")) {}

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] Json summary(const std::string& flags) const {
        return compile_summary("h200", path_, flags);
    }
    [[nodiscard]] std::string error(const std::string& flags = "--dim length=8") const {
        return compile_error("h200", path_, flags);
    }

private:
    Scratch scratch_;
    std::string path_;
};

/// Three layers of two heads of 32, unless `more` says otherwise.
inline ConfigFile tiny_model(const std::string& type, const std::string& more = "") {
    Json config = Json::parse(
        R"({"num_hidden_layers": 3, "hidden_size": 64, "intermediate_size": 80, "vocab_size": 50,
            "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 32})",
        "tiny");
    config.set("model_type", type);
    const Json changes = Json::parse("{" + more + "}", "more");
    for (const std::string& key : changes.keys()) config.set(key, changes[key]);
    const std::string text = config.compact();
    return ConfigFile(text.substr(1, text.size() - 2));
}

/// `tpusim COMMAND --config MACHINE WHAT FLAGS`.
inline std::vector<std::string> command_words(const std::string& command,
                                              const std::string& machine, const std::string& what,
                                              const std::string& flags) {
    std::vector<std::string> all = compile_words(machine, what, flags);
    all.front() = command;
    return all;
}

inline Json analyzed(const std::string& what, const std::string& flags,
                     const std::string& machine = "h200") {
    return cli_json(command_words("analyze", machine, what, flags));
}

}  // namespace tpusim::test
