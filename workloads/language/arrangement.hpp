#pragma once

#include "workloads/language/schedule.hpp"

namespace tpusim::language {

/// How a kernel's instances, which are independent, are dealt to the units.
struct Arrangement {
    /// A dimension of the program's grid. It adds `step` times its index to the kernel's.
    struct Part {
        std::string name;
        std::size_t index = 0;
        Count size = 1;
        Count step = 1;
        bool operator==(const Part&) const = default;
    };
    /// So many instances along an index read the tiles that do not depend on it once between them.
    struct Team {
        std::size_t index = 0;
        Count size = 1;
        bool operator==(const Team&) const = default;
    };

    /// The last runs fastest.
    std::vector<Part> parts;
    /// Its members are neighbours, and those of the crossing team are as many apart.
    Team team;
    Team crossing;
    /// This index counts down.
    std::optional<std::size_t> reversed;
    /// Each instance takes that index counting down, and then counting up. So the two together are
    /// equally long in all.
    bool paired = false;
    /// 0 is all.
    Count units = 0;

    bool operator==(const Arrangement&) const = default;
};

/// The few that are worth pricing.
std::vector<Arrangement> arrangements_of(const TileProgram& program, const Schedule& schedule,
                                         const Machine& machine);

}  // namespace tpusim::language
