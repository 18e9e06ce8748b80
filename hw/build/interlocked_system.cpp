#include "hw/build/system.hpp"
#include "hw/core/interlocked/cluster.hpp"
#include "hw/core/interlocked/vector_core.hpp"
#include "hw/memory/l2_cache.hpp"
#include "hw/memory/scratchpad.hpp"
#include "hw/network/crossbar.hpp"
#include "hw/network/packet/packet_network.hpp"
#include "isa/base/error.hpp"

namespace tpusim {
namespace {

std::unique_ptr<MemorySystem> make_memory_system(Context& context,
                                                 const ChannelFactory& make_channel) {
    switch (context.machine.store_kind) {
        case StoreKind::l2: return std::make_unique<L2Cache>(context, make_channel);
        case StoreKind::scratchpad: return std::make_unique<Scratchpad>(context, make_channel);
        case StoreKind::none: return std::make_unique<DirectMemory>(context, make_channel);
        case StoreKind::staging: break;
    }
    refuse("interlocked cores cannot use store.kind {}", name(context.machine.store_kind));
}

std::unique_ptr<Network> make_network(Context& context, Responder& memory) {
    switch (context.machine.network_kind()) {
        case NetworkKind::crossbar: return std::make_unique<Crossbar>(context, memory);
        case NetworkKind::packet: return std::make_unique<PacketNetwork>(context, memory);
        case NetworkKind::flit_mesh: break;
    }
    refuse("interlocked cores cannot use a mesh of single flits");
}

class InterlockedSystem : public System {
public:
    InterlockedSystem(Context& context, const ChannelFactory& make_channel)
        : context_(context),
          memory_(make_memory_system(context, make_channel)),
          network_(make_network(context, *memory_)),
          shared_fills_(context) {
        for (int core = 0; core < context.machine.cluster_count(); ++core) {
            auto cluster = std::make_unique<InterlockedCluster>(context, network_->port(core),
                                                                jobs_, shared_fills_, core);
            clusters_.push_back(cluster.get());
            units_.push_back(std::move(cluster));
        }
        for (InterlockedCluster* cluster : clusters_) {
            auto core = std::make_unique<vec::InterlockedCore>(
                context, *cluster, cluster->stalls().unit(), units_.size());
            cluster->pair_with(*core);
            units_.push_back(std::move(core));
        }
    }

    void start() override {
        const Machine& machine = context_.machine;
        const Stage& stage = *context_.stage;
        const Cycles launched = context_.origin +
                                (stage.awaits_host ? machine.dispatch.host_turnaround : 0_cy) +
                                (machine.dispatch.launch + machine.startup()) * stage.launches;
        for (Count core = 0; core < context_.placement.cores; ++core)
            clusters_[core]->launch(launched);
    }

    [[nodiscard]] Cycles end() const override {
        Cycles end = context_.origin;
        for (const auto& unit : units_) end = std::max(end, unit->quiet_at());
        return end;
    }

    [[nodiscard]] std::vector<std::string> stuck_on() const override {
        return {network_->stuck_on()};
    }

    void collect(bool last_stage) override { memory_->collect(last_stage); }

private:
    Context& context_;
    std::unique_ptr<MemorySystem> memory_;
    std::unique_ptr<Network> network_;
    Pool<CopyJob> jobs_;
    SharedFills shared_fills_;
    std::vector<InterlockedCluster*> clusters_;
};

}  // namespace

std::unique_ptr<System> make_interlocked_system(Context& context,
                                                const ChannelFactory& make_channel) {
    return std::make_unique<InterlockedSystem>(context, make_channel);
}

}  // namespace tpusim
