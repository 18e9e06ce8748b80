#include "isa/machine/interlink.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::interlink {

bool has_mesh(const Machine& machine, Count mesh) {
    return position_of(machine, mesh) < mesh_count(machine);
}

void require_mesh(std::string_view what, Count mesh, const Machine& machine) {
    if (has_mesh(machine, mesh)) return;
    std::vector<std::string> meshes;
    meshes.reserve(machine.interlink.chain.size());
    for (const Count each : machine.interlink.chain) meshes.push_back(std::to_string(each));
    refuse(
        "{} names mesh {}, and interlink.chain of {} is [{}]; add it there, or name one of those",
        what, mesh, machine.name, join(meshes, ", "));
}

Count position_of(const Machine& machine, Count mesh) {
    const std::vector<Count>& chain = machine.interlink.chain;
    return std::find(chain.begin(), chain.end(), mesh) - chain.begin();
}

std::string name_on_mesh(const Machine& machine, Count mesh, const std::string& name) {
    return mesh_count(machine) == 1 ? name : fmt::format("mesh {} {}", mesh, name);
}

std::string link_resource_name(Count from, Count to) {
    return fmt::format("interlink {}>{}", from, to);
}

SendBase SendBase::decode(Count base) {
    const auto cell = [&](unsigned low) {
        return Coord{static_cast<int>(base >> low & 0xf),
                     static_cast<int>(base >> (low + 4) & 0xf)};
    };
    return {base & 0xffff, cell(16), base >> 24 & 3, cell(26)};
}

Count SendBase::encode() const {
    const auto cell = [](Coord at) { return Count{at.y} << 4 | at.x; };
    return word | cell(acknowledge) << 16 | mesh << 24 | cell(far_unit) << 26;
}

}  // namespace tpusim::interlink
