#include "hw/systemc/accelerator.hpp"

#include <algorithm>
#include <utility>

#include "docs/examples/platform/host.hpp"
#include "docs/examples/platform/memory.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/binary.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

/// A copy: the kernel's own stamp moves on at each wait.
sc_core::sc_time time_now() { return sc_core::sc_time_stamp(); }

using example::Host;
using namespace tpusim::host;
using sc_core::sc_time;
using Options = AcceleratorOptions;
using Payload = tlm::tlm_generic_payload;

constexpr std::array kTransports = {Options::Transport::blocking, Options::Transport::non_blocking};

/// A context elaborates only once.
struct FreshKernel {
    FreshKernel() { sc_core::sc_get_curr_simcontext()->reset(); }
};

/// One accelerator, its host, and a memory with the machine's latency plus up to `jitter` cycles.
struct Platform : FreshKernel {
    explicit Platform(const Machine& machine, const Options& options = {}, Count jitter = 0)
        : accelerator("accelerator", machine, options), cpu("host", [this](Host& /*host*/) {
              software();
              finished = true;
          }) {
        cpu.socket.bind(accelerator.host);
        if (options.memory == Options::Memory::internal) return;
        memory.emplace(
            "memory", [this, jitter, fixed = machine.gmem.latency](const Payload& /*payload*/) {
                const sc_time latency =
                    accelerator.period() * (fixed + Cycles(random.between(0, jitter))).real();
                const sc_time due = sc_core::sc_time_stamp() + latency;
                overtaken += due < last_due ? 1 : 0;
                last_due = due;
                return latency;
            });
        for (auto& channel : accelerator.memory) channel.bind(memory->socket);
    }

    void boot(std::function<void()> with) {
        software = std::move(with);
        sc_core::sc_start();
        CHECK(finished);
    }
    /// From the software: starts what is loaded, and returns how long it took.
    sc_time start_and_wait() {
        const sc_time started = time_now();
        CHECK(cpu.command(Command::start));
        sc_core::wait(accelerator.done());
        return sc_core::sc_time_stamp() - started;
    }
    const Simulation& run(const std::string& program) {
        boot([&] {
            CHECK(cpu.load(program));
            start_and_wait();
        });
        return accelerator.result();
    }
    void check_values() const {
        INFO(accelerator.message());
        REQUIRE(accelerator.status() == Status::done);
        const ValueCheck check = accelerator.result().check.value_or(ValueCheck{});
        CHECK(check.values > 0);
        CHECK(check.mismatches == 0);
    }

    Accelerator accelerator;
    Host cpu;
    std::optional<example::Memory> memory;
    std::function<void()> software;
    bool finished = false;
    Random random{7};
    sc_time last_due;
    Count overtaken = 0;
};

/// A compiled kernel, and the command's report on it.
struct Kernel {
    Kernel(const std::string& config, const std::vector<std::string>& settings,
           std::vector<std::string> words)
        : machine(load_machine(config, settings)) {
        const Scratch scratch;
        std::vector<std::string> flags = {"--config", config};
        for (const std::string& setting : settings) flags.insert(flags.end(), {"--set", setting});
        words.insert(words.begin(), {"compile", "--data", "-o", scratch.path("prog.bin")});
        words.insert(words.end(), flags.begin(), flags.end());
        REQUIRE(cli(words).status == 0);
        bytes = read_file(scratch.path("prog.bin"));
        flags.push_back(scratch.path("prog.bin"));
        cycles = Cycles(cli_json(flags)["simulated"]["cycles"].integer());
    }

    Machine machine;
    std::string bytes;
    Cycles cycles;
};

Kernel small_gemm(const std::string& config, const std::vector<std::string>& settings = {}) {
    return {config, settings, {"gemm", "--dim", "m=96,n=160,k=130"}};
}

void check_rtl_runs(const std::string& data, Options::Transport transport) {
    const std::string table = read_text(data + "/runs.csv");
    const std::vector<std::string_view> lines = split(trim(table), '\n');
    const std::vector<std::string_view> header = split(lines[0], ',');
    REQUIRE(lines.size() > 20);
    for (std::size_t i = 1; i < lines.size(); ++i) {
        const std::vector<std::string_view> cells = split(lines[i], ',');
        const auto cell = [&](std::string_view column) {
            return std::string(cells[std::ranges::find(header, column) - header.begin()]);
        };
        INFO(std::string(lines[i]));
        Platform platform(load_machine(data + "/machines/" + cell("machine") + ".yaml",
                                       {"gmem.latency=" + cell("latency") + "cycles"}),
                          {.memory = Options::Memory::external, .transport = transport});
        const Simulation& result = platform.run(
            read_file(data + "/programs/" + cell("machine") + "/" + cell("program") + ".json"));
        CHECK(std::to_string(result.figures.cycles.count()) == cell("cycles"));
        CHECK(std::to_string(result.figures.counters.link_transfers) == cell("link_transfers"));
        CHECK(result.check.value_or(ValueCheck{}).max_ulp == 0);
    }
}

TEST_CASE("with a TLM memory of fixed latency, the kept runs have the RTL's cycles and values") {
    for (const auto transport : kTransports)
        check_rtl_runs(source_path("tests/data/rtl"), transport);
}

TEST_CASE("so do all the reference runs" * needs_shared()) {
    check_rtl_runs(shared_path("rtl"), Options::Transport::non_blocking);
}

TEST_CASE("the latency is the TLM memory's, and not the config's") {
    const Kernel kernel = small_gemm("kohakutpu");
    Platform platform(kernel.machine, {.memory = Options::Memory::external}, 40);
    CHECK(platform.run(kernel.bytes).figures.cycles > kernel.cycles);
}

TEST_CASE("a TLM memory that answers out of order gives right values, on each memory system") {
    const std::vector<std::string> few = {"crossbar.clusters=6", "gmem.channels=3"};
    const auto with = [&](std::vector<std::string> more) {
        more.insert(more.end(), few.begin(), few.end());
        return more;
    };
    const std::vector<std::string> block = {
        source_path("tests/data/workloads/transformer_block.yaml"), "--dim", "tokens=40"};
    for (const Kernel& kernel :
         {small_gemm("kohakutpu", {"gmem.reads_in_flight=4"}), Kernel("kohakutpu", {}, block),
          small_gemm("h200", few),
          Kernel("h200", with({"l2.size=16KiB", "l2.ways=2", "l2.misses_in_flight=3"}), block),
          Kernel("h200", with({"l2.write_through=true"}), block),
          Kernel("h200", with({"store.kind=none"}), block),
          Kernel("h200", with({"store.kind=scratchpad"}), block)}) {
        for (const auto transport : kTransports) {
            for (const Count in_flight : {2, 1024}) {
                INFO(name(kernel.machine.store_kind), " ", in_flight);
                Platform platform(kernel.machine,
                                  {.memory = Options::Memory::external,
                                   .transport = transport,
                                   .transactions_in_flight = in_flight},
                                  300);
                platform.run(kernel.bytes);
                platform.check_values();
                CHECK(platform.overtaken > 0);
            }
        }
    }
}

TEST_CASE("the host writes inputs and reads results, which the timed writes leave in the memory") {
    const Kernel kernel = small_gemm("kohakutpu");
    Program bare = decode_program(kernel.bytes, "gemm");
    const std::vector<HostStep> steps = std::exchange(bare.host, {});
    const auto results = [&](Options::Memory where) {
        Platform platform(kernel.machine, {.memory = where, .memory_base = 1 << 20});
        std::string found;
        platform.boot([&] {
            for (const HostStep& step : steps) {
                const auto* input = std::get_if<HostWrite>(&step.action);
                if (input != nullptr)
                    CHECK(platform.cpu.write(kMemoryWindow + input->address,
                                             {input->bytes.begin(), input->bytes.end()}));
            }
            CHECK(platform.cpu.load(encode_program(bare)));
            if (platform.memory) platform.memory->bytes_written_by_debug = 0;
            platform.start_and_wait();
            if (platform.memory) CHECK(platform.memory->bytes_written_by_debug == 0);
            for (const HostStep& step : steps) {
                const auto* wanted = std::get_if<HostExpect>(&step.action);
                if (wanted != nullptr)
                    found +=
                        platform.cpu.read(kMemoryWindow + wanted->address, wanted->bytes.size());
            }
        });
        return found;
    };
    const std::string inside = results(Options::Memory::internal);
    CHECK(std::ranges::count(inside, '\0') < std::ssize(inside) / 2);
    CHECK(results(Options::Memory::external) == inside);
    CHECK(results(Options::Memory::external_timing) == inside);
}

TEST_CASE(
    "with its own DRAM it takes the command's cycles, and is done at that time and no sooner") {
    for (const Kernel& kernel : {small_gemm("kohakutpu"), small_gemm("h200"),
                                 small_gemm("a100", {"l2.misses_in_flight=4"})}) {
        std::vector<sc_time> last_waits;
        for (const sc_time::value_type quantum : {1, 1'000'000'000}) {
            Platform platform(kernel.machine, {.quantum = sc_time::from_value(quantum)});
            platform.boot([&] {
                const sc_time period = platform.accelerator.period();
                sc_core::wait(123, sc_core::SC_NS);
                CHECK(platform.cpu.load(kernel.bytes));
                CHECK(platform.cpu.status() == Status::ready);
                CHECK(platform.cpu.command(Command::start));
                sc_core::wait(period * (kernel.cycles.real() - 1));
                CHECK(platform.cpu.status() == Status::running);
                CHECK(platform.cpu.get(kCycles) < kernel.cycles.count());
                CHECK(platform.cpu.get(kStagesDone) <
                      decode_program(kernel.bytes, "gemm").stages.size());
                const sc_time before = time_now();
                sc_core::wait(platform.accelerator.done());
                last_waits.push_back(sc_core::sc_time_stamp() - before);
                // In-order cores still have acknowledgements on their way when their clock stops.
                if (kernel.machine.core().interlocks) CHECK(last_waits.back() == period);
                CHECK(platform.cpu.get(kCycles) == kernel.cycles.count());
            });
            platform.check_values();
        }
        CHECK(last_waits[0] == last_waits[1]);
    }
}

TEST_CASE("one module runs a program again, and then another; its L2 stays warm") {
    for (const char* config : {"kohakutpu", "h200"}) {
        const Kernel gemm = small_gemm(config);
        const Kernel softmax(config, {}, {"softmax", "--dim", "m=16,n=64"});
        Platform platform(gemm.machine, {.memory = Options::Memory::external});
        platform.boot([&] {
            CHECK(platform.cpu.load(gemm.bytes));
            const sc_time first = platform.start_and_wait();
            const sc_time second = platform.start_and_wait();
            CHECK((gemm.machine.has_cache() ? second < first : second == first));
            CHECK(platform.cpu.get(kMismatches) == 0);
            CHECK(platform.cpu.load(softmax.bytes));
            platform.start_and_wait();
        });
        platform.check_values();
    }
}

TEST_CASE("accelerators of different kinds and clocks run side by side in one platform") {
    const Kernel fpga = small_gemm("kohakutpu");
    const Kernel gpu = small_gemm("h200");
    Platform platform(fpga.machine, {.memory = Options::Memory::external});
    Accelerator other("other", gpu.machine);
    Host driver("driver",
                [&](Host& own) { CHECK((own.load(gpu.bytes) && own.command(Command::start))); });
    driver.socket.bind(other.host);
    CHECK(platform.run(fpga.bytes).figures.cycles == fpga.cycles);
    CHECK(other.result().figures.cycles == gpu.cycles);
}

TEST_CASE("with channel addresses, each socket sees a dense range of its own") {
    const Kernel kernel = small_gemm("h200", {"gmem.channels=4"});
    const FreshKernel fresh;
    Accelerator accelerator("accelerator", kernel.machine,
                            {.memory = Options::Memory::external, .channel_addresses = true});
    const Tensor last = decode_program(kernel.bytes, "gemm").tensors.back();
    std::deque<example::Memory> memories;
    for (auto& channel : accelerator.memory) {
        memories.emplace_back(
            sc_core::sc_gen_unique_name("memory"),
            [](const Payload& /*payload*/) { return sc_time(50, sc_core::SC_NS); });
        memories.back().size =
            (last.address + last.size.count()) / 4 + 2 * kernel.machine.l2.line.count();
        channel.bind(memories.back().socket);
    }
    Host driver("driver",
                [&](Host& own) { CHECK((own.load(kernel.bytes) && own.command(Command::start))); });
    driver.socket.bind(accelerator.host);
    sc_core::sc_start();
    CHECK(accelerator.status() == Status::done);
    CHECK(accelerator.message().empty());
}

TEST_CASE("a bad access or program gets an error response and a message, and does no harm") {
    Platform platform(load_machine("kohakutpu"));
    Host& cpu = platform.cpu;
    platform.boot([&] {
        const auto fails = [&](bool succeeded, const char* why) {
            CHECK(!succeeded);
            CHECK(contains(cpu.message(), why));
        };
        CHECK(cpu.status() == Status::empty);
        fails(cpu.command(Command::start), "no program is loaded");
        fails(cpu.set(kCommand, 9), "9 is no command");
        fails(cpu.set(kCycles, 1), "can only be read");
        fails(cpu.set(kProgramBytes, ~std::uint64_t{0}), "may have 1 GiB");
        fails(cpu.write(kStatus + 1, "abcd"), "use 4 or 8, aligned");
        fails(cpu.write(0x800, "abcd"), "no register is at 0x800");
        fails(cpu.write(kProgramWindow, "abcd"), "has 0 bytes");
        fails(cpu.write(kMemoryWindow + (Count{64} << 30) - 2, "abcd"), "that memory ends at");
        fails(cpu.write(~std::uint64_t{0}, "abcd"), "that memory ends at");
        fails(cpu.load("grid { fill entries=999 }"), "L1 overflows");
        CHECK(cpu.status() == Status::refused);

        CHECK(cpu.load("grid { fill entries=8 }"));
        const std::uint32_t start = 2;
        CHECK(cpu.write(kCommand, {reinterpret_cast<const char*>(&start), sizeof start}));
        fails(cpu.command(Command::load), "a program is running");
        fails(cpu.write(kMemoryWindow, "abcd"), "while it runs");
        sc_core::wait(platform.accelerator.done());
        CHECK(cpu.status() == Status::done);
        CHECK(cpu.get(kGmemReadBytes) == 8 * 256);
    });
}

TEST_CASE("options that make no sense are refused") {
    CHECK_THROWS_AS(Platform(load_machine("h200"), {.transactions_in_flight = 0}), InputError);
}

TEST_CASE("a fault ends the run with its message, and the platform goes on") {
    const auto fault = [](Options::Memory where, const std::string& program) {
        Platform platform(load_machine("kohakutpu"), {.memory = where});
        if (platform.memory) platform.memory->size = 1024;
        platform.boot([&] {
            CHECK(platform.cpu.load(program));
            platform.start_and_wait();
            CHECK(platform.cpu.status() == Status::faulted);
            CHECK(!platform.cpu.command(Command::start));
        });
        return platform.accelerator.message();
    };
    CHECK(contains(fault(Options::Memory::internal, "round { await (1,1) 1 }"), "deadlock"));
    CHECK(contains(fault(Options::Memory::external_timing, "grid { fill entries=8 }"),
                   "answered TLM_ADDRESS_ERROR_RESPONSE to a read of 256 bytes at 0x400"));
    CHECK(contains(fault(Options::Memory::external, "grid { drain to=4096 subtiles=1 }"),
                   "transport_dbg moved nothing"));
}

}  // namespace
}  // namespace tpusim::test
