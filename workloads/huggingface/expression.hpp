#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "isa/io/json.hpp"

namespace tpusim::hf {

/// The value of a name, or null. `model.heads` arrives whole.
using Names = std::function<Json(const std::string&)>;
using Expression = std::function<Json(const Names&)>;

/// The small part of Python in which a family says what a config's keys mean (docs/models.md).
/// Refuses bad syntax now, and a value of the wrong kind when it is evaluated.
Expression parse_expression(std::string_view text);

/// As in Python: not null, false, zero or empty.
bool is_true(const Json& value);

}  // namespace tpusim::hf
