#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "isa/formats/limits.hpp"
#include "isa/program/program.hpp"

// The one list of each record's fields, which both assembly text and prog.bin follow.
//
// prog.bin knows a field, a variant's alternative and an enumerator by position, and leaves out a
// field at its default. So add new ones last, and never change a default.

namespace tpusim::schema {

/// How assembly text shows a field.
enum class Show : std::uint8_t {
    unless_default,
    always,
    /// Always, and in hexadecimal or from a tensor's name.
    address,
    /// Not as `name=value`: it has a syntax of its own.
    apart,
};

template <typename Owner, typename Value, Show How>
struct Member {
    static constexpr Show show = How;
    std::string_view name;
    Value Owner::*pointer;
};

template <Show How = Show::unless_default, typename Owner, typename Value>
constexpr Member<Owner, Value, How> member(std::string_view name, Value Owner::*pointer) {
    return {name, pointer};
}

template <typename... Members>
struct Record {
    /// Its word in assembly text.
    std::string_view keyword;
    std::tuple<Members...> members;
    constexpr explicit Record(std::string_view word, Members... all)
        : keyword(word), members(all...) {}
};

template <typename T>
inline constexpr auto kRecord = nullptr;

using enum Show;

// clang-format off
template <> inline constexpr auto kRecord<Window> = Record("window",
    member<apart>("address", &Window::address), member("run", &Window::run),
    member("stride", &Window::stride), member("far_port", &Window::far_port));
template <> inline constexpr auto kRecord<Transfer> = Record("send",
    member("unit", &Transfer::unit), member("buffer", &Transfer::buffer),
    member<always>("offset", &Transfer::offset), member("signal", &Transfer::signal),
    member("acknowledge", &Transfer::acknowledge), member("mesh", &Transfer::mesh),
    member("via", &Transfer::via));
template <> inline constexpr auto kRecord<Fill> = Record("fill",
    member<always>("side", &Fill::side), member<always>("from", &Fill::from),
    member<always>("entries", &Fill::entries), member("format", &Fill::format),
    member("to", &Fill::to), member("share", &Fill::share), member("peers", &Fill::peers),
    member("share_stride", &Fill::share_stride));
template <> inline constexpr auto kRecord<Gemm> = Record("gemm",
    member<always>("gm", &Gemm::gm), member<always>("gn", &Gemm::gn),
    member<always>("nk", &Gemm::nk), member("format", &Gemm::format), member("a", &Gemm::a),
    member("b", &Gemm::b), member("into", &Gemm::into), member("accumulate", &Gemm::accumulate),
    member("a_transposed", &Gemm::a_transposed), member("b_transposed", &Gemm::b_transposed),
    member("anchor", &Gemm::anchor), member("emit", &Gemm::emit),
    member("used_m", &Gemm::used_m), member("used_n", &Gemm::used_n),
    member("used_k", &Gemm::used_k),
    member("b_format", &Gemm::b_format));
template <> inline constexpr auto kRecord<Drain> = Record("drain",
    member<always>("subtiles", &Drain::subtiles), member("from", &Drain::from),
    member("format", &Drain::format), member<always>("to", &Drain::to),
    member("fused", &Drain::fused), member("shift", &Drain::shift));
template <> inline constexpr auto kRecord<VectorCode> = Record("code",
    member("address", &VectorCode::address), member<apart>("words", &VectorCode::words));
template <> inline constexpr auto kRecord<DescriptorBase> = Record("desc_base",
    member<always>("descriptor", &DescriptorBase::descriptor),
    member<address>("base", &DescriptorBase::base));
template <> inline constexpr auto kRecord<DescriptorDimension> = Record("desc_dim",
    member<always>("descriptor", &DescriptorDimension::descriptor),
    member<always>("dimension", &DescriptorDimension::dimension),
    member<always>("stride", &DescriptorDimension::stride),
    member<always>("bound", &DescriptorDimension::bound));
template <> inline constexpr auto kRecord<VectorRun> = Record("run",
    member<always>("pc", &VectorRun::pc), member("takes", &VectorRun::takes),
    member("taken_words", &VectorRun::taken_words), member("fed_side", &VectorRun::fed_side),
    member("feeds", &VectorRun::feeds), member("fed_entries", &VectorRun::fed_entries));

template <> inline constexpr auto kRecord<Loop> = Record("for",
    member<apart>("index", &Loop::index), member<apart>("trips", &Loop::trips),
    member<apart>("body", &Loop::body));
template <> inline constexpr auto kRecord<GridDimension> = Record("",
    member<apart>("index", &GridDimension::index), member<apart>("size", &GridDimension::size));
template <> inline constexpr auto kRecord<Grid> = Record("grid",
    member<apart>("dimensions", &Grid::dimensions), member("units", &Grid::units),
    member("on", &Grid::on), member("spatial", &Grid::spatial),
    member<apart>("setup", &Grid::setup), member<apart>("body", &Grid::body));
template <> inline constexpr auto kRecord<SeedCredits> = Record("seed",
    member<apart>("credits", &SeedCredits::credits));
template <> inline constexpr auto kRecord<Kick> = Record("kick",
    member<apart>("unit", &Kick::unit), member<apart>("body", &Kick::body));
template <> inline constexpr auto kRecord<Await> = Record("await",
    member<apart>("unit", &Await::unit), member<apart>("signals", &Await::signals));
template <> inline constexpr auto kRecord<Barrier> = Record("barrier");
template <> inline constexpr auto kRecord<MoveWords::Dimension> = Record("",
    member<always>("size", &MoveWords::Dimension::size),
    member<always>("from_stride", &MoveWords::Dimension::from_stride),
    member<always>("to_stride", &MoveWords::Dimension::to_stride));
template <> inline constexpr auto kRecord<MoveWords> = Record("move",
    member<address>("from", &MoveWords::from), member<address>("to", &MoveWords::to),
    member("dimensions", &MoveWords::dimensions), member("coalesce", &MoveWords::coalesce));
template <> inline constexpr auto kRecord<RingDoorbell> = Record("ring",
    member<apart>("mesh", &RingDoorbell::mesh));
template <> inline constexpr auto kRecord<AwaitRing> = Record("await_ring",
    member<apart>("mesh", &AwaitRing::mesh), member<apart>("rings", &AwaitRing::rings));
template <> inline constexpr auto kRecord<StepLoop> = Record("for",
    member<apart>("index", &StepLoop::index), member<apart>("trips", &StepLoop::trips),
    member<apart>("steps", &StepLoop::steps));
template <> inline constexpr auto kRecord<MeshScript> = Record("mesh",
    member<apart>("mesh", &MeshScript::mesh), member<apart>("steps", &MeshScript::steps));
template <> inline constexpr auto kRecord<Round> = Record("round",
    member<apart>("steps", &Round::steps), member("continues", &Round::continues),
    member<apart>("scripts", &Round::scripts));

template <> inline constexpr auto kRecord<ChipRange> = Record("",
    member<always>("first", &ChipRange::first), member("count", &ChipRange::count));
template <> inline constexpr auto kRecord<ChipAxis> = Record("",
    member<apart>("index", &ChipAxis::index), member<apart>("size", &ChipAxis::size),
    member<apart>("stride", &ChipAxis::stride));
template <> inline constexpr auto kRecord<ChipSend> = Record("send",
    member<always>("peer", &ChipSend::peer), member<address>("from", &ChipSend::from),
    member<address>("to", &ChipSend::to), member<always>("size", &ChipSend::size),
    member<address>("plus", &ChipSend::plus), member("peer_stride", &ChipSend::peer_stride),
    member("signal", &ChipSend::signal));
template <> inline constexpr auto kRecord<SwitchMulticast> = Record("multicast",
    member("axis", &SwitchMulticast::axis), member<address>("from", &SwitchMulticast::from),
    member<address>("to", &SwitchMulticast::to), member<always>("size", &SwitchMulticast::size),
    member("signal", &SwitchMulticast::signal));
template <> inline constexpr auto kRecord<SwitchReduce> = Record("reduce",
    member("axis", &SwitchReduce::axis), member<address>("from", &SwitchReduce::from),
    member<address>("to", &SwitchReduce::to), member<always>("size", &SwitchReduce::size),
    member("signal", &SwitchReduce::signal));
template <> inline constexpr auto kRecord<LocalSum> = Record("sum",
    member<address>("from", &LocalSum::from), member<address>("to", &LocalSum::to),
    member<always>("size", &LocalSum::size), member("parts", &LocalSum::parts),
    member("stride", &LocalSum::stride), member<address>("plus", &LocalSum::plus));
template <> inline constexpr auto kRecord<SignalWait> = Record("wait",
    member("signal", &SignalWait::signal), member("count", &SignalWait::count));
template <> inline constexpr auto kRecord<ExchangeLoop> = Record("for",
    member<apart>("index", &ExchangeLoop::index), member<apart>("trips", &ExchangeLoop::trips),
    member<apart>("body", &ExchangeLoop::body));
template <> inline constexpr auto kRecord<ExchangeView::Dimension> = Record("",
    member<always>("size", &ExchangeView::Dimension::size),
    member<always>("stride", &ExchangeView::Dimension::stride));
template <> inline constexpr auto kRecord<ExchangeView> = Record("view",
    member<address>("address", &ExchangeView::address), member<always>("size", &ExchangeView::size),
    member<address>("of", &ExchangeView::of), member<always>("run", &ExchangeView::run),
    member("dimensions", &ExchangeView::dimensions));
template <> inline constexpr auto kRecord<Exchange> = Record("exchange",
    member<apart>("axes", &Exchange::axes), member("protocol", &Exchange::protocol),
    member("format", &Exchange::format), member("called", &Exchange::called),
    member<apart>("views", &Exchange::views), member<apart>("body", &Exchange::body));

template <> inline constexpr auto kRecord<Stage> = Record("",
    member<apart>("name", &Stage::name), member<apart>("work", &Stage::work),
    member("layer", &Stage::layer), member("repeats", &Stage::repeats),
    member("launches", &Stage::launches), member("op", &Stage::op),
    member("useful_macs", &Stage::useful_macs), member("chips", &Stage::chips),
    member("chip_runs", &Stage::chip_runs),
    member("awaits_host", &Stage::awaits_host));

template <> inline constexpr auto kRecord<HostWrite> = Record("write",
    member<address>("address", &HostWrite::address), member<always>("data", &HostWrite::bytes));
template <> inline constexpr auto kRecord<HostExpect> = Record("expect",
    member<address>("address", &HostExpect::address), member("format", &HostExpect::format),
    member("ulps", &HostExpect::ulps), member("absolute", &HostExpect::absolute),
    member<always>("data", &HostExpect::bytes));
template <> inline constexpr auto kRecord<HostCopy::Dimension> = Record("",
    member<always>("size", &HostCopy::Dimension::size),
    member<always>("from_stride", &HostCopy::Dimension::from_stride),
    member<always>("to_stride", &HostCopy::Dimension::to_stride));
template <> inline constexpr auto kRecord<HostCopy> = Record("copy",
    member<address>("from", &HostCopy::from), member<address>("to", &HostCopy::to),
    member<always>("piece_bytes", &HostCopy::piece_bytes),
    member("dimensions", &HostCopy::dimensions));
template <> inline constexpr auto kRecord<HostStep> = Record("",
    member<apart>("after_stages", &HostStep::after_stages),
    member<apart>("action", &HostStep::action), member("chips", &HostStep::chips));
template <> inline constexpr auto kRecord<Tensor> = Record("tensor",
    member<apart>("name", &Tensor::name), member<address>("address", &Tensor::address),
    member<always>("size", &Tensor::size));
template <> inline constexpr auto kRecord<Serving> = Record("serving",
    member("sequences", &Serving::sequences), member("input_tokens", &Serving::input_tokens),
    member("images", &Serving::images), member("first_token", &Serving::first_token),
    member("decode_steps", &Serving::decode_steps),
    member("decode_stages", &Serving::decode_stages));
template <> inline constexpr auto kRecord<MemoryNeed> = Record("memory",
    member("weights", &MemoryNeed::weights), member("cache", &MemoryNeed::cache),
    member("activations", &MemoryNeed::activations),
    member("assumed_gmem", &MemoryNeed::assumed_gmem));
template <> inline constexpr auto kRecord<CompiledFor> = Record("compiled_for",
    member("subtile", &CompiledFor::subtile));
template <> inline constexpr auto kRecord<Split> = Record("split",
    member("tensor", &Split::tensor), member("expert", &Split::expert),
    member("pipeline", &Split::pipeline), member("data", &Split::data),
    member("micro_batches", &Split::micro_batches));
template <> inline constexpr auto kRecord<Program> = Record("program",
    member<apart>("name", &Program::name), member<apart>("notes", &Program::notes),
    member<apart>("tensors", &Program::tensors), member<apart>("stages", &Program::stages),
    member<apart>("host", &Program::host), member<apart>("serving", &Program::serving),
    member<apart>("memory", &Program::memory), member<apart>("compiled_for", &Program::compiled_for),
    member<apart>("split", &Program::split));
// clang-format on

template <typename T>
concept IsRecord = requires {
    kRecord<T>.members;
};

template <IsRecord T, typename Visit>
void for_each_member(const Visit& visit) {
    std::apply([&](const auto&... each) { (visit(each), ...); }, kRecord<T>.members);
}

template <typename Owner, typename Value, Show How>
bool is_default(const Owner& record, const Member<Owner, Value, How>& field) {
    static const Owner blank{};
    return record.*field.pointer == blank.*field.pointer;
}

/// An enumeration's words in assembly text, by value.
template <typename Enum>
inline constexpr auto kWords = nullptr;
template <>
inline constexpr auto kWords<Protocol> = std::to_array<std::string_view>({"fenced", "flagged",
                                                                          "direct"});
template <>
inline constexpr auto kWords<Side> = std::to_array<std::string_view>({"a", "b"});
template <>
inline constexpr auto kWords<Buffer> = std::to_array<std::string_view>({"l1_a", "l1_b",
                                                                        "accumulator"});

}  // namespace tpusim::schema
