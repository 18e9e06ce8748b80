#include "hw/program/instruction_stream.hpp"

#include "isa/base/error.hpp"

namespace tpusim {
namespace {

/// Works out each kind of instruction's operands.
struct OperandReader {
    Issued& issued;
    Indices indices;

    void read_destination(const Destination& destination) const {
        const auto* window = std::get_if<Window>(&destination);
        issued.address = window != nullptr ? window->address.at(indices)
                                           : std::get<Transfer>(destination).offset.at(indices);
    }
    void operator()(const Fill& fill) const {
        issued.address = fill.from.address.at(indices);
        (fill.side == Side::a ? issued.l1_a : issued.l1_b) = fill.to.at(indices);
    }
    void operator()(const Gemm& gemm) const {
        issued.l1_a = gemm.a.at(indices);
        issued.l1_b = gemm.b.at(indices);
        issued.accumulator = gemm.into.at(indices);
        issued.accumulate = gemm.accumulate.at(indices) != 0;
        if (gemm.emit) read_destination(*gemm.emit);
    }
    void operator()(const Drain& drain) const {
        issued.accumulator = drain.from.at(indices);
        read_destination(drain.to);
    }
    void operator()(const VectorCode& /*code*/) const {}
    void operator()(const DescriptorBase& base) const { issued.address = base.base.at(indices); }
    void operator()(const DescriptorDimension& /*dimension*/) const {}
    void operator()(const VectorRun& run) const {
        issued.vector_l1 = run.takes.at(indices);
        (run.fed_side == Side::a ? issued.l1_a : issued.l1_b) = run.feeds.at(indices);
    }
};

}  // namespace

InstructionStream::InstructionStream(const Body& body, Code code, Indices outer)
    : code_(code), frames_{{&body}}, indices_(outer.begin(), outer.end()) {
    advance();
}

InstructionStream::InstructionStream(const Grid& grid, Count core, Count cores, Code code)
    : code_(code),
      grid_(&grid),
      cores_(cores),
      next_instance_(core),
      frames_{{&grid.setup}},
      indices_(kFirstGridIndex + grid.dimensions.size()) {
    current_.core = core;
    advance();
}

void InstructionStream::advance() {
    if (code_ == Code::word_by_word && !done()) {
        const auto* block = current_.as<VectorCode>();
        current_.opens_instance = false;
        if (block != nullptr && ++current_.address < std::ssize(block->words)) return;
    }
    // Loops that issue nothing take no simulated time, so no cycle limit would end them.
    constexpr Count kMostEmptyTrips = 100'000'000;
    for (Count empty_trips = 0; empty_trips < kMostEmptyTrips; ++empty_trips) {
        if (frames_.empty() && !open_next_instance()) {
            current_.instruction = nullptr;
            return;
        }
        Frame& frame = frames_.back();
        if (frame.next == frame.body->size()) {
            leave_or_repeat();
            continue;
        }
        const Node& node = (*frame.body)[frame.next++];
        if (const auto* loop = std::get_if<Loop>(&node.content)) {
            if (const Count trips = loop->trips.at(indices_); trips > 0) {
                frames_.push_back({&loop->body, 0, trips});
                indices_.push_back(0);
            }
            continue;
        }
        const auto& instruction = std::get<Instruction>(node.content);
        const auto* block = std::get_if<VectorCode>(&instruction.operation);
        if (block != nullptr && block->words.empty()) continue;
        issue(instruction);
        return;
    }
    refuse("over 100 million trips in a row issue no instruction; remove the empty loop");
}

bool InstructionStream::open_next_instance() {
    if (grid_ == nullptr || next_instance_ >= grid_->instances()) return false;
    indices_[kWaveIndex] = next_instance_ / cores_;
    Count rest = next_instance_;
    for (std::size_t i = grid_->dimensions.size(); i-- > 0;) {
        indices_[kFirstGridIndex + i] = rest % grid_->dimensions[i].size;
        rest /= grid_->dimensions[i].size;
    }
    next_instance_ = checked_add(next_instance_, cores_);
    instance_unopened_ = true;
    frames_.push_back({&grid_->body});
    return true;
}

void InstructionStream::leave_or_repeat() {
    Frame& frame = frames_.back();
    if (frame.trips > 0 && ++indices_.back() < frame.trips) {
        frame.next = 0;
        return;
    }
    if (frame.trips > 0) indices_.pop_back();
    frames_.pop_back();
}

void InstructionStream::issue(const Instruction& instruction) {
    current_ = {
        .instruction = &instruction, .core = current_.core, .opens_instance = instance_unopened_};
    instance_unopened_ = false;
    std::visit(OperandReader{current_, indices_}, instruction.operation);
}

}  // namespace tpusim
