#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "isa/io/json.hpp"

namespace tpusim::test {

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

/// Runs a program with no shell between. A death by signal gives 128 plus the signal.
Outcome run_process(const std::vector<std::string>& words);
/// Runs the built tpusim.
Outcome cli(std::vector<std::string> words);
/// The report of `words --json -`; fails the test on any other exit status.
Json cli_json(std::vector<std::string> words, int status = 0);
/// The message of a command that must exit with `status`.
std::string cli_error(const std::vector<std::string>& words, int status = 2);

std::string tpusim_path();
/// A path under the repository's root.
std::string source_path(std::string_view relative);
/// A path under the reference data beside the repository, which may be absent.
std::string shared_path(std::string_view relative);

/// For `TEST_CASE("..." * needs_shared())`. Such a suite is a test of its own for CTest, which
/// reports it as skipped where its data is absent.
struct NeedsData {
    NeedsData(const char* its_suite, bool is_present) : suite(its_suite), present(is_present) {}
    const char* suite;
    bool present;
    void fill(doctest::detail::TestCase& test) const {
        test.m_test_suite = suite;
        test.m_skip = !present;
    }
};
NeedsData needs_shared();

/// For `CHECK(contains(text, part))`; a failure shows the text.
bool contains(std::string_view text, std::string_view part);

/// A temporary folder, removed with this object.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] std::string path(std::string_view name) const;
    /// Writes a file, and returns its path.
    std::string write(std::string_view name, std::string_view bytes) const;

private:
    std::string root_;
};

}  // namespace tpusim::test
