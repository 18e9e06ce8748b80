#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hw/kohakutpu/fabric.hpp"

namespace tpusim {

/// What the dispatcher has sent and heard in this stage, by Endpoint.
struct DispatchTally {
    struct PerUnit {
        Count unfinished = 0;
        Count signals = 0;
    };
    std::vector<PerUnit> units;
    Count unfinished = 0;
    /// Absent until a round seeds it, and then a limit on what is sent.
    std::optional<Count> credits;
    /// By the mesh that rang.
    std::array<Count, interlink::kMostMeshes> rings{};

    PerUnit& operator[](Endpoint unit) { return units[static_cast<std::size_t>(unit)]; }
};

/// The host's side of dispatch: which kick comes next, and what must be heard first.
class Schedule {
public:
    enum class Next { kick, move, ring, wait, end };
    /// A move with its addresses worked out, or the mesh to ring.
    struct Action {
        const MoveWords* move = nullptr;
        Count from = 0;
        Count to = 0;
        Count mesh = 0;
    };

    /// For the context's stage. It is empty where the fabric's mesh takes no part.
    static std::unique_ptr<Schedule> make(Fabric& fabric, DispatchTally& tally);
    virtual ~Schedule() = default;

    /// Asked between kicks.
    virtual Next poll() = 0;
    [[nodiscard]] virtual Coord kicked_unit() const = 0;
    /// The kick's next instruction, and whether it is the last.
    virtual std::pair<Issued, bool> take() = 0;
    /// After poll() gave `move` or `ring`.
    [[nodiscard]] virtual Action action() const { return {}; }
    /// After poll() gave `wait`: for what, in words.
    [[nodiscard]] virtual std::string waits_for() const = 0;
};

}  // namespace tpusim
