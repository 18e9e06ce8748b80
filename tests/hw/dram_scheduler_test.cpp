#include <algorithm>

#include "hw/memory/dram/command_scheduler.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

/// One channel in round numbers: a burst takes 2 cycles, and bank b is in group b % 4.
Machine round_dram(const std::vector<std::string>& changes = {}) {
    std::vector<std::string> settings = {"gmem.model=banked", "gmem.bandwidth=32B/cycle"};
    for (const char* time :
         {"activate=7", "precharge=5", "row_cycle=30", "activate_gap=3", "group_activate_gap=5",
          "four_activate_window=20", "group_read_gap=4", "group_write_gap=6", "read_latency=10",
          "write_latency=8", "read_to_precharge=3", "write_recovery=9", "turnaround=3",
          "write_to_read=2", "group_write_to_read=6", "refresh_interval=10000", "refresh=100"}) {
        settings.push_back(std::string("dram.") + time + "cycles");
    }
    settings.insert(settings.end(), changes.begin(), changes.end());
    return load_machine("kohakutpu", settings);
}

struct Arrival {
    double at = 0;
    Count bank = 0;
    Count row = 0;
    bool write = false;
    Count bursts = 1;
};

/// The time of each one's last read or write command.
std::vector<double> served_at(const Machine& machine, const std::vector<Arrival>& arrivals) {
    CommandScheduler scheduler(machine.dram, DramLayout(machine));
    std::vector<double> times(arrivals.size(), -1);
    const auto issue_before = [&](double time) {
        while (scheduler.next_command_at() < time) {
            const CommandScheduler::Issued issued = scheduler.issue();
            if (issued.served) times[issued.served->request] = issued.last;
        }
    };
    for (Handle i = 0; i < arrivals.size(); ++i) {
        const Arrival& next = arrivals[i];
        issue_before(next.at);
        scheduler.enqueue({next.bank, next.row, next.bursts, next.write, i}, next.at);
    }
    issue_before(CommandScheduler::kIdle);
    return times;
}

struct Constraint {
    const char* name;
    std::vector<Arrival> before;
    /// Its time is the first at which it is not held up, and then it takes `unloaded`.
    Arrival probe;
    double unloaded = 0;
    std::vector<std::string> changes;
};

}  // namespace

TEST_CASE("dram: each timing constraint holds a command a cycle early, and not on time") {
    constexpr bool kWrite = true;
    const Constraint constraints[] = {
        {"tCCD_S", {{100, 0}}, {102, 1}},
        {"tCCD_L", {{100, 0}}, {104, 4}},
        {"tCCD_L_WR", {{100, 0, 0, kWrite}}, {106, 4, 0, kWrite}},
        {"tCCDR", {{100, 0}}, {103, 1}, 0, {"dram.stack_ids=2", "dram.stack_id_gap=1cycles"}},
        {"read to write", {{100, 0}}, {100 + 10 + 2 + 3 - 8, 1, 0, kWrite}},
        {"tWTR_S", {{100, 0, 0, kWrite}}, {100 + 8 + 2 + 2, 1}},
        {"tWTR_L", {{100, 0, 0, kWrite}}, {100 + 8 + 2 + 6, 4}},
        {"a long turnaround", {{100, 0, 0, kWrite}}, {140, 1}, 0, {"dram.turnaround=40cycles"}},
        {"tRTP", {{100, 0}}, {103, 0, 1}, 5 + 7},
        {"tWR", {{100, 0, 0, kWrite}}, {100 + 8 + 2 + 9, 0, 1}, 5 + 7},
        {"tRC", {{100, 2}}, {100 + 30 - 5, 2, 1}, 5 + 7},
        {"tRRD_S", {{100, 2}}, {103, 3}, 7},
        {"tRRD_L", {{100, 2}}, {105, 6}, 7},
        {"tFAW", {{100, 2}, {103, 3}, {106, 5}, {109, 8}}, {120, 10}, 7},
        {"tRCDWR", {{100, 2, 0, kWrite}}, {103, 3, 0, kWrite}, 5, {"dram.write_lead=2cycles"}},
        {"tRFC", {}, {10'000 + 5 + 100, 0}, 7},
        {"tRFC after a long sleep", {}, {70'000 + 5 + 100, 0}, 7},
    };
    for (const Constraint& constraint : constraints) {
        INFO(std::string(constraint.name));
        const Machine machine = round_dram(constraint.changes);
        const auto served = [&](double shift) {
            // Banks 0, 1 and 4 start with row 0 open.
            std::vector<Arrival> arrivals = {{0, 0}, {20, 1}, {40, 4}};
            arrivals.insert(arrivals.end(), constraint.before.begin(), constraint.before.end());
            arrivals.emplace_back(constraint.probe).at += shift;
            return served_at(machine, arrivals).back();
        };
        const double on_time = constraint.probe.at + constraint.unloaded;
        CHECK(served(-1) == on_time);
        CHECK(served(0) == on_time);
        CHECK(served(1) == on_time + 1);
    }
}

TEST_CASE("dram: an open row is read at once until the refresh is due") {
    CHECK(served_at(round_dram(), {{0, 0}, {9'999, 0}}).back() == 9'999);
    CHECK(served_at(round_dram(), {{0, 0}, {10'000, 0}}).back() == 10'000 + 5 + 100 + 7);
}

TEST_CASE("dram: row hits overtake an older miss, but only as many as the cap") {
    for (const Count cap : {0, 3, 10}) {
        std::vector<Arrival> arrivals = {{0, 0}, {100, 0}, {100, 0, 1}};
        arrivals.resize(arrivals.size() + 20, {100, 0});
        const std::vector<double> times =
            served_at(round_dram({"dram.row_hit_cap=" + std::to_string(cap)}), arrivals);
        const double miss = times[2];
        CHECK(std::count_if(times.begin() + 3, times.end(), [&](double t) { return t < miss; }) ==
              cap);
    }
}

TEST_CASE("dram: writes wait behind reads until the high watermark, and drain to the low one") {
    const Machine machine =
        round_dram({"dram.write_queue=10", "dram.high_watermark=0.8", "dram.low_watermark=0.3"});
    const auto writes_before_last_read = [&](std::size_t writes) {
        std::vector<Arrival> arrivals = {{0, 0}, {20, 1}};
        arrivals.resize(arrivals.size() + 20, {100, 0});
        const std::size_t first_write = arrivals.size();
        arrivals.resize(first_write + writes, {101, 1, 0, true});
        const std::vector<double> times = served_at(machine, arrivals);
        CHECK(std::ranges::min(times) >= 0);
        return std::count_if(times.end() - static_cast<Count>(writes), times.end(),
                             [&](double t) { return t < times[first_write - 1]; });
    };
    CHECK(writes_before_last_read(7) == 0);
    CHECK(writes_before_last_read(8) == 8 - 2);
}

TEST_CASE("dram: a row hit does not wait for younger runs whose rows were opened for them") {
    constexpr Count kOlder = 6;
    std::vector<Arrival> arrivals = {{0, 0}};
    for (Count run = 0; run < 40; ++run) {
        if (run == kOlder) arrivals.push_back({130, 0});
        arrivals.push_back({run < kOlder ? 100.0 : 130.0, 1 + run % 15, 1 + run, false, 8});
    }
    const std::vector<double> times = served_at(round_dram({"dram.read_queue=1024"}), arrivals);
    const auto hit = times.begin() + 1 + kOlder;
    CHECK(*hit > 130);
    CHECK(*hit < *std::min_element(hit + 1, times.end()));
}

TEST_CASE("dram: a read waits for endless writes only as long as the cap on a batch") {
    for (const Count cap : {1, 3}) {
        const Machine machine =
            round_dram({"dram.write_queue=10", "dram.write_batch_cap=" + std::to_string(cap)});
        std::vector<Arrival> arrivals = {{0, 0}, {20, 1}};
        arrivals.resize(arrivals.size() + 100, {100, 1, 0, true});
        arrivals.push_back({100, 0});
        const std::vector<double> times = served_at(machine, arrivals);
        CHECK(std::count_if(times.begin() + 2, times.end(),
                            [&](double t) { return t < times.back(); }) == 10 * cap);
    }
}

TEST_CASE("dram: runs in two bank groups share the bus, and runs in one take turns") {
    const auto second_run_ends = [](Count bank) {
        return served_at(round_dram(),
                         {{0, 0}, {20, bank}, {100, 0, 0, false, 8}, {100, bank, 0, false, 8}})
            .back();
    };
    CHECK(second_run_ends(1) == 100 + 8 * 2 + 7 * 4);
    CHECK(second_run_ends(4) == 100 + 8 * 4 + 7 * 4);
}

}  // namespace tpusim::test
