#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/declare.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::declare {
namespace {

void store_mesh_chain(Machine& machine, std::string_view text) {
    using interlink::kMeshOrder;
    std::string list(text);
    std::ranges::replace_if(
        list, [](char c) { return c == ',' || c == '[' || c == ']'; }, ' ');
    std::vector<Count> chain;
    for (const std::string_view word : words(list)) {
        const std::optional<Count> mesh = parse_integer(word);
        if (!mesh || *mesh < 0 || *mesh >= interlink::kMostMeshes) {
            refuse("'{}' is no mesh; they are 0 to 3, as in [0, 1, 3, 2]", excerpt(word));
        }
        chain.push_back(*mesh);
    }
    if (chain.empty()) refuse("the list is empty; name at least one mesh, as in [0]");
    const auto is_stretch = [&] {
        return std::search(kMeshOrder.begin(), kMeshOrder.end(), chain.begin(), chain.end()) !=
               kMeshOrder.end();
    };
    // A line is the same from either end.
    if (!is_stretch()) std::ranges::reverse(chain);
    if (!is_stretch()) {
        refuse(
            "the switch routes along the order 0, 1, 3, 2, so in any other some packets never "
            "arrive; list a stretch of it, such as [0, 1] or [0, 1, 3, 2]");
    }
    machine.interlink.chain = std::move(chain);
}

}  // namespace

// clang-format off
std::vector<Parameter> interlink_parameters() {
    return {
        custom("interlink.chain", store_mesh_chain,
               {kInOrder, "0", "The meshes, all of one layout, as they stand in a line: a stretch of [0, 1, 3, 2]."}),
        number("interlink.delay", TPUSIM_FIELD(interlink.delay), cycles(0, 1e6),
               {kInOrder, "0 cycles", "Added to every link between meshes, each way."}),
        number("interlink.credits", TPUSIM_FIELD(interlink.credits), count(2, 65536),
               {kInOrder, "64", "Beats that a link may have sent ahead, in each of its two classes."}),
        number("interlink.packet_beats", TPUSIM_FIELD(interlink.packet_beats), count(2, 256),
               {kInOrder, "32", "The most flits that the packer puts in one packet."}),
    };
}
// clang-format on

}  // namespace tpusim::declare
