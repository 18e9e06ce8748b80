#include "hw/build/chip.hpp"

#include "hw/memory/dram/channel.hpp"

namespace tpusim {

Chip::Chip(const Machine& machine, MemoryContents& memory, const Options& options)
    : scheduler(sc_core::sc_gen_unique_name("scheduler"), machine.clock_hz, options.quantum),
      context{machine, scheduler.calendar(), options.values, options.observer, memory} {
    const ChannelFactory make_channel = [&](int number, MemoryChannel::Bus bus) {
        return options.make_channel
                   ? options.make_channel(*this, number, bus)
                   : make_dram_channel(machine, context.calendar, context.requests, bus);
    };
    switch (machine.core_kind) {
        case CoreKind::in_order:
            system = make_in_order_system(context, make_channel, [this] { scheduler.pause(); });
            break;
        case CoreKind::interlocked: system = make_interlocked_system(context, make_channel); break;
    }
}

}  // namespace tpusim
