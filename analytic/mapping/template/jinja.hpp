#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analytic/mapping/expression/scope.hpp"

namespace tpusim::mapping {

/// Text that knows the "file:line" that each of its lines came from.
struct Rendered {
    std::string text;
    std::vector<std::string> places;

    /// `line` is where `piece` starts in `source`. Refuses more text than YAML may have.
    void append(std::string_view piece, const std::string& source, int line);
};

/// Whether `text` has a tag of Jinja's outside its YAML comments.
bool is_template(std::string_view text);

/// Renders `{{ }}`, `{# #}`, and the statements set, if, for, raw and assert, onto the end of
/// `out`.
void render_template(std::string_view text, const std::string& source, expression::Scope& scope,
                     Rendered& out);

}  // namespace tpusim::mapping
