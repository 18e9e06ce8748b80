#pragma once

#include <set>
#include <string>
#include <vector>

#include "workloads/huggingface/family.hpp"

namespace tpusim::hf {

/// Works out a family's fields for one config, and remembers which of its keys they needed.
/// A value of the wrong kind is refused with its formula.
class FieldReader {
public:
    /// `task` and `task_class` are the formulas' names for what `architectures` says.
    FieldReader(const Family& family, const Json& config, Json task, Json task_class)
        : family_(family),
          config_(config),
          task_(std::move(task)),
          task_class_(std::move(task_class)) {}

    void enter_layer(Count index, bool of_encoder) {
        layer_ = index;
        in_encoder_ = of_encoder;
    }

    Count size(const std::string& field, Count least = 1);
    double real(const std::string& field);
    bool flag(const std::string& field);
    std::string text(const std::string& field);
    template <typename Enum>
    Enum choice(const std::string& field) {
        return static_cast<Enum>(choice_index(field));
    }
    bool holds(const Formula& condition) { return is_true(evaluate(condition, "")); }

    /// The keys that are set, and that neither a formula nor the family's lists know.
    [[nodiscard]] std::vector<std::string> unread_keys() const;
    /// "key=value", for each size that came from the family's defaults.
    [[nodiscard]] std::vector<std::string> defaulted_sizes() const {
        return {defaulted_.begin(), defaulted_.end()};
    }

private:
    Json value_of(const std::string& field);
    Json evaluate(const Formula& formula, const std::string& field);
    Json named(const std::string& name, const std::string& field);
    Json config_value(const std::string& key);
    std::size_t choice_index(const std::string& field);
    [[noreturn]] void refuse_value(const std::string& field, const Json& value,
                                   const std::string& wanted) const;

    const Family& family_;
    const Json& config_;
    Json task_;
    Json task_class_;
    Count layer_ = 0;
    bool in_encoder_ = false;
    int depth_ = 0;
    std::set<std::string> read_;
    std::set<std::string> defaulted_;
};

}  // namespace tpusim::hf
