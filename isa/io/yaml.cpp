#include "isa/io/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <unordered_set>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "isa/io/json.hpp"

namespace tpusim {
namespace {

constexpr std::size_t kLargestText = std::size_t{1} << 20U;
constexpr std::size_t kLargestExpansion = 32 * kLargestText;
constexpr int kMostValues = 200'000;
constexpr int kDeepest = 64;

/// Copies yaml-cpp's graph into a tree, counting what aliases expand to.
class Expander {
public:
    explicit Expander(const std::string& source) : source_(source) {}

    Yaml expand(const YAML::Node& node, const YAML::Mark& mark, int depth) {
        Yaml value;
        value.place = fmt::format("{}:{}", source_, std::max(mark.line, 0) + 1);
        if (depth > kDeepest) {
            refuse("{}: nests deeper than {} levels; does an alias contain itself?", value.place,
                   kDeepest);
        }
        text_size_ += node.Tag().size() + (node.IsScalar() ? node.Scalar().size() : 0);
        if (++values_ > kMostValues || text_size_ > kLargestExpansion) {
            refuse("{}: expands to over {} values or 32 MiB, the limit; use fewer nested aliases",
                   value.place, grouped(kMostValues));
        }
        if (node.Tag().size() > 1 && node.Tag()[0] == '!') value.tag = node.Tag().substr(1);
        if (node.IsScalar()) {
            value.kind = Yaml::Kind::scalar;
            value.text = node.Scalar();
        } else if (node.IsSequence()) {
            value.kind = Yaml::Kind::list;
            for (const auto& item : node)
                value.items.push_back(expand(item, item.Mark(), depth + 1));
        } else if (node.IsMap()) {
            expand_map(node, value, depth);
        }
        return value;
    }

private:
    void expand_map(const YAML::Node& node, Yaml& map, int depth) {
        map.kind = Yaml::Kind::map;
        std::unordered_set<std::string> seen;
        std::vector<Yaml> merged;
        for (const auto& member : node) {
            Yaml value = expand(member.second, member.first.Mark(), depth + 1);
            if (!member.first.IsScalar()) refuse("{}: a key must be a plain word", value.place);
            const std::string& key = member.first.Scalar();
            text_size_ += key.size();
            if (key == "<<" && value.kind == Yaml::Kind::list) {
                merged.insert(merged.end(), value.items.begin(), value.items.end());
            } else if (key == "<<") {
                merged.push_back(std::move(value));
            } else if (seen.insert(key).second) {
                map.keys.push_back(key);
                map.items.push_back(std::move(value));
            } else {
                refuse("{}: {} is given twice; keep one", value.place, excerpt(key));
            }
        }
        for (Yaml& defaults : merged) {
            if (defaults.kind != Yaml::Kind::map) {
                refuse("{}: << merges maps only; give it an alias, as in <<: *base",
                       defaults.place);
            }
            for (std::size_t i = 0; i < defaults.keys.size(); ++i) {
                if (!seen.insert(defaults.keys[i]).second) continue;
                map.keys.push_back(defaults.keys[i]);
                map.items.push_back(std::move(defaults.items[i]));
            }
        }
    }

    const std::string& source_;
    int values_ = 0;
    std::size_t text_size_ = 0;
};

/// yaml-cpp would read the first document, and drop the rest without a word.
void refuse_second_document(std::string_view text, const std::string& source) {
    bool begun = false;
    bool ended = false;
    int number = 0;
    for (std::string_view line : split(text, '\n')) {
        ++number;
        if ((line.starts_with("---") || line.starts_with("...")) &&
            trim(line.substr(3, 1)).empty()) {
            ended = begun;
            line.remove_prefix(3);
        }
        line = trim(line);
        if (line.empty() || line.starts_with('#') || line.starts_with('%')) continue;
        if (ended) {
            refuse("{}:{}: a second YAML document starts here; remove the --- or ... above it",
                   source, number);
        }
        begun = true;
    }
}

/// Text pasted from a page may hold a no-break space, which looks like any other.
std::string syntax_advice(std::string_view text) {
    const std::size_t at = text.find("\u00a0");
    if (at == std::string_view::npos) return "check the indentation (spaces, not tabs) and quotes";
    return fmt::format("line {} has a no-break space, so try a plain one there",
                       std::count(text.begin(), text.begin() + at, '\n') + 1);
}

[[noreturn]] void refuse_kind(const Yaml& value, std::string_view what, std::string_view wanted) {
    const std::string found = value.kind == Yaml::Kind::scalar ? "'" + excerpt(value.text) + "'"
                              : value.kind == Yaml::Kind::list ? "a list"
                              : value.kind == Yaml::Kind::map  ? "a map"
                                                               : "nothing";
    refuse("{}: {}: expected {}, found {}", value.place, what, wanted, found);
}

}  // namespace

Yaml Yaml::parse(std::string_view text, const std::string& source) {
    if (text.size() > kLargestText) refuse("{}: is over 1 MiB, the limit for YAML", source);
    if (text.find('\0') != std::string_view::npos) refuse("{}: is binary, not YAML text", source);
    refuse_second_document(text, source);
    try {
        const YAML::Node root = YAML::Load(std::string(text));
        return Expander(source).expand(root, root.Mark(), 0);
    } catch (const YAML::Exception& error) {
        // That is what yaml-cpp says when its own guard on depth trips.
        if (error.msg == YAML::ErrorMsg::BAD_FILE) {
            refuse("{}:{}: nests deeper than {} levels, the limit", source, error.mark.line + 1,
                   kDeepest);
        }
        refuse("{}:{}: not valid YAML: {}; {}", source, error.mark.line + 1, excerpt(error.msg),
               syntax_advice(text));
    }
}

Yaml Yaml::load(const std::string& path) { return parse(read_small_text(path), path); }

const Yaml* Yaml::find(std::string_view key) const {
    auto at = std::find(keys.begin(), keys.end(), key);
    if (at == keys.end()) {
        const std::string lower = lowercase(key);
        at = std::find_if(keys.begin(), keys.end(),
                          [&](const std::string& other) { return lowercase(other) == lower; });
    }
    return at == keys.end() ? nullptr : &items[at - keys.begin()];
}

const Yaml& Yaml::operator[](std::string_view key) const {
    const Yaml* value = find(key);
    if (value == nullptr) refuse("{}: '{}' is missing here; add it", place, key);
    return *value;
}

const std::string& Yaml::scalar(std::string_view what) const {
    if (kind != Kind::scalar) refuse_kind(*this, what, "one value");
    return text;
}

Count Yaml::integer(std::string_view what) const {
    const auto value = parse_integer(text);
    if (!value) refuse_kind(*this, what, "a whole number");
    return *value;
}

double Yaml::real(std::string_view what) const {
    const auto value = parse_real(text);
    if (!value) refuse_kind(*this, what, "a number");
    return *value;
}

bool Yaml::boolean(std::string_view what) const {
    const std::string word = lowercase(text);
    if (word == "true" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "no" || word == "off") return false;
    refuse_kind(*this, what, "true or false");
}

const std::vector<Yaml>& Yaml::list(std::string_view what) const {
    if (kind != Kind::list && kind != Kind::null) refuse_kind(*this, what, "a list");
    return items;
}

void Yaml::allow_only(const std::vector<std::string>& known) const {
    if (kind != Kind::map) refuse_kind(*this, "this entry", "keys such as " + join(known, ", "));
    for (std::size_t i = 0; i < keys.size(); ++i) {
        const std::string key = lowercase(keys[i]);
        if (std::none_of(known.begin(), known.end(),
                         [&](const std::string& other) { return lowercase(other) == key; })) {
            refuse("{}: {}: unknown key; {}", items[i].place, excerpt(keys[i]),
                   suggest(key, known));
        }
    }
}

std::string yaml_quoted(std::string_view text) {
    const auto plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("_-./ +").find(letter) != std::string_view::npos;
    };
    const bool bare = !text.empty() && trim(text) == text && text[0] != '-' &&
                      lowercase(text) != "null" && std::all_of(text.begin(), text.end(), plain);
    return bare ? std::string(text) : Json(text).compact();
}

}  // namespace tpusim
