#include "isa/formats/payload.hpp"

#include <algorithm>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

/// The hardware reads a count of 0 as 1.
Count count_field(const Payload& payload, unsigned top, unsigned width) {
    return std::max<Count>(1, payload.field(top, width));
}

/// An address has 34 bits from `top` down, and its 6 high bits in a field of their own.
Count address_field(const Payload& payload, unsigned top) {
    return payload.field(68, 6) << 34 | payload.field(top, 34);
}

Coord coord_field(const Payload& payload, unsigned x_top, unsigned y_top) {
    return {static_cast<int>(payload.field(x_top, 4)), static_cast<int>(payload.field(y_top, 4))};
}

Place l1_field(const Payload& payload, unsigned bank, unsigned offset_top, Count bank_entries) {
    Place place;
    place.base = payload.field(bank, 1) * bank_entries + payload.field(offset_top, 8);
    return place;
}

Destination destination_fields(const Payload& payload) {
    const Count address = address_field(payload, 251);
    const Count far_mesh = payload.field(78, 2);
    const Coord far_cell = coord_field(payload, 72, 76);
    const bool remote = far_cell != Coord{};
    if (!payload.bit(111)) {
        if (!remote) return Window{address};
        if (interlink::mesh_of(address) != far_mesh) {
            refuse("dmesh={} and the address {:#x} name different meshes; make its bits 37:36 {}",
                   far_mesh, address, far_mesh);
        }
        return Window{.address = address, .far_port = far_cell};
    }
    const Count buffer = payload.field(102, 8);
    if (buffer > static_cast<Count>(Buffer::accumulator)) {
        refuse("dbuf={} is no buffer; use 0 (L1 A), 1 (L1 B) or 2 (the accumulator)", buffer);
    }
    Transfer transfer;
    transfer.unit = coord_field(payload, 110, 106);
    transfer.buffer = static_cast<Buffer>(buffer);
    transfer.offset.base = (address / kWordBytes.count()) & 0xffff;
    transfer.signal = payload.bit(87);
    if (const Coord ack = coord_field(payload, 82, 86); ack != Coord{}) transfer.acknowledge = ack;
    if (remote) {
        transfer.via = std::exchange(transfer.unit, far_cell);
        transfer.mesh = far_mesh;
    }
    return transfer;
}

Fill fill_fields(const Payload& payload, Count bank_entries) {
    Fill fill;
    fill.side = payload.bit(201) ? Side::b : Side::a;
    fill.from.address = address_field(payload, 251);
    fill.entries = count_field(payload, 217, 16);
    fill.format = payload.bit(141) ? NumberFormat::mxfp7 : NumberFormat::fp16;
    fill.to = l1_field(payload, 112, 140, bank_entries);
    for (unsigned peer = 0; peer < payload.field(143, 2); ++peer) {
        fill.peers.push_back(coord_field(payload, 147 + 8 * peer, 151 + 8 * peer));
    }
    return fill;
}

Gemm gemm_fields(const Payload& payload, Count bank_entries) {
    Gemm gemm;
    gemm.gm = count_field(payload, 199, 8);
    gemm.gn = count_field(payload, 191, 8);
    gemm.nk = count_field(payload, 183, 8);
    gemm.anchor = payload.field(175, 8);
    gemm.accumulate = payload.field(200, 1);
    gemm.a = l1_field(payload, 114, 132, bank_entries);
    gemm.b = l1_field(payload, 113, 124, bank_entries);
    if (payload.bit(116)) gemm.emit = destination_fields(payload);
    return gemm;
}

Drain drain_fields(const Payload& payload) {
    Drain drain;
    drain.subtiles = count_field(payload, 217, 16);
    drain.to = destination_fields(payload);
    drain.fused = payload.bit(115);
    return drain;
}

Operation descriptor_fields(const Payload& payload) {
    const Count descriptor = payload.field(251, 3);
    const Count part = payload.field(248, 3);
    if (part == 0) {
        DescriptorBase base;
        base.descriptor = descriptor;
        base.base.base = address_field(payload, 245);
        return base;
    }
    if (part > 4) refuse("a descriptor has no field {}; use 0 (its base) or 1 to 4", part);
    const Count stride = payload.field(244, 17) - (payload.field(245, 1) << 17);
    return DescriptorDimension{descriptor, part - 1, stride, payload.field(227, 16)};
}

}  // namespace

Payload Payload::from_decimal(std::string_view digits) {
    __extension__ using Wide = unsigned __int128;
    constexpr std::size_t kDigitsInALimb = 19;
    Payload payload;
    for (std::size_t at = 0; at < digits.size(); at += kDigitsInALimb) {
        std::uint64_t carry = 0;
        std::uint64_t scale = 1;
        for (const char digit : digits.substr(at, kDigitsInALimb)) {
            if (digit < '0' || digit > '9') {
                refuse(
                    "{} is no whole number; write the file with a JSON library that keeps all "
                    "the digits of an integer",
                    excerpt(digits));
            }
            carry = carry * 10 + static_cast<std::uint64_t>(digit - '0');
            scale *= 10;
        }
        for (std::uint64_t& limb : payload.limbs_) {
            const Wide product = Wide{limb} * scale + carry;
            limb = static_cast<std::uint64_t>(product);
            carry = static_cast<std::uint64_t>(product >> 64U);
        }
    }
    return payload;
}

Count Payload::field(unsigned top, unsigned width) const {
    const unsigned low = top + 1 - width;
    std::uint64_t bits = limbs_[low / 64] >> (low % 64);
    if (top / 64 != low / 64) bits |= limbs_[top / 64] << (64 - low % 64);
    return static_cast<Count>(bits & ((std::uint64_t{1} << width) - 1));
}

Operation cluster_operation(const Payload& payload, Count l1_bank_entries) {
    switch (const Count opcode = payload.field(255, 4)) {
        case 1: return fill_fields(payload, l1_bank_entries);
        case 2: return gemm_fields(payload, l1_bank_entries);
        case 3: return drain_fields(payload);
        default: refuse("a cluster has no opcode {}; use 1 (FILL), 2 (GEMM) or 3 (DRAIN)", opcode);
    }
}

Operation vector_operation(const Payload& payload) {
    switch (const Count opcode = payload.field(255, 4)) {
        case 1:
            return VectorCode{payload.field(251, 9),
                              {static_cast<std::uint32_t>(payload.field(31, 32))}};
        case 2: return descriptor_fields(payload);
        case 3: {
            VectorRun run;
            run.pc = payload.field(251, 9);
            return run;
        }
        default:
            refuse("a vector core has no opcode {}; use 1 (IMEM), 2 (DESC) or 3 (RUN)", opcode);
    }
}

}  // namespace tpusim
