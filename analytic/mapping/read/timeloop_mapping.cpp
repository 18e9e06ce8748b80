#include <array>
#include <cctype>

#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

/// A scalar, or the scalars of a list with spaces between.
std::string spaced_text(const Yaml& value, std::string_view what) {
    if (value.kind == Yaml::Kind::scalar) return value.text;
    std::string text;
    for (const Yaml& item : value.list(what)) {
        // In a YAML list, [M=4,3] falls apart at the comma.
        const std::string& piece = item.scalar(what);
        text += (!piece.empty() && is_digit(piece[0]) ? "," : " ") + piece;
    }
    return text;
}

/// Reads "M=4 N2 K=4,3" into the loops, which are in the order of the dimensions.
class FactorScanner {
public:
    FactorScanner(const Yaml& value, const Problem& problem)
        : place_(value.place), text_(spaced_text(value, "factors")), problem_(problem) {}

    void read_into(std::vector<Loop>& loops) {
        std::vector<bool> seen(loops.size());
        for (skip(" \t\n,"); at_ < text_.size(); skip(" \t\n,")) {
            const std::size_t dimension =
                index_of(problem_.dimensions, name(), "dimension", place_);
            if (seen[dimension]) {
                refuse("{}: {} has two factors here; keep one", place_,
                       problem_.dimensions[dimension].name);
            }
            seen[dimension] = true;
            skip(" =");
            loops[dimension].size = number();
            if (at_ + 1 < text_.size() && text_[at_] == ',' && is_digit(text_[at_ + 1])) {
                ++at_;
                loops[dimension].last = number();
            }
        }
    }

private:
    void skip(const char* letters) {
        at_ = std::min(text_.find_first_not_of(letters, at_), text_.size());
    }

    std::string take_until(const char* letters) {
        const std::size_t start = at_;
        at_ = std::min(text_.find_first_of(letters, at_), text_.size());
        return text_.substr(start, at_ - start);
    }

    /// Only before an `=` can a name hold digits.
    std::string name() {
        const std::size_t end = text_.find_first_of(" \t\n,=", at_);
        return take_until(end != std::string::npos && text_[end] == '=' ? "=" : " \t\n,0123456789");
    }

    Count number() {
        const std::string digits = take_until(" \t\n,");
        const auto value = parse_integer(digits);
        if (!value || *value < 1) {
            refuse("{}: factors: expected a trip count of 1 or more, as in M=4, found '{}'", place_,
                   excerpt(digits));
        }
        return *value;
    }

    const std::string& place_;
    std::string text_;
    const Problem& problem_;
    std::size_t at_ = 0;
};

/// Innermost first. Dimensions that it leaves out follow, in the problem's order.
std::vector<std::size_t> read_permutation(const Yaml* value, const Problem& problem) {
    std::vector<std::size_t> order;
    const auto has = [&](std::size_t dimension) {
        return std::find(order.begin(), order.end(), dimension) != order.end();
    };
    const std::string text = value != nullptr ? spaced_text(*value, "permutation") : "";
    for (std::string_view word : words(text)) {
        const std::size_t length = find_name(names_of(problem.dimensions), word) ? word.size() : 1;
        for (; !word.empty(); word.remove_prefix(length)) {
            const std::string_view name = word.substr(0, length);
            const std::size_t dimension =
                index_of(problem.dimensions, name, "dimension", value->place);
            if (has(dimension)) {
                refuse("{}: {} is twice in the permutation; keep one", value->place, name);
            }
            order.push_back(dimension);
        }
    }
    for (std::size_t dimension = 0; dimension < problem.dimensions.size(); ++dimension) {
        if (!has(dimension)) order.push_back(dimension);
    }
    return order;
}

std::size_t read_split(const Fields& fields, std::size_t dimensions) {
    const Yaml* value = fields.find("split");
    if (value == nullptr) return dimensions;
    const Count split = value->integer("split");
    if (split < 0) refuse("{}: split is {}; use 0 or more", value->place, split);
    return static_cast<std::size_t>(split);
}

class DirectiveReader {
public:
    DirectiveReader(const Problem& problem, const Architecture& architecture)
        : problem_(problem), levels_(architecture.levels), directives_(levels_.size()) {}

    Mapping read(const Yaml& yaml) {
        const std::vector<Yaml>& entries = yaml.list("mapping");
        for (const Yaml& entry : entries) file_directive(entry);
        mapping_.place = entries.empty() ? yaml.place : entries[0].place;
        for (std::size_t level = 0; level < levels_.size(); ++level) {
            add_loops(level, kTemporal);
            add_loops(level, kSpatial);
            add_keeps(level);
        }
        return mapping_;
    }

private:
    static constexpr std::size_t kTemporal = 0;
    static constexpr std::size_t kSpatial = 1;
    static constexpr std::size_t kBypass = 2;

    void file_directive(const Yaml& entry) {
        const std::vector<std::string> types = {"temporal", "spatial", "bypass", "datatype",
                                                "dataspace"};
        if (entry.kind != Yaml::Kind::map) entry.allow_only({"target", "type", "factors"});
        const Yaml& type = entry["type"];
        const auto found = find_name(types, type.scalar("type"));
        if (!found) {
            refuse_unsupported(type, fmt::format("type '{}'", excerpt(type.text)),
                               suggest(type.text, {"temporal", "spatial", "bypass"}));
        }
        const std::size_t level = index_of(levels_, entry["target"], "storage level");
        const Yaml*& slot = directives_[level][std::min(*found, kBypass)];
        if (slot != nullptr) {
            refuse("{}: {} already has a {} entry, at {}; merge the two", entry.place,
                   levels_[level].name, type.text, slot->place);
        }
        slot = &entry;
    }

    void add_loops(std::size_t level, std::size_t type) {
        if (directives_[level][type] == nullptr) return;
        std::vector<std::string> keys = {"target", "type", "factors", "permutation"};
        if (type == kSpatial) keys.emplace_back("split");
        const Fields fields(*directives_[level][type], keys, {"no_link_transfer"});
        std::vector<Loop> loops;
        for (std::size_t i = 0; i < problem_.dimensions.size(); ++i) {
            loops.push_back({.dimension = i, .level = level, .place = fields["factors"].place});
        }
        FactorScanner(fields["factors"], problem_).read_into(loops);
        const std::vector<std::size_t> order =
            read_permutation(fields.find("permutation"), problem_);
        const std::size_t split = read_split(fields, order.size());
        for (std::size_t i = order.size(); i-- > 0;) {
            Loop& loop = loops[order[i]];
            if (type == kSpatial) loop.axis = i < split ? 0 : 1;
            // An architecture that was built in code may have fewer axes than two.
            if (loop.size == 1 && loop.axis && *loop.axis >= levels_[level].fanout.size()) continue;
            mapping_.loops.push_back(std::move(loop));
        }
    }

    [[nodiscard]] std::vector<bool> read_bypassed(const Yaml& entry) const {
        const Fields fields(entry, {"target", "type", "keep", "bypass"});
        std::vector<bool> bypassed(problem_.tensors.size());
        for (const Yaml& name : fields.list("bypass")) {
            bypassed[index_of(problem_.tensors, name, "tensor")] = true;
        }
        for (const Yaml& name : fields.list("keep")) {
            if (!bypassed[index_of(problem_.tensors, name, "tensor")]) continue;
            refuse("{}: {} is both kept and bypassed; remove one", name.place, name.text);
        }
        return bypassed;
    }

    void add_keeps(std::size_t level) {
        const Yaml* entry = directives_[level][kBypass];
        mapping_.bypass_places.push_back(entry != nullptr ? entry->place : "");
        const std::vector<bool> bypassed =
            entry != nullptr ? read_bypassed(*entry) : std::vector<bool>(problem_.tensors.size());
        const Yaml* loops = directives_[level][kTemporal];
        for (std::size_t tensor = 0; tensor < bypassed.size(); ++tensor) {
            if (bypassed[tensor]) continue;
            mapping_.keeps.push_back(
                {level, tensor, 0, loops != nullptr ? loops->place : mapping_.place});
        }
    }

    const Problem& problem_;
    const std::vector<Level>& levels_;
    std::vector<std::array<const Yaml*, 3>> directives_;
    Mapping mapping_;
};

}  // namespace

Mapping read_timeloop_mapping(const Yaml& yaml, const Problem& problem,
                              const Architecture& architecture) {
    return DirectiveReader(problem, architecture).read(yaml);
}

}  // namespace tpusim::mapping
