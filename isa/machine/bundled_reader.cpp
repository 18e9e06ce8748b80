#include <stdexcept>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/yaml.hpp"
#include "isa/machine/bundled.hpp"

namespace tpusim {
namespace {

void append_bundled_item(Yaml& list, std::string_view text, const std::string& place) {
    list.kind = Yaml::Kind::list;
    list.items.push_back(
        {.kind = Yaml::Kind::scalar, .place = place, .text = std::string(trim(text))});
}

Yaml& append_bundled_key(Yaml& map, std::string_view line, const std::string& place) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) throw std::logic_error(place + ": expected 'key: value'");
    map.kind = Yaml::Kind::map;
    map.keys.emplace_back(line.substr(0, colon));
    Yaml& value = map.items.emplace_back(Yaml{.place = place});
    const std::string_view text = trim(line.substr(colon + 1));
    if (text.starts_with('[')) {
        for (const std::string_view item : split(text.substr(1, text.size() - 2), ',')) {
            append_bundled_item(value, item, place);
        }
    } else if (!text.empty()) {
        value.kind = Yaml::Kind::scalar;
        value.text = text;
    }
    return value;
}

}  // namespace

Yaml parse_bundled(const BundledFile& file) {
    Yaml root{.place = fmt::format("{}.yaml:1", file.name)};
    Yaml* section = &root;
    Yaml* latest = &root;
    int number = 0;
    for (const std::string_view whole : split(file.text, '\n')) {
        ++number;
        const std::string_view line = trim(whole.substr(0, whole.find('#')));
        if (line.empty()) continue;
        const std::string place = fmt::format("{}.yaml:{}", file.name, number);
        if (line.starts_with("- ")) {
            append_bundled_item(*latest, line.substr(2), place);
        } else if (whole.starts_with(' ')) {
            latest = &append_bundled_key(*section, line, place);
        } else {
            latest = section = &append_bundled_key(root, line, place);
        }
    }
    return root;
}

}  // namespace tpusim
