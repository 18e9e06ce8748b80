#pragma once

#include <cstddef>

#include "isa/base/count.hpp"

namespace tpusim::trace {

/// A nameless file in $TMPDIR, made at the first write.
class TemporaryFile {
public:
    TemporaryFile() = default;
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;
    ~TemporaryFile();

    /// Returns where the bytes lie.
    Count append(const void* bytes, std::size_t size);
    void read(Count position, void* bytes, std::size_t size) const;
    /// Lets later writes reuse the space.
    void rewind() { size_ = 0; }

private:
    int file_ = -1;
    Count size_ = 0;
};

}  // namespace tpusim::trace
