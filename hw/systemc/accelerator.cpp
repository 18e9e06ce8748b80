#include "hw/systemc/accelerator.hpp"

#include "hw/program/sparse_memory.hpp"
#include "hw/systemc/host_interface.hpp"
#include "hw/systemc/tlm_channel.hpp"
#include "isa/base/error.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

Cycles quantum_of(const AcceleratorOptions& options, const Machine& machine) {
    sc_core::sc_time quantum = options.quantum;
    if (quantum == sc_core::SC_ZERO_TIME) quantum = tlm::tlm_global_quantum::instance().get();
    if (quantum == sc_core::SC_ZERO_TIME) quantum = sc_core::sc_time(10, sc_core::SC_US);
    return Cycles(checked_round(std::min(quantum.to_seconds() * machine.clock_hz, kNever.real())));
}

}  // namespace

struct Accelerator::State {
    State(Accelerator& module, Machine description, const AcceleratorOptions& options)
        : machine(std::move(description)),
          sockets(module.memory, machine, options),
          external(options.memory == AcceleratorOptions::Memory::external
                       ? std::make_unique<TlmContents>(sockets)
                       : nullptr),
          chip(machine, external ? *external : static_cast<MemoryContents&>(internal),
               chip_options(options)),
          host("host_interface", chip) {}

    Chip::Options chip_options(const AcceleratorOptions& options) {
        Chip::Options chosen{.values = options.values, .quantum = quantum_of(options, machine)};
        if (options.memory == AcceleratorOptions::Memory::internal) return chosen;
        chosen.make_channel = [this, options](Chip& owner, int number, MemoryChannel::Bus bus) {
            return std::make_unique<TlmChannel>(owner, sockets, number, bus, external.get(),
                                                options);
        };
        return chosen;
    }

    Machine machine;
    MemorySockets sockets;
    SparseMemory internal;
    std::unique_ptr<TlmContents> external;
    Chip chip;
    HostInterface host;
};

Accelerator::Accelerator(const sc_core::sc_module_name& name, Machine machine,
                         const AcceleratorOptions& options)
    : sc_module(name), host("host"), memory("memory") {
    if (options.transactions_in_flight < 1) {
        refuse("{}: transactions_in_flight is {}; make it 1 or more", this->name(),
               options.transactions_in_flight);
    }
    if (interlink::is_linked(machine)) {
        refuse("{}: an embedded accelerator is one mesh; leave interlink.chain at [0]",
               this->name());
    }
    if (options.memory != AcceleratorOptions::Memory::internal) memory.init(machine.gmem.channels);
    state_ = std::make_unique<State>(*this, std::move(machine), options);
    host.register_b_transport(this, &Accelerator::b_transport);
    host.register_transport_dbg(this, &Accelerator::transport_dbg);
}

Accelerator::~Accelerator() = default;

const sc_core::sc_event& Accelerator::done() const { return state_->host.done(); }
sc_core::sc_time Accelerator::period() const { return state_->chip.scheduler.period(); }
host::Status Accelerator::status() const { return state_->host.status(); }
const std::string& Accelerator::message() const { return state_->host.message(); }
const Simulation& Accelerator::result() const { return state_->host.result(); }

void Accelerator::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    payload.set_response_status(state_->host.access(payload, delay));
}

unsigned Accelerator::transport_dbg(tlm::tlm_generic_payload& payload) {
    return state_->host.debug_access(payload) ? payload.get_data_length() : 0;
}

}  // namespace tpusim
