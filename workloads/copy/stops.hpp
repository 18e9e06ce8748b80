#pragma once

#include "workloads/copy/plan.hpp"

// The forms that a tensor can stop in, where no one pass takes it from one layout to another. A
// source is copied along its path, and a target back along its own.

namespace tpusim {

struct CopyForm {
    Stored stored;
    /// The elements' room that each element takes.
    Count spacing = 1;
};

struct CopyStop {
    /// The pass between two forms, which may take the padding for elements too.
    CopyForm leaving;
    CopyForm arriving;
    /// The tensor, as it then lies.
    CopyForm form;
};

struct CopyPath {
    CopyForm start;
    std::vector<CopyStop> stops;

    [[nodiscard]] const CopyForm& end() const { return stops.empty() ? start : stops.back().form; }
    /// For paths from one start.
    bool operator==(const CopyPath& other) const;
};

Count element_count_of(const TensorLayout& layout);

// Each adds a stop, unless the tensor lies so already.

/// The padded matrix without its blocks, so that any row follows any other.
CopyPath in_plain_rows(CopyPath path);
/// One run of the elements, so that any reshape is affine.
CopyPath in_own_order(CopyPath path);
/// A row for each `size` elements whose numbers are `stride` apart.
CopyPath along_lanes(CopyPath path, Count size, Count stride);
/// A chunk for each element. From there, every copy moves whole words.
CopyPath spaced(CopyPath path);
CopyPath converted(CopyPath path, NumberFormat format);

/// An axis that a copy keeps: in each tensor, `size` elements whose numbers are a stride apart.
struct Carrier {
    Count size = 1;
    Count target_stride = 1;
    std::vector<Count> source_strides;
};

/// Those that fill the most lanes come first, and the last is a single element.
std::vector<Carrier> carriers(const std::vector<StoredPart>& parts, const Stored& target);

}  // namespace tpusim
