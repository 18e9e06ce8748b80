#pragma once

#include <optional>
#include <vector>

#include "workloads/build/allocator.hpp"

namespace tpusim {

/// Hands out the scratchpad or the staging store, and hands a buffer out again once the last call
/// that reads it is over. Calls are counted from 0.
class OnChipAllocator {
public:
    explicit OnChipAllocator(const Machine& machine) : machine_(machine) {}

    struct Buffer {
        Count address = 0;
        Bytes size;
        NumberFormat format = NumberFormat::fp16;
        Count last_call = 0;
    };

    /// Bytes that nothing has used, which read as zero. Nothing where too few are left.
    std::optional<Count> allocate(Bytes size) {
        if (!has_unused(size)) return std::nullopt;
        const Count offset = aligned_address(end_, machine_);
        end_ = offset + size.count();
        return kOnChipBase + offset;
    }
    [[nodiscard]] bool has_unused(Bytes size) const {
        return Bytes(aligned_address(end_, machine_)) + size <= machine_.addressed_store_size();
    }

    /// Lets a later call have what allocate() gave.
    void track(const Buffer& buffer) { buffers_.push_back(buffer); }
    /// Keeps the buffer that holds an address, if there is one, at least until this call.
    void keep(Count address, Count last_call) {
        for (Buffer& buffer : buffers_) {
            if (address < buffer.address || Bytes(address - buffer.address) >= buffer.size)
                continue;
            buffer.last_call = std::max(buffer.last_call, last_call);
        }
    }
    /// The smallest buffer that is free in this call. It held the same format, so what is left in
    /// its padding is finite, as a kernel's own padding is.
    [[nodiscard]] std::optional<Count> reusable(Bytes size, NumberFormat format, Count call) const {
        const Buffer* best = nullptr;
        for (const Buffer& buffer : buffers_) {
            if (buffer.last_call >= call || buffer.format != format || buffer.size < size) continue;
            if (best == nullptr || buffer.size < best->size) best = &buffer;
        }
        return best != nullptr ? std::optional(best->address) : std::nullopt;
    }

private:
    const Machine& machine_;
    Count end_ = 0;
    std::vector<Buffer> buffers_;
};

}  // namespace tpusim
