#pragma once

#include <algorithm>
#include <string_view>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

/// Where each tensor starts.
inline Count aligned_address(Count address, const Machine& machine) {
    constexpr Count kPage = 4096;
    return round_up(address, std::max(kPage, machine.request_block().count()));
}

/// Hands out gmem from address 0 up, and never the same byte twice, so what it gives reads as zero.
/// It may pass gmem.size: whether a workload fits is judged by its live tensors (memory_need.hpp).
class Allocator {
public:
    explicit Allocator(const Machine& machine) : machine_(machine) {}

    [[nodiscard]] Count next_address() const { return aligned_address(end_, machine_); }

    Count allocate(std::string_view name, Bytes size) {
        const Count address = next_address();
        end_ = checked_add(address, size.count());
        if (end_ > kOnChipBase) {
            refuse(
                "with tensor {} ({}) the program spans {}, and gmem's addresses end at {}; use "
                "smaller dims",
                excerpt(name), binary_size(size), binary_size(Bytes(end_)),
                binary_size(Bytes(kOnChipBase)));
        }
        return address;
    }

private:
    const Machine& machine_;
    Count end_ = 0;
};

}  // namespace tpusim
