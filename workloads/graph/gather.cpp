#include "workloads/graph/gather.hpp"

namespace tpusim {
namespace {

void copy_values(std::span<const HostCopy::Dimension> dimensions, const double* from, double* to) {
    if (dimensions.empty()) {
        *to = *from;
        return;
    }
    const auto [size, from_stride, to_stride] = dimensions[0];
    for (Count i = 0; i < size; ++i) {
        copy_values(dimensions.subspan(1), from + i * from_stride, to + i * to_stride);
    }
}

}  // namespace

HostCopy strided_copy(const Shape& to, const std::vector<Count>& strides, Count first) {
    const std::vector<Count> dense = row_major_strides(to);
    HostCopy copy{.from = first};
    for (std::size_t i = 0; i < to.size(); ++i) {
        copy.dimensions.push_back({to[i], strides[i], dense[i]});
    }
    return copy;
}

HostCopy transposing(const Shape& from, const std::vector<Count>& order) {
    const std::vector<Count> dense = row_major_strides(from);
    Shape to;
    std::vector<Count> strides;
    for (const Count axis : order) {
        to.push_back(from[axis]);
        strides.push_back(dense[axis]);
    }
    return strided_copy(to, strides);
}

HostCopy expanding(const Shape& from, const Shape& to) {
    const std::vector<Count> dense = row_major_strides(from);
    std::vector<Count> strides(to.size());
    for (std::size_t i = 0; i < from.size(); ++i) {
        if (from[i] > 1) strides[to.size() - from.size() + i] = dense[i];
    }
    return strided_copy(to, strides);
}

HostCopy placing(const Shape& from, const Shape& to, const std::vector<Count>& corner) {
    const std::vector<Count> strides = row_major_strides(to);
    HostCopy copy = strided_copy(from, row_major_strides(from));
    for (std::size_t i = 0; i < to.size(); ++i) {
        copy.dimensions[i].to_stride = strides[i];
        copy.to += corner[i] * strides[i];
    }
    return copy;
}

void gather_values(const Gather& gather, const Values& from, Values& to) {
    for (const HostCopy& piece : gather) {
        copy_values(piece.dimensions, &from[piece.from], &to[piece.to]);
    }
}

Values broadcast_values(const Values& values, const Shape& from, const Shape& to) {
    Values result(element_count(to));
    gather_values({expanding(from, to)}, values, result);
    return result;
}

}  // namespace tpusim
