#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/program/program.hpp"

namespace tpusim {

/// The names that an expression may use, looked up in either direction. An inner index hides an
/// outer one of the same name, and any index hides a tensor.
class Scope {
public:
    /// Leaves out a tensor whose name an expression cannot hold, such as `layers0-31.mlp`.
    void declare(const Tensor& tensor);
    /// Takes any name, for text that is only shown and never read back.
    void label(const Tensor& tensor);
    void enter(std::string index) { indices_.push_back(std::move(index)); }
    void leave(std::size_t indices = 1) { indices_.resize(indices_.size() - indices); }
    [[nodiscard]] std::size_t depth() const { return indices_.size(); }

    /// Refuses an unknown name.
    [[nodiscard]] Affine value_of(std::string_view name) const;

    /// `$position` for an index that no name reaches.
    [[nodiscard]] std::string index_text(std::size_t position) const;
    /// The same indices, for a number that is no address in memory.
    [[nodiscard]] Scope without_tensors() const {
        Scope bare;
        bare.indices_ = indices_;
        return bare;
    }
    /// The named tensor that holds this address, if there is one.
    [[nodiscard]] const Tensor* tensor_at(Count address) const;

private:
    [[nodiscard]] std::optional<std::size_t> position_of(std::string_view name) const;

    std::vector<std::string> indices_ = {"wave"};
    /// The latest of each name.
    std::map<std::string, Tensor, std::less<>> tensors_;
    std::map<Count, std::string> tensor_starts_;
};

}  // namespace tpusim
