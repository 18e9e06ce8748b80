#include "tests/sim/sweep_support.hpp"

namespace tpusim::test {
namespace {

/// Runs the sample sweep with stand-ins for Slurm's commands. The site allows arrays of five.
struct StandInSlurm {
    Scratch scratch;
    std::string folder = scratch.path("it's $(a) `b` \"c\";\n100%a");

    [[nodiscard]] Outcome sweep(const Words& flags, const std::string& setting = "A=") const {
        Words words = {"env", setting, "STAND_IN=" + scratch.path(""),
                       "PATH=" + source_path("tests/data/sweeps/slurm") + ":/usr/bin:/bin",
                       tpusim_path()};
        for (const std::string& word : sample_sweep({"--simulate=all", "-o", folder})) {
            words.push_back(word);
        }
        words.insert(words.end(), flags.begin(), flags.end());
        return run_process(words);
    }

    [[nodiscard]] std::string submitted() const { return read_file(scratch.path("submitted")); }

    void check_table() const {
        REQUIRE(cli(sample_sweep({"--simulate=all", "-o", scratch.path("local")})).status == 0);
        CHECK(sweep_tables(folder) == sweep_tables(scratch.path("local")));
        CHECK(journalled_once(folder) == 9 + 6);
    }
};

}  // namespace

TEST_CASE_FIXTURE(StandInSlurm, "sweep: Slurm gives the local table, within the site's limit") {
    CHECK(sweep({"--slurm", "--sbatch=--time=5"}).status == 0);
    check_table();
    CHECK(contains(submitted(), "--array=0-4 "));
    CHECK(contains(submitted(), "--time=5 "));
    CHECK(contains(submitted(), "100%%a/slurm/batch-2-%a.log"));
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: the scheduler's limit on an array holds too") {
    CHECK(sweep({"--slurm"}, "SCHEDULER=defer,max_array_tasks=3,bf_continue").status == 0);
    CHECK(contains(submitted(), "--array=0-2 "));
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: the points of a lost task are sent out again") {
    const Outcome outcome = sweep({"--slurm", "--slurm-tasks=2"}, "LOSE_TASKS=2:1");
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.err, "job 3 has 3 points"));
    check_table();
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: tasks that never finish end it, and it resumes locally") {
    const Outcome outcome = sweep({"--slurm"}, "LOSE_TASKS=[2-9]:.*");
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, "left 6 points unfinished"));
    scratch.write("queued", "");
    CHECK(contains(sweep({}).err, "scancel"));
    CHECK(sweep({}).status == 0);
    check_table();
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: a resumed sweep waits for the tasks still queued") {
    CHECK(sweep({"--slurm", "--slurm-tasks=1"}, "LOSE_TASKS=[2-9]:.*").status == 2);
    const std::string before = submitted();
    scratch.write("queued", R"(SLURM_ARRAY_TASK_ID=0 sh "$STAND_IN"/it*/slurm/batch-3.sh)");
    const Outcome outcome = sweep({"--slurm"});
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.err, "reason is: PartitionTimeLimit"));
    CHECK(submitted() == before);
    check_table();
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: a job on another cluster is looked for there") {
    CHECK(sweep({"--slurm", "--sbatch=--array=0-99%2"}, "SBATCH_CLUSTERS=far").status == 0);
    CHECK(contains(submitted(), "--array=0-4%2 "));
    scratch.write("asked", "");
    CHECK(sweep({}).status == 0);
    CHECK(contains(read_file(scratch.path("asked")), "--clusters=far"));
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: a cancelled job is not sent out again") {
    CHECK(sweep({"--slurm"}, "LOSE_TASKS=[2-9]:.*").status == 2);
    const Outcome outcome =
        run_process({"env", "ENDED_AS=CANCELLED", "LOSE_TASKS=.*:0", "STAND_IN=" + scratch.path(""),
                     "PATH=" + source_path("tests/data/sweeps/slurm") + ":/usr/bin:/bin",
                     tpusim_path(), "sweep", "--resume", folder, "--slurm"});
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, "cancelled with 2 points left"));
}

TEST_CASE_FIXTURE(StandInSlurm, "sweep: a refusal by sbatch is passed on") {
    const Outcome outcome = sweep({"--slurm", "--sbatch=--partition=none"});
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, "invalid partition"));
}

}  // namespace tpusim::test
