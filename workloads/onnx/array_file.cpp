#include "workloads/onnx/array_file.hpp"

#include <algorithm>
#include <cstring>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "workloads/onnx/axes.hpp"

namespace tpusim::onnx {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

[[noreturn]] void refuse_npy_header() {
    refuse("its .npy header is damaged; save it again with numpy.save");
}

/// What stands between `open` and `close`, after a key of the header's dictionary.
std::string_view npy_field(std::string_view header, std::string_view key, char open, char close) {
    const std::size_t at = header.find(fmt::format("'{}':", key));
    if (at == std::string_view::npos) refuse_npy_header();
    const std::size_t first = header.find(open, at + key.size() + 2);
    const std::size_t last = header.find(close, first + 1);
    if (first == std::string_view::npos || last == std::string_view::npos) refuse_npy_header();
    return trim(header.substr(first + 1, last - first - 1));
}

Count npy_data_type(std::string_view descr) {
    // In the order of TensorProto's data types, from 1.
    const std::vector<std::string_view> types = {"<f4",  "|u1", "|i1", "<u2", "<i2", "<i4", "<i8",
                                                 "text", "|b1", "<f2", "<f8", "<u4", "<u8"};
    const auto found = std::ranges::find(types, descr);
    if (found == types.end()) {
        refuse("its type '{}' is not read; save little-endian floats or integers", excerpt(descr));
    }
    return found - types.begin() + 1;
}

Array parse_npy(std::string_view bytes) {
    const std::size_t length_at = kNpyMagic.size() + 2;
    if (bytes.size() < length_at + sizeof(std::uint32_t)) refuse_npy_header();
    const std::size_t length_bytes = bytes[kNpyMagic.size()] == 1 ? 2 : 4;
    std::uint32_t length = 0;
    std::memcpy(&length, &bytes[length_at], length_bytes);
    bytes.remove_prefix(length_at + length_bytes);
    if (length > bytes.size()) refuse_npy_header();
    const std::string_view header = bytes.substr(0, length);
    const Count type = npy_data_type(npy_field(header, "descr", '\'', '\''));
    Shape shape;
    for (const std::string_view size : split(npy_field(header, "shape", '(', ')'), ',')) {
        if (!trim(size).empty()) shape.push_back(parse_integer(trim(size)).value_or(-1));
    }
    Values values = unpack_values(bytes.substr(length), type, elements_in(shape));
    if (npy_field(header, "fortran_order", ':', ',') == "True") {
        Shape strides = row_major_strides({shape.rbegin(), shape.rend()});
        std::ranges::reverse(strides);
        values = strided_values(values, shape, strides);
    }
    return {shape, element_of(type), [held = std::move(values)] { return held; }};
}

}  // namespace

Array parse_array(std::string_view bytes) {
    if (bytes.starts_with(kNpyMagic)) return parse_npy(bytes);
    Array array;
    try {
        array = decode_array(bytes);
    } catch (const InputError&) {
        array = {};
    }
    if (!array.load)
        refuse("it is neither a .npy file nor an ONNX tensor; save it with numpy.save");
    return array;
}

Array read_array(const std::string& path) {
    const std::string bytes = read_file(path);
    return refusing_at([&] { return path; }, [&] { return parse_array(bytes); });
}

std::string npy_bytes(const Shape& shape, const Values& values) {
    constexpr Count kAlignment = 64;
    std::string sizes;
    for (const Count size : shape) sizes += fmt::format("{}, ", size);
    std::string header =
        fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", sizes);
    const Count before = std::ssize(kNpyMagic) + 4;
    header.resize(round_up(before + std::ssize(header) + 1, kAlignment) - before, ' ');
    header.back() = '\n';
    std::string bytes(kNpyMagic);
    bytes +=
        {1, 0, static_cast<char>(header.size() & 0xffU), static_cast<char>(header.size() >> 8U)};
    bytes += header;
    const std::vector<float> narrow(values.begin(), values.end());
    return bytes.append(reinterpret_cast<const char*>(narrow.data()),
                        narrow.size() * sizeof(float));
}

}  // namespace tpusim::onnx
