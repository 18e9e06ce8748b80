#include <array>
#include <bit>
#include <cctype>

#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"
#include "analytic/mapping/read/timeloop_components.hpp"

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

    /// A loop has a place once an entry has given its factor.
    void read_into(std::vector<Loop>& loops) {
        std::vector<bool> seen(loops.size());
        for (skip(" \t\n,"); at_ < text_.size(); skip(" \t\n,")) {
            const std::size_t index = index_of(problem_.dimensions, name(), "dimension", place_);
            const Dimension& dimension = problem_.dimensions[index];
            if (skip_inequality()) continue;
            if (seen[index])
                refuse("{}: {} has two factors here; keep one", place_, dimension.name);
            seen[index] = true;
            skip(" =");
            const Count written = number();
            // To Timeloop, 0 is the whole dimension.
            const Count size = written == 0 ? dimension.bound : written;
            Loop& loop = loops[index];
            if (!loop.place.empty() && loop.size != size) {
                refuse("{}: this sets {} to {}, and {} sets it to {}; make the two agree", place_,
                       dimension.name, size, loop.place, loop.size);
            }
            loop.size = size;
            if (loop.place.empty()) loop.place = place_;
            if (at_ + 1 < text_.size() && text_[at_] == ',' && is_digit(text_[at_ + 1])) {
                ++at_;
                loop.last = number();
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

    /// Only before a sign can a name hold digits.
    std::string name() {
        const std::size_t end = text_.find_first_of(" \t\n,=<>", at_);
        const bool has_sign = end != std::string::npos && end == text_.find_first_of("=<>", end);
        return take_until(has_sign ? "=<>" : " \t\n,0123456789");
    }

    /// `M<=4` only steers a search.
    bool skip_inequality() {
        skip(" ");
        if (at_ == text_.size() || (text_[at_] != '<' && text_[at_] != '>')) return false;
        skip("<>= ");
        number();
        return true;
    }

    Count number() {
        const std::string digits = take_until(" \t\n,");
        const auto value = parse_integer(digits);
        if (!value || *value < 0) {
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

/// Innermost first.
std::vector<std::size_t> read_permutation(const Yaml* value, const Problem& problem) {
    std::vector<std::size_t> order;
    const std::string text = value != nullptr ? spaced_text(*value, "permutation") : "";
    for (std::string_view word : words(text)) {
        const std::size_t length = find_name(names_of(problem.dimensions), word) ? word.size() : 1;
        for (; !word.empty(); word.remove_prefix(length)) {
            const std::string_view name = word.substr(0, length);
            const std::size_t dimension =
                index_of(problem.dimensions, name, "dimension", value->place);
            if (std::find(order.begin(), order.end(), dimension) != order.end()) {
                refuse("{}: {} is twice in the permutation; keep one", value->place, name);
            }
            order.push_back(dimension);
        }
    }
    return order;
}

void extend_order(std::vector<std::size_t>& order, std::size_t dimension) {
    if (std::find(order.begin(), order.end(), dimension) == order.end()) order.push_back(dimension);
}

Fields loop_fields(const Yaml& entry, bool spatial) {
    std::vector<std::string> keys = {"target", "type", "factors", "permutation"};
    if (spatial) keys.emplace_back("split");
    return {entry,
            keys,
            {"factors_only", "no_link_transfer", "default_max_factor", "default_min_factor",
             "remainders", "no_iteration_over_dataspaces", "must_iterate_over_dataspaces",
             "maximize_dims", "maximize_dims_capacity"}};
}

/// The tensors that a level's entries name, a bit for each.
struct Bypassing {
    std::uint64_t kept = 0;
    std::uint64_t bypassed = 0;
};

class DirectiveReader {
public:
    DirectiveReader(const Problem& problem, const Architecture& architecture,
                    const NodeConstraints* nodes, const Scope& variables)
        : problem_(problem),
          levels_(architecture.levels),
          nodes_(nodes),
          variables_(variables),
          directives_(levels_.size()) {}

    Mapping read(const Yaml& yaml) {
        const std::vector<const Yaml*> entries = flattened(yaml, "mapping");
        for (const Yaml* entry : entries) file_directive(*entry);
        mapping_.place = entries.empty() ? yaml.place : entries[0]->place;
        if (nodes_ != nullptr) {
            for (const Yaml& entry : nodes_->entries) file_directive(entry);
        }
        std::vector<Bypassing> bypassing;
        bypassing.reserve(levels_.size());
        for (const auto& directives : directives_)
            bypassing.push_back(read_bypassing(directives[kBypass]));
        if (nodes_ != nullptr) part_branches(bypassing);
        for (std::size_t level = 0; level < levels_.size(); ++level) {
            add_loops(level, kTemporal);
            add_loops(level, kSpatial);
            add_keeps(level, bypassing[level].bypassed);
        }
        return mapping_;
    }

private:
    static constexpr std::size_t kTemporal = 0;
    static constexpr std::size_t kSpatial = 1;
    static constexpr std::size_t kBypass = 2;
    using Entries = std::vector<const Yaml*>;

    void file_directive(const Yaml& entry) {
        const std::vector<std::string> types = {"temporal", "spatial", "bypass", "datatype",
                                                "dataspace"};
        if (entry.kind != Yaml::Kind::map) entry.allow_only({"target", "type", "factors"});
        const Yaml& type = entry["type"];
        const auto found = find_name(types, type.scalar("type"));
        if (!found && nodes_ != nullptr &&
            find_name({"utilization", "max_overbooked_proportion"}, type.text)) {
            return;
        }
        if (!found) {
            refuse_unsupported(type, fmt::format("type '{}'", excerpt(type.text)),
                               suggest(type.text, {"temporal", "spatial", "bypass"}));
        }
        const std::size_t kind = std::min(*found, kBypass);
        const auto level = level_of(entry, kind);
        if (!level) return;
        Entries& filed = directives_[*level][kind];
        // Only the front end, which reads nodes, combines entries.
        if (!filed.empty() && nodes_ == nullptr) {
            refuse("{}: {} already has a {} entry, at {}; merge the two", entry.place,
                   levels_[*level].name, type.text, filed[0]->place);
        }
        filed.push_back(&entry);
    }

    /// Absent for a node that holds no loops, whose entry must then ask for none.
    [[nodiscard]] std::optional<std::size_t> level_of(const Yaml& entry, std::size_t kind) const {
        const Yaml& target = entry["target"];
        const std::string& name = target.scalar("target");
        if (nodes_ == nullptr) return index_of(levels_, target, "storage level");
        const std::vector<std::string> names = names_of(levels_);
        const auto own = find_name(names, name);
        const auto fanout = find_name(names, placeholder_name(name));
        if (fanout && kind == kSpatial) return fanout;
        if (own || !find_name(nodes_->names, name))
            return index_of(levels_, target, "storage level");
        if (kind == kBypass) return std::nullopt;
        for (const Loop& loop : read_factors({&entry}, kind)) {
            if (loop.size == 1) continue;
            refuse("{}: {} has no {}, so it runs no {} loop; target another node", entry.place,
                   name, kind == kSpatial ? "fanout" : "storage", entry["type"].text);
        }
        return std::nullopt;
    }

    [[nodiscard]] std::vector<Loop> read_factors(const Entries& entries, std::size_t type) const {
        std::vector<Loop> loops(problem_.dimensions.size());
        std::string place;
        for (const Yaml* entry : entries) {
            const Fields fields = loop_fields(*entry, type == kSpatial);
            for (const Yaml* factors : {fields.find("factors"), fields.find("factors_only")}) {
                if (factors == nullptr) continue;
                FactorScanner(*factors, problem_).read_into(loops);
                if (place.empty()) place = factors->place;
            }
        }
        for (Loop& loop : loops) {
            if (loop.place.empty()) loop.place = place.empty() ? entries[0]->place : place;
        }
        return loops;
    }

    void add_loops(std::size_t level, std::size_t type) {
        const Entries& entries = directives_[level][type];
        if (entries.empty()) return;
        std::vector<Loop> loops = read_factors(entries, type);
        std::vector<std::size_t> order;
        std::optional<Count> split;
        for (const Yaml* entry : entries) {
            for (const std::size_t dimension :
                 read_permutation(entry->find("permutation"), problem_)) {
                extend_order(order, dimension);
            }
            const Yaml* value = entry->find("split");
            if (split || value == nullptr || value->kind == Yaml::Kind::null) continue;
            split = attribute_of("split", *value, variables_).count(0);
        }
        // Dimensions that are left out follow, in the problem's order.
        for (std::size_t i = 0; i < loops.size(); ++i) extend_order(order, i);
        for (std::size_t i = order.size(); i-- > 0;) {
            Loop& loop = loops[order[i]];
            loop.dimension = order[i];
            loop.level = level;
            if (type == kSpatial) loop.axis = !split || static_cast<Count>(i) < *split ? 0 : 1;
            // An architecture that was built in code may have fewer axes than two.
            if (loop.size == 1 && loop.axis && *loop.axis >= levels_[level].fanout.size()) continue;
            mapping_.loops.push_back(std::move(loop));
        }
    }

    [[nodiscard]] std::uint64_t all_tensors() const {
        return ~std::uint64_t{0} >> (64 - problem_.tensors.size());
    }

    [[nodiscard]] std::uint64_t tensors_in(const Fields& fields, std::string_view key) const {
        std::uint64_t tensors = 0;
        for (const Yaml& name : fields.list(key)) {
            tensors |= name.text == "*"
                           ? all_tensors()
                           : std::uint64_t{1} << index_of(problem_.tensors, name, "tensor");
        }
        return tensors;
    }

    [[nodiscard]] Bypassing read_bypassing(const Entries& entries) const {
        Bypassing named;
        for (const Yaml* entry : entries) {
            const Fields fields(*entry, {"target", "type", "keep", "bypass"},
                                {"keep_only", "bypass_only"});
            const auto rest = [&](const char* key) {
                const Yaml* only = fields.find(key);
                const bool given = only != nullptr && only->kind != Yaml::Kind::null;
                return given ? all_tensors() & ~tensors_in(fields, key) : 0;
            };
            named.kept |=
                tensors_in(fields, "keep") | tensors_in(fields, "keep_only") | rest("bypass_only");
            named.bypassed |= tensors_in(fields, "bypass") | tensors_in(fields, "bypass_only") |
                              rest("keep_only");
            if (const std::uint64_t both = named.kept & named.bypassed) {
                refuse("{}: {} is both kept and bypassed; remove one", entry->place,
                       problem_.tensors[std::countr_zero(both)].name);
            }
        }
        return named;
    }

    /// A branch of a !Parallel holds only the tensors that some level in it is told to keep.
    void part_branches(std::vector<Bypassing>& bypassing) const {
        const std::vector<std::string> names = names_of(levels_);
        for (const ParallelNode& parallel : nodes_->parallels) {
            std::uint64_t taken = 0;
            for (const std::vector<std::string>& branch : parallel.branches) {
                std::vector<std::size_t> levels;
                std::uint64_t kept = 0;
                for (const std::string& name : branch) {
                    const auto level = find_name(names, name);
                    if (!level) continue;
                    levels.push_back(*level);
                    kept |= bypassing[*level].kept;
                }
                if (const std::uint64_t twice = kept & taken) {
                    refuse("{}: two branches of this !Parallel keep {}; keep it in one",
                           parallel.place, problem_.tensors[std::countr_zero(twice)].name);
                }
                taken |= kept;
                for (const std::size_t level : levels) bypassing[level].bypassed |= ~kept;
            }
        }
    }

    void add_keeps(std::size_t level, std::uint64_t bypassed) {
        const Entries& entries = directives_[level][kBypass];
        mapping_.bypass_places.push_back(entries.empty() ? "" : entries[0]->place);
        if (nodes_ != nullptr && levels_[level].is_placeholder) return;
        const Entries& loops = directives_[level][kTemporal];
        for (std::size_t tensor = 0; tensor < problem_.tensors.size(); ++tensor) {
            if ((bypassed >> tensor & 1U) != 0) continue;
            mapping_.keeps.push_back(
                {level, tensor, 0, loops.empty() ? mapping_.place : loops[0]->place});
        }
    }

    const Problem& problem_;
    const std::vector<Level>& levels_;
    const NodeConstraints* nodes_;
    const Scope& variables_;
    std::vector<std::array<Entries, 3>> directives_;
    Mapping mapping_;
};

}  // namespace

Mapping read_timeloop_mapping(const Sections& sections, const Scope& variables,
                              const Problem& problem, const Architecture& architecture) {
    if (!has_timeloop_nodes(sections)) {
        return DirectiveReader(problem, architecture, nullptr, variables).read(sections.mapping);
    }
    NodeConstraints nodes = read_timeloop_nodes(sections.architecture, variables).constraints;
    for (const Yaml& section : sections.constraints) {
        const Yaml* targets = section.kind == Yaml::Kind::map ? section.find("targets") : &section;
        if (targets == nullptr) continue;
        for (const Yaml* entry : flattened(*targets, "targets")) nodes.entries.push_back(*entry);
    }
    Mapping mapping =
        DirectiveReader(problem, architecture, &nodes, variables).read(sections.mapping);
    if (mapping.place.empty()) mapping.place = sections.architecture.place;
    return mapping;
}

}  // namespace tpusim::mapping
