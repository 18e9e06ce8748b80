#include "hw/kohakutpu/fabric.hpp"

namespace tpusim {
namespace {

/// KohakuTPU's own names for its flits.
std::string_view wire_name(FlitKind kind) {
    switch (kind) {
        case FlitKind::instruction: return "inst";
        case FlitKind::completion:
        case FlitKind::receipt: return "signal";
        case FlitKind::read_request: return "rd_req";
        case FlitKind::read_response: return "rd_resp";
        case FlitKind::write_header: return "wr_req";
        case FlitKind::write_data: return "wr_data";
        case FlitKind::write_acknowledgement: return "wr_ack";
        case FlitKind::remote:
        case FlitKind::transfer_header:
        case FlitKind::transfer_data: break;
    }
    return "data";
}

}  // namespace

Fabric::Fabric(Context& shared, Count mesh_number, interlink::FarWrites& writes)
    : context(shared),
      number(mesh_number),
      far_writes(writes),
      mesh(shared.calendar,
           {shared.machine.layout.width(), shared.machine.layout.height(), shared.machine.noc}),
      receipts_due(mesh.endpoint_count()) {
    if (context.observer == nullptr) return;
    mesh.monitor().watcher = [this](const Flit& flit, LinkEnd from, LinkEnd to, Cycles at) {
        show(flit, from, to, at);
    };
}

void Fabric::show(HostEvent event) const {
    if (context.observer == nullptr) return;
    event.at -= context.origin;
    event.mesh = number;
    context.observer->host(event);
}

void Fabric::show(const Flit& flit, LinkEnd from, LinkEnd to, Cycles at) {
    const bool remote = flit.kind == FlitKind::remote;
    const Flit& inner = remote ? remote_flits[flit.record].flit : flit;
    const Count address = inner.kind == FlitKind::read_request   ? requests[inner.record].address
                          : inner.kind == FlitKind::write_header ? headers[inner.record].address
                                                                 : -1;
    context.observer->flit({at - context.origin, from, to, wire_name(inner.kind),
                            mesh.cell(flit.from), mesh.cell(flit.to), inner.tag, inner.last,
                            address, number,
                            remote ? std::optional(mesh.cell(inner.to)) : std::nullopt});
}

}  // namespace tpusim
