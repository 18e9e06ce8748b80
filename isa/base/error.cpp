#include "isa/base/error.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/text.hpp"

namespace tpusim {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
    constexpr std::size_t kLongestWord = 80;
    constexpr std::size_t kMostListed = 24;
    if (choices.empty()) return "there are none to choose from";
    const std::string typed = lowercase(word.substr(0, kLongestWord));
    const std::string* nearest = nullptr;
    std::size_t least = std::min<std::size_t>(3, typed.size() / 3) + 1;
    for (const std::string& choice : choices) {
        const std::size_t distance = edit_distance(typed, lowercase(choice));
        if (distance < least) {
            least = distance;
            nearest = &choice;
        }
    }
    if (nearest != nullptr) return fmt::format("did you mean {}?", *nearest);
    std::vector<std::string> listed = choices;
    if (listed.size() > kMostListed) {
        listed.resize(kMostListed);
        listed.emplace_back("...");
    }
    return "the choices are " + join(listed, ", ");
}

}  // namespace tpusim
