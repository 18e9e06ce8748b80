#include "tests/support/cli.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "isa/base/text.hpp"
#include "isa/io/file.hpp"

namespace tpusim::test {

Outcome run_process(const std::vector<std::string>& words) {
    const Scratch scratch;
    const std::string out = scratch.path("out");
    const std::string err = scratch.path("err");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT,
                                     0600);
    std::vector<char*> argv(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) argv[i] = const_cast<char*>(words[i].c_str());
    pid_t child = 0;
    const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE_MESSAGE(error == 0, "cannot start ", words[0]);
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out),
            read_file(err)};
}

Outcome cli(std::vector<std::string> words) {
    words.insert(words.begin(), tpusim_path());
    return run_process(words);
}

Json cli_json(std::vector<std::string> words, int status) {
    words.insert(words.end(), {"--json", "-"});
    const Outcome outcome = cli(words);
    REQUIRE_MESSAGE(outcome.status == status, join(words, " "), "\n", outcome.err);
    return Json::parse(outcome.out, "standard output");
}

std::string cli_error(const std::vector<std::string>& words, int status) {
    const Outcome outcome = cli(words);
    CHECK_MESSAGE(outcome.status == status, join(words, " "), "\n", outcome.err);
    return outcome.err;
}

std::string tpusim_path() { return TPUSIM_PROGRAM; }

std::string source_path(std::string_view relative) {
    return std::filesystem::path(TPUSIM_SOURCE_DIR) / relative;
}

std::string shared_path(std::string_view relative) {
    return std::filesystem::path(source_path("../shared")) / relative;
}

NeedsData needs_shared() {
    return {"reference_data", std::filesystem::exists(shared_path("rtl/runs.csv"))};
}

bool contains(std::string_view text, std::string_view part) {
    if (text.find(part) != std::string_view::npos) return true;
    MESSAGE("'", std::string(part), "' is not in:\n", std::string(text));
    return false;
}

Scratch::Scratch() : root_(std::filesystem::temp_directory_path() / "tpusim-test-XXXXXX") {
    REQUIRE(mkdtemp(root_.data()) != nullptr);
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
}

std::string Scratch::path(std::string_view name) const {
    return std::filesystem::path(root_) / name;
}

std::string Scratch::write(std::string_view name, std::string_view bytes) const {
    write_file(path(name), bytes);
    return path(name);
}

}  // namespace tpusim::test
