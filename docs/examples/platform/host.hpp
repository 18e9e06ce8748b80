#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <systemc>

#include <functional>
#include <string>

#include "hw/systemc/registers.hpp"

namespace example {

/// A processor that runs one function as its software, with a driver for an accelerator.
class Host : public sc_core::sc_module {
public:
    tlm_utils::simple_initiator_socket<Host> socket{"socket"};

    Host(const sc_core::sc_module_name& name, std::function<void(Host&)> software)
        : sc_module(name), software_(std::move(software)) {
#if SC_VERSION_MAJOR < 3
        SC_HAS_PROCESS(Host);
#endif
        SC_THREAD(run);
    }

    tlm::tlm_response_status access(tlm::tlm_command command, std::uint64_t address, void* data,
                                    std::size_t length) {
        tlm::tlm_generic_payload payload;
        payload.set_command(command);
        payload.set_address(address);
        payload.set_data_ptr(static_cast<unsigned char*>(data));
        payload.set_data_length(length);
        payload.set_streaming_width(length);
        sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
        socket->b_transport(payload, delay);
        wait(delay);
        return payload.get_response_status();
    }

    bool write(std::uint64_t address, std::string bytes) {
        return access(tlm::TLM_WRITE_COMMAND, address, bytes.data(), bytes.size()) ==
               tlm::TLM_OK_RESPONSE;
    }
    /// Empty where the access fails.
    std::string read(std::uint64_t address, std::size_t length) {
        std::string bytes(length, '\0');
        return access(tlm::TLM_READ_COMMAND, address, bytes.data(), length) == tlm::TLM_OK_RESPONSE
                   ? bytes
                   : "";
    }

    bool set(tpusim::host::Register which, std::uint64_t value) {
        return access(tlm::TLM_WRITE_COMMAND, which, &value, sizeof value) == tlm::TLM_OK_RESPONSE;
    }
    std::uint64_t get(tpusim::host::Register which) {
        std::uint64_t value = 0;
        access(tlm::TLM_READ_COMMAND, which, &value, sizeof value);
        return value;
    }

    bool command(tpusim::host::Command which) {
        return set(tpusim::host::kCommand, static_cast<std::uint64_t>(which));
    }
    bool load(const std::string& program) {
        return set(tpusim::host::kProgramBytes, program.size()) &&
               write(tpusim::host::kProgramWindow, program) && command(tpusim::host::Command::load);
    }
    tpusim::host::Status status() {
        return static_cast<tpusim::host::Status>(get(tpusim::host::kStatus));
    }
    std::string message() {
        return read(tpusim::host::kMessageWindow, get(tpusim::host::kMessageBytes));
    }

private:
    void run() { software_(*this); }

    std::function<void(Host&)> software_;
};

}  // namespace example
