#pragma once

#include <string>

#include "analytic/mapping/evaluate.hpp"
#include "analytic/mapping/notes.hpp"
#include "analytic/mapping/read.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

inline std::string mapping_file(const std::string& name) {
    const bool reference = name.starts_with("timeloop/");
    return source_path((reference ? "tests/data/mapping/" : "docs/examples/mapping/") + name +
                       ".yaml");
}

/// `text` with its first `old` changed; there must be one.
inline std::string with_change(std::string text, const std::string& old, const std::string& now) {
    const std::size_t at = text.find(old);
    REQUIRE_MESSAGE(at != std::string::npos, old);
    return text.replace(at, old.size(), now);
}

inline mapping::Study study_in(const std::string& text) {
    return mapping::Documents({mapping::parse_document(text, "m.yaml")}).study();
}

/// The message with which `work` is refused, or "" if it is not.
template <typename Work>
std::string refusal_of(const Work& work) {
    try {
        work();
    } catch (const InputError& error) {
        return error.what();
    }
    return "";
}

inline std::string refusal_of_study(const std::string& text) {
    return refusal_of([&] { mapping::evaluate(study_in(text)); });
}

/// The report's notes, a line each.
inline std::string notes_of_study(const std::string& text) {
    const mapping::Study study = study_in(text);
    return join(mapping::notes_on(study, mapping::evaluate(study)), "\n");
}

inline Json access_in(const Json& report, const std::string& level, const std::string& tensor) {
    for (const Json& row : report["accesses"].items()) {
        if (row["level"].text() == level && row["tensor"].text() == tensor) return row;
    }
    FAIL("no row for ", tensor, " at ", level);
    return {};
}

}  // namespace tpusim::test
