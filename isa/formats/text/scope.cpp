#include "isa/formats/text/scope.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/text/scanner.hpp"

namespace tpusim {

void Scope::declare(const Tensor& tensor) {
    if (is_identifier(tensor.name)) label(tensor);
}

void Scope::label(const Tensor& tensor) {
    tensors_[tensor.name] = tensor;
    tensor_starts_[tensor.address] = tensor.name;
}

std::optional<std::size_t> Scope::position_of(std::string_view name) const {
    for (std::size_t position = indices_.size(); position-- > 0;) {
        if (indices_[position] == name) return position;
    }
    if (lowercase(name) == indices_[kWaveIndex]) return kWaveIndex;
    return std::nullopt;
}

Affine Scope::value_of(std::string_view name) const {
    if (const auto position = position_of(name)) return Affine::index(*position);
    if (const auto tensor = tensors_.find(name); tensor != tensors_.end()) {
        return tensor->second.address;
    }
    std::vector<std::string> names;
    for (const std::string& index : indices_) {
        if (is_identifier(index)) names.push_back(index);
    }
    for (const auto& tensor : tensors_) names.push_back(tensor.first);
    refuse("'{}' is no index in scope and no tensor declared above; {}", excerpt(name),
           suggest(name, names));
}

std::string Scope::index_text(std::size_t position) const {
    const bool named = position < indices_.size() && is_identifier(indices_[position]) &&
                       position_of(indices_[position]) == position;
    return named ? indices_[position] : fmt::format("${}", position);
}

const Tensor* Scope::tensor_at(Count address) const {
    auto start = tensor_starts_.upper_bound(address);
    if (start == tensor_starts_.begin()) return nullptr;
    const Tensor& tensor = tensors_.at((--start)->second);
    const bool holds = tensor.address >= 0 && tensor.address <= address &&
                       address - tensor.address < tensor.size.count();
    return holds && !position_of(tensor.name) ? &tensor : nullptr;
}

}  // namespace tpusim
