#include "hw/kohakutpu/vector/word_sender.hpp"

#include <fmt/format.h>

#include <utility>

#include "isa/base/text.hpp"

namespace tpusim::vec {
namespace {

/// From the cycle in which a request is taken to the one in which its register can be refilled.
constexpr Cycles kHandshake{2};
/// The transaction number that KohakuTPU's vector cores put on every write.
constexpr std::uint16_t kWriteTag = 1;

}  // namespace

WordSender::WordSender(Fabric& fabric, UnitPort& port, Runner& runner, StallCounter& stalls)
    : fabric_(fabric), port_(port), runner_(runner), stalls_(stalls) {}

void WordSender::begin(Cycles now) {
    const Copy& copy = runner_.engine().copy();
    walk_ = Walk(copy.descriptor);
    l1_word_ = copy.word.l1_word();
    words_left_ = copy.words;
    // A drain first reads its word out of L1.
    next_word_at_ = now + (copy.is_fill() ? 0_cy : 2_cy);
    if (copy.is_transfer()) aim_transfer(now);
    hand_over();
}

void WordSender::aim_transfer(Cycles now) {
    const Copy& copy = runner_.engine().copy();
    const Layout& layout = fabric_.context.machine.layout;
    const auto base = interlink::SendBase::decode(copy.descriptor.base);
    const Coord unit = base.is_remote() ? base.far_unit : copy.word.unit();
    const Coord acknowledge = base.acknowledge == Coord{} ? port_.cell() : base.acknowledge;
    if (layout.at(unit) != Cell::cluster && layout.at(unit) != Cell::vector) {
        runner_.fail(now, fmt::format("a vdrain goes to {}; name a cluster or a vector core",
                                      to_string(unit)));
    }
    if (copy.word.signal() && layout.at(acknowledge) == Cell::empty) {
        runner_.fail(now, fmt::format("a vdrain is acknowledged to the empty cell {}; the "
                                      "dispatcher is at {}",
                                      to_string(acknowledge), to_string(layout.dispatcher())));
    }
    route_ = {fabric_.mesh.endpoint(unit)};
    if (base.is_remote()) aim_at_far_mesh(base, now);
    const BurstHeader header{.address = copy.transfer_offset(),
                             .words = copy.words,
                             .buffer = static_cast<Buffer>(copy.word.buffer()),
                             .signal = copy.word.signal(),
                             .acknowledge = fabric_.mesh.endpoint(acknowledge)};
    transfer_header_ = fabric_.routed(
        {.kind = FlitKind::transfer_header, .record = fabric_.headers.add(header)}, route_);
}

void WordSender::aim_at_far_mesh(const interlink::SendBase& base, Cycles now) {
    const Copy& copy = runner_.engine().copy();
    const Machine& machine = fabric_.context.machine;
    const auto fail = [&](std::string_view why) {
        runner_.fail(now, fmt::format("a vdrain's base {:#x} names another mesh, {}",
                                      copy.descriptor.base, why));
    };
    if (interlink::mesh_count(machine) == 1) fail("and there is only one; keep it below 0x1000000");
    if (!interlink::has_mesh(machine, base.mesh) || base.mesh == fabric_.number) {
        fail(fmt::format("and {} is no other mesh of interlink.chain; correct bits 25:24",
                         base.mesh));
    }
    if (!has_scripts(*fabric_.context.stage)) {
        fail("which only a mesh's block of a round may reach; put it in one");
    }
    const std::string dispatcher = to_string(machine.layout.dispatcher());
    if (machine.layout.at(copy.word.unit()) != Cell::port) {
        fail("so it must leave by a memory port; send it to " + dispatcher);
    }
    if (copy.word.signal() && base.acknowledge == Coord{}) {
        fail("where its receipt stays; acknowledge it to that mesh's dispatcher at " + dispatcher);
    }
    route_.far_mesh = base.mesh;
    route_.exit = fabric_.mesh.endpoint(copy.word.unit());
}

Count WordSender::memory_address() const {
    Count address = walk_.address();
    if (address >= 0 && interlink::is_linked(fabric_.context.machine)) {
        if (interlink::mesh_of(address) != fabric_.addressed_as()) {
            runner_.fail(runner_.pause().at,
                         fmt::format("it reaches {:#x}, in mesh {}, and a vector core's fills and "
                                     "stores do not cross; make bits 37:36 of the base {}",
                                     address, interlink::mesh_of(address), fabric_.addressed_as()));
        }
        address = interlink::local_address(address);
    }
    runner_.require_memory(address, 1);
    return fabric_.own_address(address);
}

void WordSender::hand_over() {
    if (words_left_ == 0) return;
    const bool fill = runner_.engine().copy().is_fill();
    Request& request = fill ? read_ : write_;
    if (request.ready != kNever) return;
    const Cycles cycle = std::max(next_word_at_, request.free_at);
    request.ready = cycle + 1_cy;
    --words_left_;
    if (fill) {
        fill_request(request);
    } else {
        drain_request(request);
    }
    walk_.step();
    ++l1_word_;
    next_word_at_ = request.ready + kHandshake;
    released_at_ = cycle + 2_cy;
}

void WordSender::fill_request(Request& request) {
    const auto tag = static_cast<std::uint16_t>(l1_word_ & 0xFF);
    const ReadRequest read{.address = memory_address(), .receivers = {port_.self()}, .tag = tag};
    request.flit = {.to = port_.memory(),
                    .kind = FlitKind::read_request,
                    .last = true,
                    .tag = tag,
                    .record = fabric_.requests.add(read)};
    awaited_.push(l1_word_);
}

void WordSender::drain_request(Request& request) {
    Handle data = kNoHandle;
    if (Datapath* datapath = runner_.engine().datapath()) {
        data = fabric_.words.add({});
        datapath->read_l1(l1_word_, fabric_.words[data]);
    }
    if (runner_.engine().copy().is_transfer()) {
        request.header = std::exchange(transfer_header_, std::nullopt);
        request.flit = fabric_.routed(
            {.kind = FlitKind::transfer_data, .last = words_left_ == 0, .data = data}, route_);
        return;
    }
    request.header = {.to = port_.memory(),
                      .kind = FlitKind::write_header,
                      .tag = kWriteTag,
                      .record = fabric_.headers.add({.address = memory_address(), .words = 1})};
    request.flit = {.to = port_.memory(),
                    .kind = FlitKind::write_data,
                    .last = true,
                    .tag = kWriteTag,
                    .data = data};
}

void WordSender::step(Cycles now) {
    if (output_) {
        if (port_.send_at() > now) return;
        port_.send(*std::exchange(output_, std::nullopt), now);
    }
    if (write_data_) {
        output_ = std::exchange(write_data_, std::nullopt);
    } else if (receipt_) {
        output_ = std::exchange(receipt_, std::nullopt);
        receipt_gone_at_ = now + 1_cy;
    } else if (read_.ready <= now) {
        load(read_, now);
    } else if (write_.ready <= now) {
        load(write_, now);
    }
}

void WordSender::load(Request& request, Cycles now) {
    if (words_left_ > 0 && request.ready < now) {
        stalls_.enter(request.ready, Cause::bandwidth, runner_.run().id());
        stalls_.enter(now, Cause::working, runner_.run().id());
    }
    if (request.header) {
        output_ = std::exchange(request.header, std::nullopt);
        // A write's word is taken with its header, but a transfer's waits for another turn.
        if (request.flit.kind != FlitKind::write_data) {
            request.ready = now + 1_cy;
            return;
        }
        write_data_ = request.flit;
    } else {
        output_ = request.flit;
    }
    request.ready = kNever;
    request.free_at = now + kHandshake;
    hand_over();
}

Cycles WordSender::next_step() const {
    if (output_) return port_.send_at();
    return receipt_ ? 0_cy : std::min(read_.ready, write_.ready);
}

}  // namespace tpusim::vec
