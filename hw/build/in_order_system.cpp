#include <fmt/format.h>

#include <utility>

#include "hw/build/system.hpp"
#include "hw/kohakutpu/cluster/cluster.hpp"
#include "hw/kohakutpu/dispatch/dispatcher.hpp"
#include "hw/kohakutpu/memory/memory_port.hpp"
#include "hw/kohakutpu/vector/vector_core.hpp"

namespace tpusim {
namespace {

/// One mesh, but for its units.
class InOrderMesh {
public:
    InOrderMesh(Context& context, Count number, interlink::FarWrites& far_writes,
                const ChannelFactory& make_channel, std::function<void()> on_end)
        : fabric(context, number, far_writes),
          memory(fabric, make_channel),
          ports(make_ports()),
          adapter(fabric, ports, memory, link),
          dispatcher(fabric, link, adapter, dispatch_ports(), std::move(on_end)) {}

    /// The cycle of its last flit, beat or DRAM event.
    [[nodiscard]] Cycles last_event() const {
        return std::max({fabric.mesh.monitor().last_crossing, adapter.last_beat_at(),
                         memory.last_dram_event()});
    }

    void add_waits(std::vector<std::string>& waits) const {
        adapter.add_waits(waits);
        waits.push_back(dispatcher.stuck_on());
        for (const auto& port : ports) waits.push_back(port->stuck_on());
        if (const Count flits = fabric.mesh.queued_flits(); flits > 0) {
            waits.push_back(fmt::format("the {} hold {} flits that cannot move",
                                        fabric.name("routers"), flits));
        }
    }

    void collect(SettledFigures& settled) {
        fabric.context.figures.counters.link_transfers +=
            std::exchange(fabric.mesh.monitor().crossings, 0);
        dispatcher.collect();
        for (const auto& port : ports) port->collect();
        memory.collect();
        adapter.collect(settled);
    }

    Fabric fabric;
    MemoryInterface memory;
    DispatchLink link;
    MemoryPorts ports;
    interlink::Adapter adapter;
    Dispatcher dispatcher;

private:
    MemoryPorts make_ports() {
        MemoryPorts made;
        for (const Coord cell : fabric.context.machine.layout.ports()) {
            made.push_back(std::make_unique<MemoryPort>(fabric, memory, link, cell));
        }
        return made;
    }

    [[nodiscard]] std::vector<Module*> dispatch_ports() const {
        std::vector<Module*> by_endpoint(fabric.mesh.endpoint_count());
        for (std::size_t i = 0; i < by_endpoint.size(); ++i) {
            by_endpoint[i] = &port_for(ports, fabric, static_cast<Endpoint>(i));
        }
        return by_endpoint;
    }
};

class InOrderSystem : public System {
public:
    InOrderSystem(Context& context, const ChannelFactory& make_channel, std::function<void()> pause)
        : context_(context), pause_(std::move(pause)) {
        const Layout& layout = context.machine.layout;
        for (const Count number : context.machine.interlink.chain) {
            auto mesh = std::make_unique<InOrderMesh>(context, number, far_writes_, make_channel,
                                                      [this] { host_ends(); });
            Fabric& fabric = mesh->fabric;
            for (const Coord cell : layout.cells_of(Cell::cluster)) {
                units_.push_back(std::make_unique<InOrderCluster>(fabric, cell, units_.size()));
            }
            for (const Coord cell : layout.cells_of(Cell::vector)) {
                units_.push_back(std::make_unique<vec::InOrderCore>(fabric, cell, units_.size()));
            }
            if (!meshes_.empty()) meshes_.back()->adapter.join(mesh->adapter);
            meshes_.push_back(std::move(mesh));
        }
    }

    void start() override {
        far_writes_.clear();
        for (const auto& mesh : meshes_) {
            mesh->fabric.mesh.align_priority(context_.origin);
            mesh->dispatcher.start();
        }
    }

    [[nodiscard]] Cycles end() const override {
        Cycles end = hosts_end();
        if (is_round()) return end;
        for (const auto& mesh : meshes_) end = std::max(end, mesh->memory.writes_landed_at());
        for (const auto& unit : units_) end = std::max(end, unit->quiet_at());
        return end;
    }

    [[nodiscard]] Cycles latest_restart() const override {
        return has_scripts(*context_.stage) && meshes_.size() > 1
                   ? quiet_at() + interlink::kSettleCycles
                   : kNever;
    }

    [[nodiscard]] std::vector<std::string> stuck_on() const override {
        std::vector<std::string> waits;
        for (const auto& mesh : meshes_) mesh->add_waits(waits);
        return waits;
    }

    void collect(bool /*last_stage*/) override {
        SettledFigures settled{.quiet_cycles = quiet_at() - context_.origin};
        for (const auto& mesh : meshes_) mesh->collect(settled);
        context_.figures.settled = settled;
    }

private:
    [[nodiscard]] bool is_round() const {
        return std::holds_alternative<Round>(context_.stage->work);
    }

    /// kNever while any mesh's host has steps left.
    [[nodiscard]] Cycles hosts_end() const {
        Cycles end;
        for (const auto& mesh : meshes_) end = std::max(end, mesh->dispatcher.end());
        return end;
    }

    /// The first cycle after the stage and all its traffic.
    [[nodiscard]] Cycles quiet_at() const {
        Cycles quiet = context_.origin + context_.figures.cycles;
        for (const auto& mesh : meshes_) quiet = std::max(quiet, mesh->last_event() + 1_cy);
        return quiet;
    }

    void host_ends() const {
        if (is_round() && hosts_end() != kNever) pause_();
    }

    Context& context_;
    std::function<void()> pause_;
    interlink::FarWrites far_writes_;
    std::vector<std::unique_ptr<InOrderMesh>> meshes_;
};

}  // namespace

std::unique_ptr<System> make_in_order_system(Context& context, const ChannelFactory& make_channel,
                                             std::function<void()> pause) {
    return std::make_unique<InOrderSystem>(context, make_channel, std::move(pause));
}

}  // namespace tpusim
