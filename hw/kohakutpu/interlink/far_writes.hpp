#pragma once

#include <algorithm>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim::interlink {

/// The bytes that drains have set out to write in other meshes, and that have yet to land. No
/// signal or ring waits for them, so a read that meets one is a hazard.
class FarWrites {
public:
    void add(Count address, Bytes size) { ranges_.push_back({address, address + size.count()}); }
    /// Each drain lands from its first byte on.
    void land(Count address, Bytes size) {
        const auto range = std::ranges::find(ranges_, address, &Range::begin);
        if (range == ranges_.end()) return;
        range->begin += size.count();
        if (range->begin >= range->end) ranges_.erase(range);
    }
    [[nodiscard]] bool meet(Count address, Bytes size) const {
        return std::ranges::any_of(ranges_, [&](const Range& range) {
            return address < range.end && range.begin < address + size.count();
        });
    }
    void clear() { ranges_.clear(); }

private:
    struct Range {
        Count begin = 0;
        Count end = 0;
    };
    std::vector<Range> ranges_;
};

}  // namespace tpusim::interlink
