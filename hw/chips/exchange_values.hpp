#pragma once

#include <span>
#include <vector>

#include "hw/program/memory_contents.hpp"
#include "isa/program/exchange.hpp"

namespace tpusim {

/// The chips' memories, as one exchange addresses them.
class ExchangeValues {
public:
    using Data = std::vector<std::uint8_t>;
    struct Source {
        Count chip = 0;
        Count address = 0;
    };

    /// `memories` is by chip.
    ExchangeValues(const Exchange& exchange, std::span<MemoryContents* const> memories)
        : exchange_(exchange), memories_(memories) {}

    /// Rounded once. One source alone is copied bit for bit.
    [[nodiscard]] Data sum(const std::vector<Source>& sources, Bytes size) const;
    void write(Count chip, Count address, const Data& data) const;

private:
    [[nodiscard]] Data read(const Source& source, Bytes size) const;

    const Exchange& exchange_;
    std::span<MemoryContents* const> memories_;
};

}  // namespace tpusim
