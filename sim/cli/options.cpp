#include "sim/cli/options.hpp"

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <sstream>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

namespace po = boost::program_options;

std::string long_name(const Option& option) { return option.name.substr(0, option.name.find(',')); }

po::options_description describe(const Command& command) {
    constexpr unsigned kHelpWidth = 100;
    po::options_description description("Options", kHelpWidth);
    for (const Option& option : command.options) {
        if (option.value.empty()) {
            description.add_options()(option.name.c_str(), option.help.c_str());
        } else {
            description.add_options()(option.name.c_str(),
                                      po::value<std::string>()->value_name(option.value),
                                      option.help.c_str());
        }
    }
    description.add_options()("help,h", "show this text");
    return description;
}

}  // namespace

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
    // No abbreviations: one that works today would break when a later release adds a flag.
    constexpr int kStyle =
        po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    const po::options_description description = describe(command);
    Arguments arguments{.command = command.name};
    try {
        for (const po::option& found :
             po::command_line_parser(words).options(description).style(kStyle).run().options) {
            const std::string value = found.value.empty() ? "" : found.value.front();
            (found.position_key >= 0 ? arguments.positional : arguments.flags[found.string_key])
                .push_back(value);
        }
    } catch (const po::unknown_option& error) {
        std::vector<std::string> known;
        for (const Option& option : command.options) known.push_back("--" + long_name(option));
        refuse("{}: unknown flag of 'tpusim {}'; {}", excerpt(error.get_option_name()),
               command.name, suggest(error.get_option_name(), known));
    } catch (const po::error& error) {
        refuse("{}; see 'tpusim {} --help'", error.what(), command.name);
    }
    for (const Option& option : command.options) {
        if (!option.repeatable && arguments.all(long_name(option)).size() > 1) {
            refuse("--{} is given twice; keep one", long_name(option));
        }
    }
    return arguments;
}

std::string help_text(const Command& command) {
    std::ostringstream options;
    options << describe(command);
    return fmt::format("Usage: tpusim {} {}\n\n{}\n\n{}\nExample:\n  {}\n", command.name,
                       command.usage, command.summary, options.str(), command.example);
}

std::vector<std::string> Arguments::all(const std::string& flag) const {
    return has(flag) ? flags.at(flag) : std::vector<std::string>{};
}

std::optional<std::string> Arguments::text(const std::string& flag) const {
    if (!has(flag)) return std::nullopt;
    return flags.at(flag).back();
}

std::string Arguments::required(const std::string& flag) const {
    if (!has(flag)) refuse("--{} is missing; --help shows an example", flag);
    return flags.at(flag).back();
}

std::optional<Count> Arguments::integer(const std::string& flag, Count low, Count high) const {
    if (!has(flag)) return std::nullopt;
    const auto value = parse_integer(required(flag));
    if (!value || *value < low || *value > high) {
        refuse("--{} {}: expected a whole number from {} to {}", flag, excerpt(required(flag)), low,
               high);
    }
    return value;
}

std::optional<double> Arguments::real(const std::string& flag, double low, double high) const {
    if (!has(flag)) return std::nullopt;
    const auto value = parse_real(required(flag));
    if (!value || *value < low || *value > high) {
        refuse("--{} {}: expected a number from {} to {}", flag, excerpt(required(flag)), low,
               high);
    }
    return value;
}

std::optional<std::size_t> Arguments::choice(const std::string& flag,
                                             const std::vector<std::string>& choices) const {
    if (!has(flag)) return std::nullopt;
    const std::string word = required(flag);
    const auto found = std::find(choices.begin(), choices.end(), lowercase(word));
    if (found == choices.end())
        refuse("--{} {}: not known; {}", flag, excerpt(word), suggest(word, choices));
    return found - choices.begin();
}

const std::string& Arguments::only(const std::string& name) const {
    if (positional.empty()) refuse("{} is missing; --help shows an example", name);
    if (positional.size() > 1) {
        refuse("expected one {}, found {}: {}", name, positional.size(),
               excerpt(join(positional, " ")));
    }
    return positional.front();
}

}  // namespace tpusim
