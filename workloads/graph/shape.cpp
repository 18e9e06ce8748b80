#include "workloads/graph/shape.hpp"

#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {

Count element_count(std::span<const Count> shape) {
    return std::accumulate(shape.begin(), shape.end(), Count{1}, checked_mul);
}

std::string shape_text(const Shape& shape) {
    std::vector<std::string> sizes;
    for (const Count size : shape) sizes.push_back(std::to_string(size));
    return "[" + join(sizes, ", ") + "]";
}

std::vector<Count> row_major_strides(const Shape& shape) {
    std::vector<Count> strides(shape.size(), 1);
    for (std::size_t i = shape.size(); i-- > 1;) strides[i - 1] = checked_mul(strides[i], shape[i]);
    return strides;
}

Shape broadcast(const Shape& a, const Shape& b) {
    Shape result = a.size() < b.size() ? b : a;
    const Shape& shorter = a.size() < b.size() ? a : b;
    for (std::size_t i = 0; i < shorter.size(); ++i) {
        Count& size = result[result.size() - shorter.size() + i];
        if (size != 1 && shorter[i] != 1 && size != shorter[i]) {
            refuse(
                "shapes {} and {} do not broadcast: {} meets {}; make the two agree, or one of "
                "them 1",
                shape_text(a), shape_text(b), size, shorter[i]);
        }
        size = std::max(size, shorter[i]);
    }
    return result;
}

}  // namespace tpusim
