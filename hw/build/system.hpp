#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hw/core/unit.hpp"
#include "hw/memory/memory_channel.hpp"

namespace tpusim {

/// A machine's modules, wired together.
class System {
public:
    virtual ~System() = default;

    /// Starts the context's stage at its origin.
    virtual void start() = 0;
    /// The first cycle after the stage. For a round it is known when the scheduler pauses, and for
    /// a grid when no event is left.
    [[nodiscard]] virtual Cycles end() const = 0;
    /// Once no event is left: the next stage starts by this cycle, even if a unit is not quiet.
    [[nodiscard]] virtual Cycles latest_restart() const { return kNever; }
    /// Once no event is left: what the dispatcher and the memory system still wait for.
    [[nodiscard]] virtual std::vector<std::string> stuck_on() const { return {}; }
    /// Adds what its shared resources did to the stage's figures.
    virtual void collect(bool last_stage) = 0;

    [[nodiscard]] const std::vector<std::unique_ptr<Unit>>& units() const { return units_; }

protected:
    std::vector<std::unique_ptr<Unit>> units_;
};

/// `pause` is called in the last cycle of a round.
std::unique_ptr<System> make_in_order_system(Context& context, const ChannelFactory& make_channel,
                                             std::function<void()> pause);
std::unique_ptr<System> make_interlocked_system(Context& context,
                                                const ChannelFactory& make_channel);

}  // namespace tpusim
