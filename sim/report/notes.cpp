#include "sim/report/notes.hpp"

#include <fmt/format.h>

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

std::string note_line(const CountedNote& note) {
    if (note.count == 1) return note.text;
    return fmt::format("{} (and {} more like it)", note.text, grouped(note.count - 1));
}

}  // namespace

std::vector<CountedNote> counted_notes(const std::vector<std::string>& notes) {
    constexpr Count kFewestGathered = 3;
    std::map<std::string, Count> alike;
    for (const std::string& note : notes) ++alike[wording_of(note)];
    std::vector<CountedNote> counted;
    for (const std::string& note : notes) {
        Count& count = alike[wording_of(note)];
        if (count >= kFewestGathered) {
            counted.push_back({note, count});
            count = 0;
        } else if (count > 0) {
            counted.push_back({note, 1});
        }
    }
    return counted;
}

std::vector<std::string> gathered_notes(const std::vector<std::string>& notes) {
    std::vector<std::string> lines;
    for (const CountedNote& note : counted_notes(notes)) lines.push_back(note_line(note));
    return lines;
}

std::string notes_text(const std::vector<std::string>& notes, bool full) {
    constexpr std::size_t kMostShown = 5;
    if (notes.empty()) return "";
    std::string text = notes.size() == 1 ? "1 note\n" : grouped(std::ssize(notes)) + " notes\n";
    if (full) {
        for (const std::string& note : notes) text += fmt::format("  {}\n", printable(note));
        return text;
    }
    std::vector<CountedNote> counted = counted_notes(notes);
    std::ranges::stable_sort(counted, std::greater<>(), &CountedNote::count);
    if (counted.size() > kMostShown + 1) counted.resize(kMostShown);
    Count left = std::ssize(notes);
    for (const CountedNote& note : counted) {
        text += fmt::format("  {}\n", printable(note_line(note)));
        left -= note.count;
    }
    return left == 0 ? text : fmt::format("{}  and {} others (--full)\n", text, grouped(left));
}

}  // namespace tpusim
