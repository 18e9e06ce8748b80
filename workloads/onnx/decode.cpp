#include <onnx.pb.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/input_guard.hpp"
#include "isa/number/format.hpp"
#include "workloads/onnx/model.hpp"

namespace tpusim::onnx {
namespace {

using ::onnx::TensorProto;

template <typename Number, typename Convert = std::identity>
Values unpack_as(std::string_view bytes, Count count, const Convert& convert = {}) {
    if (std::ssize(bytes) != checked_mul(count, sizeof(Number))) {
        refuse("it has {} bytes for {} elements of {}; export the model again", bytes.size(), count,
               sizeof(Number));
    }
    Values values(count);
    for (Count i = 0; i < count; ++i) {
        Number number;
        std::memcpy(&number, &bytes[i * sizeof number], sizeof number);
        values[i] = static_cast<double>(convert(number));
    }
    return values;
}

Values listed_values(const TensorProto& tensor, Count count) {
    Values values(tensor.float_data().begin(), tensor.float_data().end());
    values.insert(values.end(), tensor.double_data().begin(), tensor.double_data().end());
    for (const auto value : tensor.int64_data()) values.push_back(static_cast<double>(value));
    for (const auto value : tensor.uint64_data()) values.push_back(static_cast<double>(value));
    for (const std::int32_t value : tensor.int32_data()) {
        const auto bits = static_cast<std::uint16_t>(value);
        if (tensor.data_type() == TensorProto::FLOAT16) {
            values.push_back(fp16_to_float(bits));
        } else if (tensor.data_type() == TensorProto::BFLOAT16) {
            values.push_back(bf16_to_float(bits));
        } else {
            values.push_back(value);
        }
    }
    if (std::ssize(values) != count) {
        refuse("it lists {} values for {} elements; export the model again", values.size(), count);
    }
    return values;
}

bool lists_values(const TensorProto& tensor) {
    return !tensor.float_data().empty() || !tensor.double_data().empty() ||
           !tensor.int32_data().empty() || !tensor.int64_data().empty() ||
           !tensor.uint64_data().empty();
}

bool lies_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
    return !folder.empty() &&
           std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
               folder.end();
}

class Decoder {
public:
    /// Arrays keep `owner`, and read their values from it when asked.
    Decoder(std::shared_ptr<const void> owner, std::string path)
        : owner_(std::move(owner)), path_(std::move(path)) {}

    [[nodiscard]] Array array(const TensorProto& tensor) const {
        const std::string place = "tensor " + excerpt(tensor.name());
        Array result{{tensor.dims().begin(), tensor.dims().end()}, element_of(tensor.data_type())};
        std::function<Values()> load =
            refusing_at([&] { return std::string_view(place); },
                        [&] { return loader(tensor, elements_in(result.shape)); });
        if (!load || result.element == Element::other) return result;
        result.load = [place, load] {
            return refusing_at([&] { return std::string_view(place); }, load);
        };
        return result;
    }

    [[nodiscard]] Subgraph graph(const ::onnx::GraphProto& proto) const {
        Subgraph result;
        for (const auto& each : proto.node()) result.nodes.push_back(node(each));
        for (const auto& each : proto.input()) result.inputs.push_back(declaration(each));
        for (const auto& each : proto.output()) result.outputs.push_back(declaration(each));
        for (const auto& each : proto.value_info())
            result.intermediates.push_back(declaration(each));
        for (const auto& each : proto.initializer()) result.initialisers[each.name()] = array(each);
        if (!proto.sparse_initializer().empty()) {
            refuse("it has sparse initialisers, which are not read; export it with dense ones");
        }
        return result;
    }

    [[nodiscard]] Subgraph function(const ::onnx::FunctionProto& proto) const {
        Subgraph result;
        for (const auto& each : proto.node()) result.nodes.push_back(node(each));
        for (const std::string& name : proto.input()) result.inputs.push_back({name});
        for (const std::string& name : proto.output()) result.outputs.push_back({name});
        return result;
    }

private:
    [[nodiscard]] std::function<Values()> loader(const TensorProto& tensor, Count count) const {
        if (count == 0) return [] { return Values{}; };
        if (tensor.data_location() == TensorProto::EXTERNAL) return external_loader(tensor, count);
        if (!tensor.raw_data().empty()) {
            return [owner = owner_, &tensor, count] {
                return unpack_values(tensor.raw_data(), tensor.data_type(), count);
            };
        }
        if (!lists_values(tensor)) return {};
        return [owner = owner_, &tensor, count] { return listed_values(tensor, count); };
    }

    /// Nothing where the file is not there. A model may name no file outside its own folder.
    [[nodiscard]] std::optional<std::filesystem::path> beside_model(const std::string& name) const {
        namespace fs = std::filesystem;
        const fs::path relative = fs::path(name).lexically_normal();
        std::error_code error;
        if (!relative.empty() && relative.is_relative() && *relative.begin() != "..") {
            if (path_.empty()) return std::nullopt;
            const fs::path folder = fs::absolute(path_, error).parent_path();
            const fs::path file = fs::canonical(folder / relative, error);
            if (error || !fs::is_regular_file(file, error)) return std::nullopt;
            // A download cache links both the model and its data into another folder.
            if (lies_within(file, fs::canonical(folder, error)) ||
                file.parent_path() == fs::canonical(path_, error).parent_path()) {
                return file;
            }
        }
        refuse("its data is at '{}', which is not in the model's folder; put it beside the model",
               excerpt(name));
    }

    [[nodiscard]] std::function<Values()> external_loader(const TensorProto& tensor,
                                                          Count count) const {
        std::map<std::string, std::string> keys = {{"offset", "0"}};
        for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
        const std::optional<std::filesystem::path> file = beside_model(keys["location"]);
        if (!file) return {};
        return [path = *file, keys, count, type = tensor.data_type()] {
            std::error_code ignored;
            const auto size = static_cast<Count>(std::filesystem::file_size(path, ignored));
            const Count offset = parse_integer(keys.at("offset")).value_or(-1);
            const Count length = keys.contains("length")
                                     ? parse_integer(keys.at("length")).value_or(-1)
                                     : checked_sub(size, offset);
            std::string bytes;
            InputGuard::note_input(path);
            std::ifstream stream(path, std::ios::binary);
            const bool inside = offset >= 0 && length >= 0 && length <= size - offset;
            if (inside) bytes.resize(std::min(length, checked_mul(count, sizeof(double) + 1)));
            if (!inside || !stream.seekg(offset).read(bytes.data(), std::ssize(bytes))) {
                refuse("{} does not hold its data; check that the file is whole", path.string());
            }
            return unpack_values(bytes, type, count);
        };
    }

    static Declaration declaration(const ::onnx::ValueInfoProto& proto) {
        const auto& type = proto.type().tensor_type();
        Declaration result{proto.name(), element_of(type.elem_type())};
        if (!type.has_shape()) return result;
        result.shape.emplace();
        for (const auto& dim : type.shape().dim()) {
            const bool sized = dim.has_dim_value() && dim.dim_value() >= 0;
            result.shape->push_back(
                {sized ? std::optional<Count>(dim.dim_value()) : std::nullopt, dim.dim_param()});
        }
        return result;
    }

    [[nodiscard]] Node node(const ::onnx::NodeProto& proto) const {
        Node result{proto.name(),
                    proto.op_type(),
                    proto.domain() == "ai.onnx" ? "" : proto.domain(),
                    {proto.input().begin(), proto.input().end()},
                    {proto.output().begin(), proto.output().end()}};
        for (const auto& each : proto.attribute()) {
            Attribute& attribute = result.attributes[each.name()];
            attribute.integers.assign(each.ints().begin(), each.ints().end());
            attribute.reals.assign(each.floats().begin(), each.floats().end());
            // Some writers leave out a value that is zero.
            if (each.has_i() || each.type() == ::onnx::AttributeProto::INT)
                attribute.integers = {each.i()};
            if (each.has_f() || each.type() == ::onnx::AttributeProto::FLOAT)
                attribute.reals = {each.f()};
            attribute.text = each.s();
            attribute.reference = each.ref_attr_name();
            if (each.has_t()) attribute.array = array(each.t());
            if (each.has_g()) attribute.graph = std::make_shared<Subgraph>(graph(each.g()));
        }
        return result;
    }

    std::shared_ptr<const void> owner_;
    std::string path_;
};

template <typename Message>
std::shared_ptr<const Message> parsed(std::string_view bytes, std::string_view what) {
    auto message = std::make_shared<Message>();
    if (bytes.size() > static_cast<std::size_t>(std::numeric_limits<int>::max()) ||
        !message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        refuse("it is no ONNX {}, or a damaged one; check that the file is whole", what);
    }
    return message;
}

}  // namespace

Element element_of(Count data_type) {
    switch (data_type) {
        case TensorProto::FLOAT:
        case TensorProto::DOUBLE:
        case TensorProto::FLOAT16:
        case TensorProto::BFLOAT16: return Element::real;
        case TensorProto::INT8:
        case TensorProto::UINT8: return Element::byte;
        case TensorProto::INT16:
        case TensorProto::UINT16:
        case TensorProto::INT32:
        case TensorProto::UINT32:
        case TensorProto::INT64:
        case TensorProto::UINT64: return Element::integer;
        case TensorProto::BOOL: return Element::boolean;
        default: return Element::other;
    }
}

Count elements_in(const Shape& shape) {
    constexpr std::size_t kMostAxes = 16;
    constexpr Count kMostElements = Count{1} << 48;
    if (shape.size() > kMostAxes) refuse("a tensor has over {} axes, the limit", kMostAxes);
    Count count = 1;
    for (const Count size : shape) {
        if (size < 0) refuse("a tensor has an axis of size {}; export the model again", size);
        count = checked_mul(count, std::max<Count>(size, 1));
    }
    if (count > kMostElements) refuse("a tensor has {} elements; use smaller dims", grouped(count));
    return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

Values unpack_values(std::string_view bytes, Count data_type, Count count) {
    switch (data_type) {
        case TensorProto::FLOAT: return unpack_as<float>(bytes, count);
        case TensorProto::DOUBLE: return unpack_as<double>(bytes, count);
        case TensorProto::FLOAT16: return unpack_as<std::uint16_t>(bytes, count, fp16_to_float);
        case TensorProto::BFLOAT16: return unpack_as<std::uint16_t>(bytes, count, bf16_to_float);
        case TensorProto::INT8: return unpack_as<std::int8_t>(bytes, count);
        case TensorProto::BOOL:
        case TensorProto::UINT8: return unpack_as<std::uint8_t>(bytes, count);
        case TensorProto::INT16: return unpack_as<std::int16_t>(bytes, count);
        case TensorProto::UINT16: return unpack_as<std::uint16_t>(bytes, count);
        case TensorProto::INT32: return unpack_as<std::int32_t>(bytes, count);
        case TensorProto::UINT32: return unpack_as<std::uint32_t>(bytes, count);
        case TensorProto::INT64: return unpack_as<std::int64_t>(bytes, count);
        case TensorProto::UINT64: return unpack_as<std::uint64_t>(bytes, count);
        default: refuse("data type {} is not read; use floats or integers", data_type);
    }
}

Model decode_model(std::string_view bytes, const std::string& path) {
    const auto proto = parsed<::onnx::ModelProto>(bytes, "model");
    if (!proto->has_graph()) refuse("it has no graph; check that the file is a whole ONNX model");
    const Decoder decoder(proto, path);
    Model model{.graph = decoder.graph(proto->graph())};
    for (const auto& set : proto->opset_import()) {
        if (set.domain().empty() || set.domain() == "ai.onnx") model.opset = set.version();
    }
    for (const auto& each : proto->functions()) {
        model.functions[{each.domain(), each.name()}] = decoder.function(each);
    }
    return model;
}

Array decode_array(std::string_view bytes) {
    const auto proto = parsed<TensorProto>(bytes, "tensor");
    return Decoder(proto, "").array(*proto);
}

}  // namespace tpusim::onnx
