#pragma once

#include <filesystem>
#include <map>

#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

using Words = std::vector<std::string>;

/// Nine points, of which three fail and two are simulated.
inline Words sample_sweep(const Words& more = {}) {
    Words words = {"sweep", source_path("tests/data/sweeps/reads_in_flight.yaml")};
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

inline std::string sweep_tables(const std::string& folder) {
    return read_file(folder + "/results.csv") + read_file(folder + "/results.jsonl");
}

/// The whole lines of a folder's journals, which must each be of another point or model.
inline Count journalled_once(const std::string& folder) {
    std::map<std::string, int> runs;
    for (const auto& entry : std::filesystem::directory_iterator(folder + "/journal")) {
        const std::string text = read_file(entry.path());
        const std::vector<std::string_view> lines = split(text, '\n');
        for (std::size_t i = 1; i + 1 < lines.size(); ++i) {
            const Json record = Json::parse(lines[i], "journal");
            CHECK(++runs[record["model"].text() + record["point"].text()] == 1);
        }
    }
    return std::ssize(runs);
}

}  // namespace tpusim::test
