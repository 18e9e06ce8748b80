#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

enum class ExitStatus {
    done = 0,
    check_failed = 1,
    bad_input = 2,
    machine_fault = 3,
    interrupted = 130
};

/// One flag of a command.
struct Option {
    /// "config", or "output,o" with a short form.
    std::string name;
    /// What help calls the value; empty for a switch.
    std::string value;
    std::string help;
    bool repeatable = false;
};

/// A parsed command line. Accessors refuse a bad value and name its flag.
class Arguments {
public:
    std::vector<std::string> positional;
    std::map<std::string, std::vector<std::string>> flags;
    /// The name of the command that it is for.
    std::string command;

    [[nodiscard]] bool has(const std::string& flag) const { return flags.contains(flag); }
    [[nodiscard]] std::vector<std::string> all(const std::string& flag) const;
    [[nodiscard]] std::optional<std::string> text(const std::string& flag) const;
    [[nodiscard]] std::string required(const std::string& flag) const;
    [[nodiscard]] std::optional<Count> integer(const std::string& flag, Count low,
                                               Count high) const;
    [[nodiscard]] std::optional<double> real(const std::string& flag, double low,
                                             double high) const;
    /// The position of the flag's word among `choices`, in any letter case.
    [[nodiscard]] std::optional<std::size_t> choice(const std::string& flag,
                                                    const std::vector<std::string>& choices) const;
    /// The single positional argument, which help calls `name`.
    [[nodiscard]] const std::string& only(const std::string& name) const;
};

struct Command {
    std::string name;
    /// What follows the name in the usage line.
    std::string usage;
    std::string summary;
    std::string example;
    std::vector<Option> options;
    ExitStatus (*run)(const Arguments&) = nullptr;
};

/// Every command also takes --help.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);
std::string help_text(const Command& command);

}  // namespace tpusim
