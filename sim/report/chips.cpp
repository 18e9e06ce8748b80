#include "sim/report/chips.hpp"

#include <fmt/core.h>

#include "isa/machine/chip_network.hpp"
#include "sim/report/table.hpp"

namespace tpusim {

std::string linked_chips_text(const Findings& findings) {
    const Count chips = findings.machine.chips.count;
    if (chips == 1) return "";
    std::string text = "  " + chips_text(findings.machine);
    if (findings.simulation) {
        const Count simulated = findings.simulation->chips_simulated;
        text += simulated == chips ? ", all simulated"
                                   : fmt::format(", {} simulated and the rest alike", simulated);
    }
    const ByCause& cycles =
        (findings.simulation ? findings.simulation->figures : findings.prediction.figures).by_cause;
    return fmt::format("{}; {} of the time is communication; counts are one chip's\n", text,
                       share_text(cycles[Cause::communication].real(), cycles.total().real()));
}

Json linked_chips_json(const Findings& findings) {
    Json json = Json::object().set("count", findings.machine.chips.count);
    if (findings.simulation) json.set("simulated", findings.simulation->chips_simulated);
    return json;
}

}  // namespace tpusim
