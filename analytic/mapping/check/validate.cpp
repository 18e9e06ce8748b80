#include "analytic/mapping/check/validate.hpp"

#include <algorithm>

#include "analytic/mapping/check/edits.hpp"
#include "analytic/mapping/check/fixes.hpp"
#include "analytic/mapping/check/structure.hpp"
#include "isa/base/error.hpp"

namespace tpusim::mapping {
namespace {

constexpr std::size_t kMostFixes = 4;
constexpr int kMostFollowUps = 32;

/// Whether `fix` leaves a valid study, once up to `follow_ups` further faults are fixed as well.
bool settle(Fix& fix, int follow_ups) {
    try {
        Nest nest;
        while (const auto fault = first_fault(fix.study, nest)) {
            if (follow_ups-- == 0) return false;
            std::vector<Fix> next = propose_fixes(fix.study, *fault);
            if (next.empty()) return false;
            fix = {fix.advice + "; then " + next[0].advice, std::move(next[0].study)};
        }
        check_placement(fix.study, nest);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

/// Fixes that are enough by themselves; failing those, ones that go on to the other faults.
std::string fixes_text(const Study& study, const Fault& fault) {
    std::string text;
    std::vector<std::string> offered;
    const std::vector<Fix> proposed = propose_fixes(study, fault);
    for (const int follow_ups : {0, kMostFollowUps}) {
        for (Fix fix : proposed) {
            if (offered.size() == kMostFixes || !settle(fix, follow_ups)) continue;
            std::string edits;
            for (const std::string& edit : edits_between(study, fix.study))
                edits += "\n    " + edit;
            if (std::find(offered.begin(), offered.end(), edits) != offered.end()) continue;
            offered.push_back(edits);
            text += fmt::format("\n  Fix {}: {}.{}", offered.size(), fix.advice, edits);
        }
        if (!offered.empty()) return text;
    }
    return "\n  No small change makes it valid: use smaller tiles, or a larger architecture.";
}

}  // namespace

Nest validate(const Study& study) {
    check_structure(study);
    Nest nest;
    const auto fault = first_fault(study, nest);
    // Misplaced nodes come first, since no change of a number would mend them.
    if (!fault || fault->kind != Fault::Kind::factors) check_placement(study, nest);
    if (fault) refuse("{}{}.{}", at(fault->place), fault->text, fixes_text(study, *fault));
    return nest;
}

}  // namespace tpusim::mapping
