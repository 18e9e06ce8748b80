#include "analytic/mapping/read/accelforge_einsum.hpp"

#include <bit>
#include <cctype>

#include "analytic/mapping/read/fields.hpp"
#include "isa/base/context.hpp"

namespace tpusim::mapping {
namespace {

using expression::Value;

bool is_identifier_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

Yaml scalar_at(const std::string& place, std::string_view text) {
    return {Yaml::Kind::scalar, place, {}, std::string(trim(text))};
}

void add_member(Yaml& map, std::string_view key, Yaml value) {
    if (map.find(key) != nullptr)
        refuse("{}: {} is given twice; keep one", value.place, excerpt(key));
    map.keys.emplace_back(key);
    map.items.push_back(std::move(value));
}

/// "m, H: 2*p + r". A variable alone indexes the rank of its own name.
Yaml projection_in(std::string_view text, const std::string& place) {
    Yaml projection{Yaml::Kind::map, place};
    if (trim(text).empty()) return projection;
    for (const std::string_view index : split(text, ',')) {
        const std::size_t colon = index.find(':');
        add_member(
            projection, trim(index.substr(0, colon)),
            scalar_at(place, colon == std::string_view::npos ? index : index.substr(colon + 1)));
    }
    return projection;
}

/// Every `Name[...]` in `text`. AccelForge passes over the operators between them.
std::vector<Yaml> accesses_in(std::string_view text, const std::string& place) {
    constexpr std::size_t kLongestEinsum = 4000;
    if (text.size() > kLongestEinsum)
        refuse("{}: an Einsum is over {} letters long, the limit", place, kLongestEinsum);
    std::vector<Yaml> accesses;
    for (std::size_t open = text.find('['); open != std::string_view::npos; open = text.find('[')) {
        const std::size_t close = text.find(']', open);
        std::string_view name = trim(text.substr(0, open));
        name.remove_prefix(
            std::find_if_not(name.rbegin(), name.rend(), is_identifier_letter).base() -
            name.begin());
        if (close == std::string_view::npos || !is_identifier(name)) return {};
        Yaml& access = accesses.emplace_back(Yaml{Yaml::Kind::map, place});
        add_member(access, "name", scalar_at(place, name));
        add_member(access, "projection",
                   projection_in(text.substr(open + 1, close - open - 1), place));
        text.remove_prefix(close + 1);
    }
    return accesses;
}

/// The inputs, and then the output.
Yaml accesses_of_formula(const Yaml& formula) {
    const std::vector<std::string_view> sides = split(formula.scalar("einsum"), '=');
    Yaml accesses{Yaml::Kind::list, formula.place};
    std::vector<Yaml> outputs = accesses_in(sides[0], formula.place);
    if (sides.size() == 2) accesses.items = accesses_in(sides[1], formula.place);
    if (outputs.size() != 1 || accesses.items.empty()) {
        refuse("{}: expected an Einsum such as Z[m] = A[m, k] * B[k], found '{}'", formula.place,
               excerpt(formula.text));
    }
    add_member(outputs[0], "output", scalar_at(formula.place, "True"));
    accesses.items.push_back(std::move(outputs[0]));
    return accesses;
}

/// Beside a formula, an entry of tensor_accesses adds keys to the tensor of its name.
void add_details(const Yaml& details, Yaml& accesses) {
    std::vector<std::string> names;
    names.reserve(accesses.items.size());
    for (const Yaml& access : accesses.items) names.push_back(access["name"].text);
    for (const Yaml& entry : details.list("tensor_accesses")) {
        const Yaml& name = entry["name"];
        const auto found = find_name(names, name.scalar("name"));
        if (!found)
            refuse("{}: {}: unknown tensor; {}", name.place, excerpt(name.text),
                   suggest(name.text, names));
        for (std::size_t i = 0; i < entry.keys.size(); ++i) {
            if (&entry.items[i] != &name)
                add_member(accesses.items[*found], entry.keys[i], entry.items[i]);
        }
    }
}

/// `{input: A}`, or `[{name: input, source: A}]`. The first to give a name wins.
void collect_renames(const Yaml* renames, Yaml& all) {
    if (renames == nullptr) return;
    for (std::size_t i = 0; i < renames->items.size(); ++i) {
        const Yaml& item = renames->items[i];
        const bool is_map = renames->kind == Yaml::Kind::map;
        const std::string& name = is_map ? renames->keys[i] : item["name"].scalar("name");
        if (all.find(name) == nullptr) add_member(all, name, is_map ? item : item["source"]);
    }
}

Yaml renames_of(const Sections& sections, const std::string& einsum) {
    Yaml all{Yaml::Kind::map, sections.problem.place};
    const Yaml own = sole_einsum(sections.problem);
    collect_renames(own.find("renames"), all);
    for (const std::string& wanted : {einsum, std::string("default")}) {
        for (const Yaml& section : sections.renames) {
            const Yaml* entries = section.find("einsums");
            if (entries == nullptr) continue;
            for (const Yaml& entry : entries->items) {
                if (entry["name"].text == wanted)
                    collect_renames(entry.find("tensor_accesses"), all);
            }
        }
    }
    return all;
}

}  // namespace

bool is_identifier(std::string_view text) {
    return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
           std::all_of(text.begin(), text.end(), is_identifier_letter);
}

Yaml sole_einsum(const Yaml& workload) {
    if (workload.kind != Yaml::Kind::map) workload.allow_only({"einsums"});
    const std::vector<const Yaml*> einsums = flattened(workload["einsums"], "einsums");
    if (einsums.size() != 1) {
        refuse_unsupported(workload["einsums"],
                           fmt::format("a workload of {} Einsums", einsums.size()),
                           "map one Einsum at a time");
    }
    const Yaml& written = *einsums[0];
    const Yaml* formula = written.kind == Yaml::Kind::scalar ? &written : written.find("einsum");
    if (formula == nullptr) return written;
    Yaml accesses = accesses_of_formula(*formula);
    Yaml einsum{Yaml::Kind::map, written.place};
    add_member(einsum, "name", accesses.items.back()["name"]);
    for (std::size_t i = 0; i < written.keys.size(); ++i) {
        if (plain_key(written.keys[i]) == "tensor_accesses") {
            add_details(written.items[i], accesses);
        } else if (&written.items[i] != formula && plain_key(written.keys[i]) != "name") {
            add_member(einsum, written.keys[i], written.items[i]);
        }
    }
    add_member(einsum, "tensor_accesses", std::move(accesses));
    return einsum;
}

void define_tensor_sets(const Sections& sections, const Problem& problem, Scope& scope) {
    std::vector<Value> each;
    std::uint64_t outputs = 0;
    for (const Tensor& tensor : problem.tensors) {
        if (tensor.is_output) outputs |= std::uint64_t{1} << each.size();
        each.push_back(tensor.width > 0
                           ? Value::of_integer(tensor.width)
                           : Value::of_unknown("bits_per_value refers to itself; give a number"));
    }
    const Value none = Value::of_tensors(0, Value::of_list(std::move(each)));
    // With one Einsum, no tensor passes between two.
    for (const char* name : {"Nothing", "Intermediates", "Shared"}) scope.set(name, none);
    for (const char* name : {"All", "Tensors"})
        scope.set(name, none.with_members(~std::uint64_t{0}));
    scope.set("Inputs", none.with_members(~outputs));
    scope.set("Outputs", none.with_members(outputs));
    for (std::size_t i = 0; i < problem.tensors.size(); ++i) {
        scope.set(problem.tensors[i].name, none.with_members(std::uint64_t{1} << i));
    }
    Attributes(renames_of(sections, problem.name), scope).define_in(scope);
}

std::uint64_t members_of(const Yaml& set, const Scope& sets) {
    if (set.kind == Yaml::Kind::list) {
        std::uint64_t members = 0;
        for (const Yaml& item : set.items) members |= members_of(item, sets);
        return members;
    }
    const Value* named = sets.find(set.text);
    const Value value = named != nullptr ? *named : attribute_of("tensors", set, sets).value;
    return refusing_at(
        [&] { return fmt::format("{}: '{}' is no set of tensors", set.place, excerpt(set.text)); },
        [&] { return value.members(); });
}

std::vector<Count> widths_in(const Yaml& bits, const Problem& problem, const Scope& sets) {
    const std::size_t tensors = problem.tensors.size();
    std::vector<Count> widths(tensors);
    if (bits.kind == Yaml::Kind::scalar)
        widths.assign(tensors, attribute_of("bits_per_value", bits, sets).count());
    std::vector<std::string> names = names_of(problem.tensors);
    names.insert(names.end(), {"Inputs", "Outputs", "All", "Other"});
    if (bits.kind == Yaml::Kind::list) bits.allow_only(names);
    constexpr int kWidest = 65;
    std::vector<int> narrowest(tensors, kWidest + 1);
    for (std::size_t i = 0; i < bits.keys.size(); ++i) {
        // A rename such as `input` is a name of its own, so only an unknown key may change case.
        const auto spelled =
            sets.find(bits.keys[i]) == nullptr ? find_name(names, bits.keys[i]) : std::nullopt;
        const std::string& key = spelled ? names[*spelled] : bits.keys[i];
        const std::uint64_t members =
            members_of(scalar_at(bits.items[i].place, key == "Other" ? "All" : key), sets);
        const int size = key == "Other" ? kWidest
                         : find_name(names, key).value_or(tensors) < tensors
                             ? 0
                             : std::popcount(members);
        for (std::size_t tensor = 0; tensor < tensors; ++tensor) {
            if ((members >> tensor & 1U) == 0 || size >= narrowest[tensor]) continue;
            narrowest[tensor] = size;
            widths[tensor] = attribute_of("bits_per_value", bits.items[i], sets).count();
        }
    }
    return widths;
}

}  // namespace tpusim::mapping
