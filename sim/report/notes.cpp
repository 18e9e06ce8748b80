#include "sim/report/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "isa/base/text.hpp"

namespace tpusim {
namespace {

std::string wording_of(const std::string& note) {
    std::string wording;
    const std::vector<std::string_view> all = words(note);
    for (std::size_t i = 1; i < all.size(); ++i) {
        const bool is_figure =
            std::ranges::any_of(all[i], [](unsigned char letter) { return std::isdigit(letter); });
        const bool is_unit = all[i].ends_with("B)") || all[i].ends_with('B');
        if (!is_figure && !is_unit) wording.append(all[i]) += ' ';
    }
    return wording;
}

}  // namespace

std::vector<std::string> gathered_notes(const std::vector<std::string>& notes) {
    constexpr Count kFewestGathered = 3;
    std::map<std::string, Count> alike;
    for (const std::string& note : notes) ++alike[wording_of(note)];
    std::vector<std::string> lines;
    for (const std::string& note : notes) {
        Count& count = alike[wording_of(note)];
        if (count >= kFewestGathered) {
            lines.push_back(fmt::format("{} (and {} more like it)", note, grouped(count - 1)));
            count = 0;
        } else if (count > 0) {
            lines.push_back(note);
        }
    }
    return lines;
}

}  // namespace tpusim
