#include "analytic/mapping/read/accelforge_einsum.hpp"
#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

/// "0 <= m < 8", or "0 <= m <= 7".
Dimension read_range(const Yaml& value, const Scope& variables) {
    const std::vector<std::string_view> parts = split(value.scalar("a range"), '<');
    if (parts.size() == 3 && trim(parts[0]) == "0" && parts[1].starts_with('=')) {
        const auto piece = [&](std::string_view text) {
            return Yaml{Yaml::Kind::scalar, value.place, {}, std::string(trim(text))};
        };
        const Count inclusive = parts[2].starts_with('=') ? 1 : 0;
        const Yaml name = piece(parts[1].substr(1));
        const Attribute end = attribute_of(name.text, piece(parts[2].substr(inclusive)), variables);
        return {name_in(name, "rank variable"), checked_add(end.count(1 - inclusive), inclusive),
                value.place};
    }
    refuse("{}: expected a range such as 0 <= m < 8, found '{}'", value.place, excerpt(value.text));
}

/// "p", "2*p + r".
Rank read_index(const Yaml& value, const std::vector<Dimension>& dimensions) {
    Rank rank;
    for (const std::string_view product : split(value.scalar("an index"), '+')) {
        Term term;
        int variables = 0;
        for (const std::string_view factor : split(product, '*')) {
            if (const auto number = parse_integer(factor)) {
                term.coefficient = checked_mul(term.coefficient, *number);
            } else {
                term.dimension = index_of(dimensions, trim(factor), "rank variable", value.place);
                ++variables;
            }
        }
        if (variables != 1) {
            refuse_unsupported(value, fmt::format("the index '{}'", excerpt(value.text)),
                               "write a sum of variables times constants, as in 2*p + r");
        }
        rank.push_back(term);
    }
    return rank;
}

/// An index of a tensor, with the size of its rank if the workload gives one.
struct SizedIndex {
    const Yaml* index;
    const Attribute* size;
};

std::vector<SizedIndex> indices_of(const Yaml& access, const Attributes& sizes) {
    const Yaml& projection = access["projection"];
    const bool is_named = projection.kind == Yaml::Kind::map;
    std::vector<SizedIndex> indices;
    for (const Yaml& index : is_named ? projection.items : projection.list("projection")) {
        indices.push_back(
            {&index, sizes.find(is_named ? projection.keys[indices.size()] : index.text)});
    }
    return indices;
}

/// AccelForge would leave out the computes that reach past the end of a rank.
void check_rank_size(const Yaml& index, const Rank& rank, const std::vector<Dimension>& dimensions,
                     const Attribute* size) {
    if (size == nullptr) return;
    Count span = 1;
    for (const Term& term : rank) {
        span =
            checked_add(span, checked_mul(term.coefficient, dimensions[term.dimension].bound - 1));
    }
    if (span <= size->count()) return;
    refuse_unsupported(size->written, fmt::format("a rank that cuts off '{}'", excerpt(index.text)),
                       fmt::format("make its size {}", span));
}

Tensor read_tensor_access(const Yaml& yaml, const std::vector<Dimension>& dimensions,
                          const Attributes& sizes, const Scope& variables) {
    const Fields fields(yaml, {"name", "projection", "output", "bits_per_value"},
                        {"persistent", "backing_storage_size_scale"});
    Tensor tensor{.name = name_in(fields["name"], "name"), .width = 0, .place = yaml.place};
    const Attributes attributes(yaml, variables);
    if (const Attribute* bits = attributes.find("bits_per_value")) tensor.width = bits->count();
    if (const Attribute* output = attributes.find("output")) tensor.is_output = output->truth();
    attributes.require_usual("backing_storage_size_scale", 1, "scaling a tensor's size");
    for (const SizedIndex& index : indices_of(yaml, sizes)) {
        tensor.ranks.push_back(read_index(*index.index, dimensions));
        check_rank_size(*index.index, tensor.ranks.back(), dimensions, index.size);
    }
    return tensor;
}

void add_bound(std::vector<Dimension>& dimensions, Dimension dimension) {
    for (Dimension& known : dimensions) {
        if (known.name != dimension.name) continue;
        if (dimension.bound < known.bound) known = dimension;
        return;
    }
    const std::string place = dimension.place;
    add_named(dimensions, std::move(dimension), "rank variable", place);
}

/// A variable without a range is bounded by the ranks that it indexes alone, or else m by M.
std::vector<Dimension> read_dimensions(const Yaml& workload, const Yaml& einsum,
                                       const Attributes& sizes, const Scope& variables) {
    std::vector<Dimension> dimensions;
    for (const Yaml* holder : {&workload, &einsum}) {
        const Yaml* shape = holder->find("iteration_space_shape");
        if (shape == nullptr) continue;
        for (const Yaml& range :
             shape->kind == Yaml::Kind::map ? shape->items : shape->list("iteration_space_shape")) {
            add_bound(dimensions, read_range(range, variables));
        }
    }
    const std::vector<std::string> ranged = names_of(dimensions);
    std::vector<Dimension> indexing;
    for (const Yaml& access : einsum["tensor_accesses"].list("tensor_accesses")) {
        if (access.kind != Yaml::Kind::map) access.allow_only({"name", "projection"});
        for (const SizedIndex& index : indices_of(access, sizes)) {
            const std::string& name = index.index->text;
            if (index.size == nullptr || !is_identifier(name) || find_name(ranged, name)) continue;
            add_bound(indexing, {name_in(*index.index, "rank variable"), index.size->count(),
                                 index.size->written.place});
        }
    }
    for (const Attribute& size : sizes.all()) {
        const Yaml name{Yaml::Kind::scalar, size.written.place, {}, lowercase(size.key)};
        if (find_name(names_of(dimensions), name.text)) continue;
        const auto own = find_name(names_of(indexing), name.text);
        add_bound(dimensions,
                  {name_in(name, "rank"), own ? indexing[*own].bound : size.count(), name.place});
    }
    for (const Dimension& dimension : indexing) {
        if (!find_name(names_of(dimensions), dimension.name)) add_bound(dimensions, dimension);
    }
    return dimensions;
}

void read_widths(const Sections& sections, const Scope& variables, Problem& problem) {
    std::vector<Count> widths(problem.tensors.size());
    if (const Yaml* bits = sections.problem.find("bits_per_value")) {
        Scope sets = variables.inner();
        define_tensor_sets(sections, problem, sets);
        widths = widths_in(*bits, problem, sets);
    }
    for (std::size_t i = 0; i < widths.size(); ++i) {
        Tensor& tensor = problem.tensors[i];
        if (tensor.width == 0) tensor.width = widths[i];
        if (tensor.width > 0) continue;
        refuse("{}: {} has no bits_per_value; add 'bits_per_value: {{All: 16}}' to the workload",
               tensor.place, tensor.name);
    }
}

/// The workload may bound variables, and ranks such as the sum of p and r, that no loop runs over.
void drop_unused_dimensions(Problem& problem) {
    std::vector<Dimension> used;
    for (std::size_t dimension = 0; dimension < problem.dimensions.size(); ++dimension) {
        bool is_used = false;
        for (Tensor& tensor : problem.tensors) {
            for (Rank& rank : tensor.ranks) {
                for (Term& term : rank) {
                    if (term.dimension != dimension) continue;
                    term.dimension = used.size();
                    is_used = true;
                }
            }
        }
        if (is_used) used.push_back(problem.dimensions[dimension]);
    }
    problem.dimensions = std::move(used);
}

}  // namespace

Problem read_accelforge_workload(const Sections& sections, const Scope& variables) {
    const Yaml& yaml = sections.problem;
    const Yaml written = sole_einsum(yaml);
    const Fields workload(yaml,
                          {"iteration_space_shape", "rank_sizes", "bits_per_value", "einsums"},
                          {"version", "persistent_tensors", "n_instances"});
    const Fields einsum(written, {"name", "tensor_accesses", "iteration_space_shape", "rank_sizes"},
                        {"renames", "n_instances", "is_copy_operation"});
    Attributes sizes;
    for (const Yaml* holder : {&written, &yaml}) {
        const Attributes attributes(*holder, variables, {"n_instances", "is_copy_operation"});
        attributes.require_usual("n_instances", 1, "repeating an Einsum");
        attributes.require_usual("is_copy_operation", 0, "a copy");
        if (const Yaml* own = holder->find("rank_sizes"))
            sizes.inherit(Attributes(*own, variables));
    }
    Problem problem{name_in(einsum["name"], "name"),
                    read_dimensions(yaml, written, sizes, variables)};
    for (const Yaml& access : einsum["tensor_accesses"].list("tensor_accesses")) {
        add_named(problem.tensors, read_tensor_access(access, problem.dimensions, sizes, variables),
                  "tensor", access.place);
    }
    if (problem.tensors.empty()) {
        refuse("{}: tensor_accesses is empty; list the tensors", einsum["tensor_accesses"].place);
    }
    read_widths(sections, variables, problem);
    drop_unused_dimensions(problem);
    return problem;
}

}  // namespace tpusim::mapping
