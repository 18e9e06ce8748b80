#include "sim/harness/parallel.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <stdexcept>

#include "tests/support/cli.hpp"

namespace tpusim::test {

TEST_CASE("parallel: each job runs once, in as many long-lived workers as were asked for") {
    const auto results = collect_jobs(
        200, [](Count index) { return std::to_string(index) + " " + std::to_string(getpid()); }, 3);
    std::set<std::string> workers;
    for (Count index = 0; index < 200; ++index) {
        const std::string& text = results[index].text;
        CHECK(text.starts_with(std::to_string(index) + " "));
        workers.insert(text.substr(text.find(' ') + 1));
    }
    CHECK(workers.size() == 3);
    CHECK(!workers.contains(std::to_string(getpid())));
    CHECK(collect_jobs(0, [](Count) { return std::string(); }).empty());
}

TEST_CASE("parallel: results of any size and content arrive whole") {
    const auto payload = [](Count index) { return std::string(index * 1'500'000, '\0'); };
    for (const JobResult& result : collect_jobs(3, payload)) {
        CHECK(!result.failed());
        CHECK((result.text == payload(result.index)));
    }
}

TEST_CASE("parallel: a job that throws, exits or is killed fails alone") {
    const auto job = [](Count index) -> std::string {
        if (index == 1) throw std::runtime_error("no such mesh");
        if (index == 2) raise(SIGKILL);
        if (index == 3) _exit(7);
        return "fine";
    };
    const auto results = collect_jobs(5, job, 1);
    CHECK(results[0].text == "fine");
    CHECK(results[1].end == JobResult::End::threw);
    CHECK(results[1].text == "no such mesh");
    CHECK(results[2].end == JobResult::End::died);
    CHECK(contains(results[2].text, "signal 9"));
    CHECK(contains(results[3].text, "status 7"));
    CHECK(results[4].text == "fine");
}

TEST_CASE("parallel: a callback that throws ends the jobs still running") {
    const auto job = [](Count index) {
        if (index > 0) pause();
        return std::string();
    };
    const auto give_up = [](const JobResult&) { throw std::runtime_error("enough"); };
    CHECK_THROWS_WITH(run_jobs(4, job, give_up, 2), "enough");
    CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("parallel: workers die with their parent") {
    int held[2];
    REQUIRE(pipe(held) == 0);
    const auto kill_parent = [](Count) {
        kill(getppid(), SIGKILL);
        sleep(60);
        return std::string();
    };
    const auto parent = [&](Count) { return collect_jobs(1, kill_parent)[0].text; };
    CHECK(collect_jobs(1, parent)[0].end == JobResult::End::died);
    // The pipe hangs up when the last process that inherited it has gone.
    close(held[1]);
    pollfd end{held[0], POLLIN, 0};
    CHECK(poll(&end, 1, 20'000) == 1);
    close(held[0]);
}

}  // namespace tpusim::test
