#include "isa/check/remote_drains.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/range.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim {
namespace {

/// Follows the scripts of one round.
class RemoteDrainChecker {
public:
    explicit RemoteDrainChecker(const Machine& machine) : machine_(machine) {}

    void follow(const MeshScript& script) {
        units_.clear();
        sender_.reset();
        for (const DispatchStep& step : unrolled_steps(script.steps)) {
            if (const auto* kick = std::get_if<Kick>(&step)) {
                kicked_ = kick->unit;
                follow(kick->body);
            } else if (const auto* await = std::get_if<Await>(&step)) {
                Signals& signals = signals_of(await->unit);
                signals.awaited = checked_add(signals.awaited, await->signals);
                if (sender_ == await->unit && signals.awaited >= signals.due) sender_.reset();
            } else if (const auto* move = std::get_if<MoveWords>(&step)) {
                note_read(*move);
            } else if (std::holds_alternative<Barrier>(step)) {
                sender_.reset();
            }
        }
    }

    void finish() const {
        const Count most = most_far_drained_subtiles(machine_);
        for (Count mesh = 0; mesh < interlink::kMostMeshes; ++mesh) {
            if (drained_[mesh] <= most) continue;
            refuse(
                "it drains {} sub-tiles into the memory of mesh {}, whose queues hold {}, so it "
                "may deadlock; use more rounds, or the mover",
                drained_[mesh], mesh, most);
        }
        for (const Interval written : far_writes_) {
            for (const Interval read : reads_) {
                if (read.greatest < written.least || written.greatest < read.least) continue;
                refuse(
                    "it reads {:#x}, which another mesh drains to, and nothing says when that has "
                    "landed; read it in a later round",
                    std::max(read.least, written.least));
            }
        }
    }

private:
    struct Signals {
        Count due = 0;
        Count awaited = 0;
    };

    Signals& signals_of(Coord unit) { return units_[{unit.x, unit.y}]; }

    void follow(const Body& body) {
        for (const Node& node : body) {
            const auto* loop = std::get_if<Loop>(&node.content);
            if (loop == nullptr) {
                follow(std::get<Instruction>(node.content));
                continue;
            }
            const Count trips = loop->trips.at(indices_);
            for (indices_.push_back(0); indices_.back() < trips; ++indices_.back()) {
                follow(loop->body);
            }
            indices_.pop_back();
        }
    }

    void follow(const Instruction& instruction) {
        const auto* code = std::get_if<VectorCode>(&instruction.operation);
        signals_of(kicked_).due += code != nullptr ? std::ssize(code->words) : 1;
        if (const auto* fill = std::get_if<Fill>(&instruction.operation)) {
            reads_.push_back(span(fill->from, machine_.entry_bytes(fill->format) * fill->entries));
        }
        const Destination* destination = destination_of(instruction);
        if (destination == nullptr) return;
        const std::optional<Count> mesh = far_mesh(*destination);
        if (!mesh) return;
        if (sender_ && sender_ != kicked_) {
            refuse(
                "{} sends to another mesh while {} may still do so, which can deadlock the packer; "
                "await the first, and then kick the second",
                to_string(kicked_), to_string(*sender_));
        }
        sender_ = kicked_;
        const auto* window = std::get_if<Window>(destination);
        const auto* drain = std::get_if<Drain>(&instruction.operation);
        if (drain != nullptr && drain->fused) return;
        const auto* gemm = std::get_if<Gemm>(&instruction.operation);
        const Count subtiles = drain != nullptr ? drain->subtiles : gemm->gm * gemm->gn;
        if (window == nullptr) {
            constexpr Count kWordsOfSums = 2;
            const bool sums = std::get<Transfer>(*destination).buffer == Buffer::accumulator;
            return require_whole_packets(sums ? kWordsOfSums * subtiles : subtiles);
        }
        require_whole_packets(subtiles);
        drained_[*mesh] += subtiles;
        far_writes_.push_back(span(*window, kWordBytes * subtiles));
    }

    /// With its header, a burst of a packet's words leaves one flit for a packet of its own.
    void require_whole_packets(Count words) const {
        const Count burst = machine_.cluster.burst_words;
        const Count packet = machine_.interlink.packet_beats;
        for (const Count each : {std::min(words, burst), words % burst}) {
            if (each == 0 || each % packet != 0) continue;
            refuse(
                "a burst of {} words to another mesh ends in a packet of one flit, which the "
                "packer sends too early; raise interlink.packet_beats over cluster.burst_words",
                each);
        }
    }

    [[nodiscard]] Interval span(const Window& window, Bytes size) const {
        const Count address = window.address.at(indices_);
        return {address, address + size.count() - 1};
    }

    void note_read(const MoveWords& move) {
        Interval read{move.from.constant(), move.from.constant() + kWordBytes.count() - 1};
        for (const MoveWords::Dimension& dimension : move.dimensions) {
            (dimension.from_stride < 0 ? read.least : read.greatest) +=
                dimension.from_stride * (dimension.size - 1);
        }
        reads_.push_back(read);
    }

    const Machine& machine_;
    std::vector<Count> indices_ = std::vector<Count>(kFirstGridIndex);
    Coord kicked_;
    std::map<std::pair<int, int>, Signals> units_;
    /// The unit whose turn it is.
    std::optional<Coord> sender_;
    std::array<Count, interlink::kMostMeshes> drained_{};
    std::vector<Interval> far_writes_;
    std::vector<Interval> reads_;
};

}  // namespace

Count most_far_drained_subtiles(const Machine& machine) {
    const Count burst = machine.cluster.burst_words;
    const Count queued_bursts = (machine.noc.buffer_flits + machine.port.queue_flits) / (burst + 1);
    return (queued_bursts + machine.port.write_slots) * burst;
}

void check_remote_drains(const Program& program, const Machine& machine) {
    for (const Stage& stage : program.stages) {
        if (!has_scripts(stage)) continue;
        refusing_at([&] { return "stage " + excerpt(stage.name); },
                    [&] {
                        RemoteDrainChecker checker(machine);
                        for (const MeshScript& script : std::get<Round>(stage.work).scripts) {
                            checker.follow(script);
                        }
                        checker.finish();
                    });
    }
}

}  // namespace tpusim
