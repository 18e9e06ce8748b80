#include "analytic/mapping/read/attributes.hpp"
#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

struct Coefficient {
    std::string name;
    Count value = 1;
};

/// Sets the bounds, and the coefficients that the instance overrides.
void read_instance(const Yaml& instance, const Scope& variables, Problem& problem,
                   std::vector<Coefficient>& coefficients) {
    std::vector<std::string> names = names_of(problem.dimensions);
    for (const Coefficient& coefficient : coefficients) names.push_back(coefficient.name);
    if (instance.kind != Yaml::Kind::map) instance.allow_only(names);
    std::vector<std::string> spare;
    for (std::size_t i = 0; i < instance.keys.size(); ++i) {
        const std::string& key = instance.keys[i];
        const Yaml& value = instance.items[i];
        const auto index = find_name(names, key);
        const bool is_exact = index && names[*index] == key;
        // A key in another letter case stands in only for one that is missing.
        if (!is_exact && (!index || instance.find(names[*index]) != &value)) {
            if (!check_feature(key, value)) spare.push_back(excerpt(key));
            continue;
        }
        const Count count = attribute_of(key, value, variables).count();
        if (*index < problem.dimensions.size()) {
            problem.dimensions[*index].bound = count;
            problem.dimensions[*index].place = value.place;
        } else {
            coefficients[*index - problem.dimensions.size()].value = count;
        }
        if (is_exact) continue;
        problem.notes.push_back(
            fmt::format("{} is read as {}; Timeloop tells the two apart", key, names[*index]));
    }
    if (!spare.empty()) {
        problem.notes.push_back(
            fmt::format("Ignored in the instance, as in Timeloop, since the shape has no such "
                        "dimension or coefficient: {}",
                        join(spare, ", ")));
    }
    for (const Dimension& dimension : problem.dimensions) {
        if (!dimension.place.empty()) continue;
        refuse("{}: {} has no bound; add '{}: 1' or more to the instance", instance.place,
               dimension.name, dimension.name);
    }
}

Term read_term(const Yaml& yaml, const Problem& problem,
               const std::vector<Coefficient>& coefficients) {
    const std::vector<Yaml>& parts = yaml.list("a term such as [P] or [P, Wstride]");
    if (parts.empty() || parts.size() > 2) {
        refuse("{}: a term has {} parts; write [P] or [P, Wstride]", yaml.place, parts.size());
    }
    Term term{index_of(problem.dimensions, parts[0], "dimension")};
    if (parts.size() == 1) return term;
    term.coefficient = parse_integer(parts[1].text)
                           ? attribute_of("coefficient", parts[1], Scope()).count()
                           : coefficients[index_of(coefficients, parts[1], "coefficient")].value;
    return term;
}

Tensor read_data_space(const Yaml& yaml, const Problem& problem,
                       const std::vector<Coefficient>& coefficients) {
    const Fields fields(yaml, {"name", "projection", "read-write"});
    Tensor tensor{.name = name_in(fields["name"], "name"), .place = yaml.place};
    if (const Yaml* output = fields.find("read-write")) {
        tensor.is_output = attribute_of("read-write", *output, Scope()).truth();
    }
    for (const Yaml& terms : fields["projection"].list("projection")) {
        Rank& rank = tensor.ranks.emplace_back();
        for (const Yaml& term : terms.list("an index such as [[R], [P]]")) {
            rank.push_back(read_term(term, problem, coefficients));
        }
    }
    return tensor;
}

}  // namespace

Problem read_timeloop_problem(const Yaml& yaml, const Scope& variables) {
    const Fields fields(yaml, {"shape", "instance"}, {"version"});
    if (fields["shape"].kind == Yaml::Kind::scalar) {
        refuse_unsupported(fields["shape"], "a shape given by name",
                           "write out its dimensions and data-spaces");
    }
    const Fields shape(fields["shape"], {"name", "dimensions", "coefficients", "data-spaces"});
    Problem problem;
    // The front end writes an empty name for a shape that has none.
    const Yaml* title = shape.find("name");
    if (title != nullptr && !title->scalar("name").empty()) problem.name = name_in(*title, "name");
    for (const Yaml& name : shape["dimensions"].list("dimensions")) {
        add_named(problem.dimensions, {name_in(name, "dimension")}, "dimension", name.place);
    }
    std::vector<Coefficient> coefficients;
    for (const Yaml& entry : shape.list("coefficients")) {
        const Fields coefficient(entry, {"name", "default"});
        const Yaml* usual = coefficient.find("default");
        add_named(coefficients,
                  {name_in(coefficient["name"], "name"),
                   usual != nullptr ? attribute_of("default", *usual, variables).count() : 1},
                  "coefficient", entry.place);
    }
    read_instance(fields["instance"], variables, problem, coefficients);
    for (const Yaml& entry : shape["data-spaces"].list("data-spaces")) {
        add_named(problem.tensors, read_data_space(entry, problem, coefficients), "tensor",
                  entry.place);
    }
    if (problem.tensors.empty()) {
        refuse("{}: data-spaces is empty; list the tensors", shape["data-spaces"].place);
    }
    return problem;
}

}  // namespace tpusim::mapping
