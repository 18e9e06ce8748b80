#include "analytic/kohakutpu/plan.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/vector/issue_clock.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim::kohakutpu {
namespace {

// Register stages, counted in the Verilog; docs/model-mesh.md lists them.
/// Between an entry's last word from memory and its first word out, the quantiser aside.
constexpr double kEntryTurnaround = 5;
/// A burst of results takes a header and an idle cycle besides its words.
constexpr double kBurstOverhead = 2;
/// From the accumulator's output through the result queue to the link.
constexpr double kResultPath = 8;
/// From a walk's first word to the link.
constexpr double kRequestPath = 3;
constexpr double kStorePath = 5;
/// An accumulator takes a sub-tile of two words from a peer in three cycles.
constexpr double kPeerWordCycles = 1.5;

bool is_staged(const Affine& address) { return address.constant() >= kStagingBase; }

Access contiguous(const Window& window, double words, Count accesses) {
    return {is_staged(window.address), words, real(accesses), words * kWordBytes.real()};
}

/// The mean distance from one word of a walk to the next, each counted up to `most`.
double mean_stride(const WalkDescriptor& descriptor, double most) {
    double sum = 0;
    double rewind = 0;
    double steps = real(descriptor.words());
    for (int i = 0; i < vec::kDimensions; ++i) {
        const double bound = real(std::max<Count>(descriptor.bounds[i], 1));
        const double stride = real(descriptor.strides[i]);
        steps /= bound;
        sum += steps * (bound - 1) * std::min(std::abs(stride - rewind), most);
        rewind += stride * (bound - 1);
    }
    return sum / real(descriptor.words());
}

double words_in(Bytes bytes) { return real(ceil_div(bytes.count(), kWordBytes.count())); }

class Planner {
public:
    Planner(Plan& plan, const Rates& rates, VectorTracker& vector_core)
        : plan_(plan), rates_(rates), machine_(*rates.machine), vector_core_(vector_core) {}

    void add(const Body& body, int position) {
        for (const Node& node : body) {
            if (const auto* loop = std::get_if<Loop>(&node.content)) {
                repeat({&loop->trips, 0, position}, [&] { add(loop->body, position + 1); });
                continue;
            }
            instruction_ = &std::get<Instruction>(node.content);
            std::visit([this](const auto& operation) { price(operation); },
                       instruction_->operation);
        }
    }

private:
    template <typename Action>
    void push(Action action, double flits = 0) {
        plan_.push_back({action, instruction_->id, instruction_->unit(), flits});
    }

    template <typename Inside>
    void repeat(Repeat loop, Inside inside) {
        const std::size_t start = plan_.size();
        plan_.push_back({loop});
        inside();
        std::get<Repeat>(plan_[start].action).length = plan_.size() - start;
        plan_.push_back({EndRepeat{}});
    }

    void price(const Fill& fill) {
        const NumberFormat held = machine_.cluster.formats.front();
        const bool quantised = fill.format == NumberFormat::fp16 && held == NumberFormat::mxfp7;
        const double words = words_in(machine_.entry_bytes(fill.format));
        const double entry_words = quantised ? words_in(machine_.entry_bytes(held)) : words;
        const double receivers = real(fill.share + std::ssize(fill.peers));
        const Access access = contiguous(fill.from, words, fill.entries);
        const Service service = rates_.entries(access, entry_words * receivers, quantised);
        const double tail = kEntryTurnaround + entry_words +
                            (quantised ? machine_.port.quantiser_cycles.real() : 0);
        push(FillEntries{&fill, service.cycles, tail, service.each * real(fill.entries),
                         entry_words, service.path_bound,
                         rates_.entry_read(access, entry_words * receivers, quantised)},
             1);
        if (rates_.follows_reads) push(EndFill{});
    }

    void price(const Gemm& gemm) {
        const Machine::Cluster& cluster = machine_.cluster;
        const Count tile = gemm.gm * gemm.gn;
        const double step = rates_.step;
        Sweep sweep;
        sweep.narrow = tile < cluster.reuse_cycles.count();
        sweep.stepping = real(tile * gemm.nk) * step;
        const double pace =
            std::max(step, gemm.nk > 1 ? real(ceil_div(cluster.reuse_cycles.count(), tile)) : 0);
        sweep.cycles = std::ceil((real(tile * gemm.nk) - 1) * pace + step);
        if (gemm.emit) {
            const Count words = tile * result_words(NumberFormat::fp16, *gemm.emit);
            sweep.emit = results(words, real(tile) * pace / real(words), *gemm.emit);
            sweep.emit_after =
                real(tile * (gemm.nk - 1)) * pace + cluster.array_latency.real() +
                cluster.accumulator_latency.real() + kResultPath +
                sweep.emit->first_burst * std::max(1.0, real(tile) * pace / real(words));
        }
        push(sweep, 1);
    }

    void price(const Drain& drain) {
        if (!drain.fused) {
            const Count words = drain.subtiles * result_words(drain.format, drain.to);
            push(ReadOut{results(words, 1, drain.to), real(words)}, 1);
        }
        push(EndDrain{}, drain.fused ? 1 : 0);
    }

    void price(const VectorRun& run) {
        push(StartRun{}, 1);
        for (const RunPart& part : vector_core_.run(run.pc).parts) {
            const auto segments = [&] {
                for (const RunSegment& segment : part.segments) price(segment);
            };
            if (part.times == 1) {
                segments();
            } else {
                repeat({nullptr, part.times}, segments);
            }
        }
        push(EndRun{});
    }

    void price(const RunSegment& segment) {
        push(Compute{segment.compute.real(), segment.stalled.real()});
        if (segment.end == SegmentEnd::barrier || segment.end == SegmentEnd::halt) {
            push(AwaitWords{});
            push(Compute{segment.closing.real()});
            return;
        }
        const bool reads = segment.end == SegmentEnd::fill;
        if (reads && machine_.vector.issue == VectorIssue::serial) push(AwaitWords{});
        const double lead =
            machine_.vector.walk_cycles.real() + (reads ? kRequestPath : kStorePath);
        WalkWords walk{walked(segment), reads, segment.closing.real(), lead};
        if (reads && rates_.follows_reads) walk.read = rates_.word_read(access_of(segment.walk));
        push(walk);
        push(EndWalk{});
    }

    template <typename Envelope>
    void price(const Envelope& /*envelope*/) {
        vector_core_.load(instruction_->operation);
        const auto* code = std::get_if<VectorCode>(&instruction_->operation);
        push(Envelopes{}, code != nullptr ? real(std::ssize(code->words)) : 1);
    }

    [[nodiscard]] Count result_words(NumberFormat format, const Destination& to) const {
        const auto* transfer = std::get_if<Transfer>(&to);
        const bool adds = transfer != nullptr && transfer->buffer == Buffer::accumulator;
        const Bytes bytes = machine_.subtile_bytes(adds ? NumberFormat::fp32 : format);
        return ceil_div(bytes.count(), kWordBytes.count());
    }

    /// A cluster's results, one word every `word_cycles`, cut into bursts.
    [[nodiscard]] FlitStream results(Count words, double word_cycles, const Destination& to) const {
        const Count burst = std::min(words, machine_.cluster.burst_words);
        const Count whole = words / burst;
        const Count rest = words % burst;
        FlitStream stream;
        stream.bursts = real(ceil_div(words, burst));
        stream.flits = real(words) + stream.bursts;
        stream.first_burst = real(burst);
        stream.sending = std::max(real(words) + (stream.bursts - 1) * kBurstOverhead,
                                  real(words - burst) * word_cycles + real(burst));
        if (const auto* transfer = std::get_if<Transfer>(&to)) {
            stream.delivery =
                delivery(transfer->unit, transfer->buffer, transfer->signal || !transfer->unit,
                         real(words) / stream.bursts);
            if (transfer->mesh && transfer->unit)
                stream.far = {*transfer->mesh, *transfer->unit, transfer->via, real(burst + 1)};
            return stream;
        }
        if (const std::optional<Coord> port = std::get<Window>(to).far_port)
            stream.far = {far_mesh(to).value_or(0), *port, std::nullopt, real(burst + 1)};
        const Access access = contiguous(std::get<Window>(to), real(burst), whole);
        const Service service = rates_.write_burst(access);
        const double burst_cycles = service.cycles;
        stream.path_bound = service.path_bound;
        stream.work = real(whole) * burst_cycles;
        if (rest > 0)
            stream.work +=
                rates_.write_burst({access.staged, real(rest), access.count, access.stride}).cycles;
        stream.held = rates_.bursts_held(burst) * burst_cycles;
        stream.acknowledging = rates_.acknowledging(access.staged);
        stream.on_bus = rates_.bus_write(access);
        return stream;
    }

    [[nodiscard]] Delivery delivery(std::optional<Coord> unit, Buffer buffer, bool signals,
                                    double burst_words) const {
        if (buffer != Buffer::accumulator) {
            return {unit, burst_words + (signals ? 2 : 1), false, signals};
        }
        // Between bursts the accumulator has to fall idle before it opens again.
        const Machine::Cluster& cluster = machine_.cluster;
        const double reopening = (cluster.accumulator_latency + cluster.reuse_cycles).real();
        return {unit, burst_words * kPeerWordCycles + reopening, true, signals};
    }

    [[nodiscard]] Access access_of(const Walk& walk) const {
        const bool staged =
            walk.descriptor.base != nullptr && is_staged(walk.descriptor.base->base);
        return {staged, 1, real(walk.words),
                mean_stride(walk.descriptor, machine_.dram.row.real())};
    }

    [[nodiscard]] FlitStream walked(const RunSegment& segment) const {
        const Walk& walk = segment.walk;
        const double words = real(walk.words);
        FlitStream stream{words, words, (words - 1) * kWalkCyclesPerWord};
        if (segment.end == SegmentEnd::send) {
            const auto buffer = static_cast<Buffer>(std::min(walk.word.buffer(), 2));
            stream = {1, words + 1, stream.sending + 1, stream.sending + 1};
            stream.delivery = delivery(walk.word.unit(), buffer, walk.word.signal(), words);
            const Place* place = walk.descriptor.base;
            const auto base =
                interlink::SendBase::decode(place != nullptr ? place->base.constant() : 0);
            if (base.is_remote())
                stream.far = {base.mesh, base.far_unit, walk.word.unit(), stream.flits};
            return stream;
        }
        const Access access = access_of(walk);
        if (segment.end == SegmentEnd::fill) {
            const Service service = rates_.single_words(access);
            stream.work = service.cycles;
            stream.round_trip = service.alone;
            stream.streaming = std::min(service.cycles, service.each * words);
            stream.path_bound = service.path_bound;
            stream.held = real(machine_.port.queue_flits) * service.each;
            return stream;
        }
        const Service word = rates_.write_burst(access);
        stream = {words,
                  2 * words,
                  stream.sending + 1,
                  1,
                  words * word.cycles,
                  rates_.bursts_held(1) * word.cycles,
                  rates_.acknowledging(access.staged),
                  word.path_bound};
        stream.on_bus = rates_.bus_write(access);
        return stream;
    }

    Plan& plan_;
    const Rates& rates_;
    const Machine& machine_;
    VectorTracker& vector_core_;
    const Instruction* instruction_ = nullptr;
};

}  // namespace

bool is_path_bound(const Task& task) {
    if (const auto* fill = std::get_if<FillEntries>(&task.action)) return fill->path_bound;
    if (const auto* drain = std::get_if<ReadOut>(&task.action)) return drain->stream.path_bound;
    if (const auto* walk = std::get_if<WalkWords>(&task.action)) return walk->stream.path_bound;
    const auto* sweep = std::get_if<Sweep>(&task.action);
    return sweep != nullptr && sweep->emit && sweep->emit->path_bound;
}

void extend_plan(Plan& plan, const Body& body, int position, const Rates& rates,
                 VectorTracker& vector_core) {
    Planner(plan, rates, vector_core).add(body, position);
}

}  // namespace tpusim::kohakutpu
