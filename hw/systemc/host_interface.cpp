#include "hw/systemc/host_interface.hpp"

#include <cstring>

#include "isa/base/error.hpp"
#include "isa/formats/load.hpp"

namespace tpusim {

using host::Status;

HostInterface::HostInterface(const sc_core::sc_module_name& name, Chip& chip)
    : sc_module(name), chip_(chip) {
#if SC_VERSION_MAJOR < 3
    SC_HAS_PROCESS(HostInterface);
#endif
    SC_METHOD(begin_run);
    sensitive << begins_;
    dont_initialize();
    SC_METHOD(end_run);
    sensitive << ends_;
    dont_initialize();
}

HostInterface::Response HostInterface::fail(Response response, std::string why) {
    // A fault's message is worth more than one about the access that follows it.
    if (status_ != Status::faulted) message_ = std::move(why);
    return response;
}

HostInterface::Response HostInterface::access(tlm::tlm_generic_payload& payload,
                                              const sc_core::sc_time& delay) {
    if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return tlm::TLM_OK_RESPONSE;
    if (payload.get_byte_enable_ptr() != nullptr) {
        return fail(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE, "the host socket takes no byte enables");
    }
    const unsigned width = payload.get_streaming_width();
    if (width != 0 && width < payload.get_data_length()) {
        return fail(tlm::TLM_BURST_ERROR_RESPONSE,
                    "the host socket does not stream; make the streaming width the data's length");
    }
    return route({payload.get_address(),
                  {payload.get_data_ptr(), payload.get_data_length()},
                  payload.is_write()},
                 delay);
}

bool HostInterface::debug_access(tlm::tlm_generic_payload& payload) {
    if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return false;
    if (payload.is_write() && payload.get_address() < host::kMessageWindow) return false;
    std::string kept = message_;
    const Response response = route({payload.get_address(),
                                     {payload.get_data_ptr(), payload.get_data_length()},
                                     payload.is_write()},
                                    sc_core::SC_ZERO_TIME);
    message_ = std::move(kept);
    return response == tlm::TLM_OK_RESPONSE;
}

HostInterface::Response HostInterface::route(const Access& access, const sc_core::sc_time& delay) {
    if (access.address >= host::kMemoryWindow) return access_memory(access);
    if (access.address >= host::kProgramWindow)
        return access_text(access, host::kProgramWindow, window_);
    if (access.address < host::kMessageWindow) return access_register(access, delay);
    if (access.write) return fail(tlm::TLM_COMMAND_ERROR_RESPONSE, "the message cannot be written");
    return access_text(access, host::kMessageWindow, message_);
}

HostInterface::Response HostInterface::access_text(const Access& access, std::uint64_t base,
                                                   std::string& text) {
    const std::uint64_t offset = access.address - base;
    if (offset + access.data.size() > text.size()) {
        return fail(tlm::TLM_ADDRESS_ERROR_RESPONSE,
                    fmt::format("the window at {:#x} has {} bytes, and the access ends at byte {}; "
                                "its size is in kProgramBytes or kMessageBytes",
                                base, text.size(), offset + access.data.size()));
    }
    if (access.write) {
        std::copy(access.data.begin(), access.data.end(), text.data() + offset);
    } else {
        std::copy_n(text.data() + offset, access.data.size(), access.data.begin());
    }
    return tlm::TLM_OK_RESPONSE;
}

HostInterface::Response HostInterface::access_memory(const Access& access) {
    if (status_ == Status::running) {
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE,
                    "memory is the program's while it runs; wait for the done event");
    }
    const Machine& machine = chip_.context.machine;
    const std::uint64_t address = access.address - host::kMemoryWindow;
    const std::uint64_t end = address >= kOnChipBase
                                  ? kOnChipBase + machine.addressed_store_size().count()
                                  : machine.gmem.size.count();
    if (address > end || access.data.size() > end - address) {
        return fail(tlm::TLM_ADDRESS_ERROR_RESPONSE,
                    fmt::format("{} has no {} bytes at address {:#x}; that memory ends at {:#x}",
                                machine.name, access.data.size(), address, end));
    }
    try {
        MemoryContents& memory = chip_.context.memory;
        if (access.write) {
            memory.write(static_cast<Count>(address), access.data);
            memory.flush();
        } else {
            memory.read(static_cast<Count>(address), access.data);
        }
    } catch (const MachineFault& fault) {
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE, fault.what());
    }
    return tlm::TLM_OK_RESPONSE;
}

Cycles HostInterface::elapsed() const {
    return chip_.scheduler.cycle_at(sc_core::sc_time_stamp()) - first_cycle_;
}

std::optional<std::uint64_t> HostInterface::read_register(std::uint64_t address) const {
    const Figures& figures = result_.figures;
    switch (address) {
        case host::kCommand: return 0;
        case host::kStatus: return static_cast<std::uint64_t>(status_);
        case host::kProgramBytes: return window_.size();
        case host::kMessageBytes: return message_.size();
        case host::kCycles:
            return (run_ ? std::min(run_->cycles(), elapsed()) : figures.cycles).count();
        case host::kStagesDone:
            return run_ ? run_->stages_done_by(elapsed()) : figures.stages.size();
        case host::kValuesChecked: return result_.check ? result_.check->values : 0;
        case host::kMismatches: return result_.check ? result_.check->mismatches : 0;
        case host::kGmemReadBytes: return figures.counters.gmem_read_bytes;
        case host::kGmemWriteBytes: return figures.counters.gmem_write_bytes;
        case host::kLinkTransfers: return figures.counters.link_transfers;
        default: return std::nullopt;
    }
}

HostInterface::Response HostInterface::access_register(const Access& access,
                                                       const sc_core::sc_time& delay) {
    constexpr std::uint64_t kWhole = sizeof(std::uint64_t);
    constexpr std::uint64_t kLargestProgram = std::uint64_t{1} << 30;
    const std::uint64_t size = access.data.size();
    if ((size != kWhole && size != kWhole / 2) || access.address % size != 0) {
        return fail(
            tlm::TLM_BURST_ERROR_RESPONSE,
            fmt::format("an access of {} bytes at {:#x} is no register's; use 4 or 8, aligned",
                        size, access.address));
    }
    const std::uint64_t offset = access.address % kWhole;
    const std::uint64_t address = access.address - offset;
    std::optional<std::uint64_t> value = read_register(address);
    if (!value)
        return fail(tlm::TLM_ADDRESS_ERROR_RESPONSE,
                    fmt::format("no register is at {:#x}", address));
    std::uint8_t* bytes = reinterpret_cast<std::uint8_t*>(&*value) + offset;
    if (!access.write) {
        std::memcpy(access.data.data(), bytes, size);
        return tlm::TLM_OK_RESPONSE;
    }
    std::memcpy(bytes, access.data.data(), size);
    // A host of 32 bits writes a command's other half too.
    if (address == host::kCommand) return *value == 0 ? tlm::TLM_OK_RESPONSE : obey(*value, delay);
    if (address != host::kProgramBytes) {
        return fail(tlm::TLM_COMMAND_ERROR_RESPONSE,
                    fmt::format("the register at {:#x} can only be read", address));
    }
    if (*value > kLargestProgram) {
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE,
                    "a program may have 1 GiB; write its data through the memory window");
    }
    window_.assign(*value, '\0');
    return tlm::TLM_OK_RESPONSE;
}

HostInterface::Response HostInterface::obey(std::uint64_t command, const sc_core::sc_time& delay) {
    if (status_ == Status::running || status_ == Status::faulted) {
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE,
                    "a program is running; wait for the done event");
    }
    if (command == static_cast<std::uint64_t>(host::Command::load)) return load();
    if (command != static_cast<std::uint64_t>(host::Command::start)) {
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE,
                    fmt::format("{} is no command; write 1 to load, or 2 to start", command));
    }
    if (status_ != Status::ready && status_ != Status::done) {
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE,
                    "no program is loaded; fill the program window, and write the load command");
    }
    status_ = Status::running;
    message_.clear();
    result_ = {};
    begins_.notify(delay);
    return tlm::TLM_OK_RESPONSE;
}

HostInterface::Response HostInterface::load() {
    try {
        const Context& context = chip_.context;
        program_ = parse_program(window_, "the program window", &context.machine,
                                 context.values ? HostData::keep : HostData::drop);
    } catch (const InputError& error) {
        status_ = Status::refused;
        return fail(tlm::TLM_GENERIC_ERROR_RESPONSE, error.what());
    }
    status_ = Status::ready;
    message_.clear();
    return tlm::TLM_OK_RESPONSE;
}

void HostInterface::begin_run() {
    started_ = sc_core::sc_time_stamp();
    first_cycle_ = chip_.context.origin;
    run_.emplace(chip_, program_, options_, [this] { await_end(); });
    run_->start();
}

// A stage that repeats is simulated once, so the run's cycles may outlast its events. The untimed
// settling between stages works the other way.
void HostInterface::await_end() {
    const Scheduler& clock = chip_.scheduler;
    const Cycles length = std::max(run_->cycles(), clock.now() - first_cycle_);
    const sc_core::sc_time end = started_ + clock.duration_of(length);
    ends_.notify(std::max(end, sc_core::sc_time_stamp()) - sc_core::sc_time_stamp());
}

void HostInterface::end_run() {
    try {
        result_ = run_->take_result();
        status_ = Status::done;
        message_ = result_.check ? result_.check->first : "";
    } catch (const std::exception& error) {
        status_ = Status::faulted;
        message_ = error.what();
    }
    run_.reset();
    done_.notify(sc_core::SC_ZERO_TIME);
}

}  // namespace tpusim
