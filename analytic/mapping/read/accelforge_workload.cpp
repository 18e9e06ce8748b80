#include "analytic/mapping/read/fields.hpp"
#include "analytic/mapping/read/forms.hpp"

namespace tpusim::mapping {
namespace {

/// "0 <= m < 8", or "0 <= m <= 7".
Dimension read_range(const Yaml& value) {
    std::string text = value.scalar("a range");
    std::erase(text, ' ');
    const std::vector<std::string_view> parts = split(text, '<');
    if (parts.size() == 3 && parts[0] == "0" && parts[1].starts_with('=')) {
        const bool inclusive = parts[2].starts_with('=');
        const auto end = parse_integer(parts[2].substr(inclusive ? 1 : 0));
        const Yaml name{Yaml::Kind::scalar, value.place, {}, std::string(parts[1].substr(1))};
        if (end) {
            return {name_in(name, "rank variable"), checked_add(*end, inclusive ? 1 : 0),
                    value.place};
        }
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

/// `bits` maps tensors, or the sets All, Inputs and Outputs, to bits; the narrowest match wins.
void read_widths(const Yaml& bits, std::vector<Tensor>& tensors) {
    std::vector<std::string> known = names_of(tensors);
    known.insert(known.end(), {"All", "Inputs", "Outputs"});
    if (bits.kind != Yaml::Kind::scalar) bits.allow_only(known);
    for (Tensor& tensor : tensors) {
        const Yaml* value = bits.kind == Yaml::Kind::scalar ? &bits : bits.find(tensor.name);
        if (value == nullptr) value = bits.find(tensor.is_output ? "Outputs" : "Inputs");
        if (value == nullptr) value = bits.find("All");
        if (value != nullptr && tensor.width == 0) {
            tensor.width = positive_count(*value, "bits_per_value");
        }
    }
}

/// AccelForge would leave out the computes that reach past the end of a rank.
void check_rank_size(const Yaml& index, const Rank& rank, const std::vector<Dimension>& dimensions,
                     const Yaml* size) {
    if (size == nullptr) return;
    Count span = 1;
    for (const Term& term : rank) {
        span =
            checked_add(span, checked_mul(term.coefficient, dimensions[term.dimension].bound - 1));
    }
    if (span <= positive_count(*size, "rank size")) return;
    refuse_unsupported(*size, fmt::format("a rank that cuts off '{}'", excerpt(index.text)),
                       fmt::format("make its size {}", span));
}

Tensor read_tensor_access(const Yaml& yaml, const std::vector<Dimension>& dimensions,
                          const Yaml* rank_sizes) {
    const Fields fields(yaml, {"name", "projection", "output", "bits_per_value"}, {"persistent"});
    Tensor tensor{.name = name_in(fields["name"], "name"),
                  .width = fields.positive("bits_per_value").value_or(0),
                  .place = yaml.place};
    if (const Yaml* output = fields.find("output")) tensor.is_output = output->boolean("output");
    const Yaml& projection = fields["projection"];
    for (const Yaml& index :
         projection.kind == Yaml::Kind::map ? projection.items : projection.list("projection")) {
        const std::string& rank_name =
            projection.kind == Yaml::Kind::map ? projection.keys[tensor.ranks.size()] : index.text;
        tensor.ranks.push_back(read_index(index, dimensions));
        check_rank_size(index, tensor.ranks.back(), dimensions,
                        rank_sizes != nullptr ? rank_sizes->find(rank_name) : nullptr);
    }
    return tensor;
}

std::vector<Dimension> read_dimensions(const Fields& workload, const Fields& einsum) {
    std::vector<Dimension> dimensions;
    for (const Fields* holder : {&workload, &einsum}) {
        const Yaml* shape = holder->find("iteration_space_shape");
        if (shape == nullptr) continue;
        for (const Yaml& range :
             shape->kind == Yaml::Kind::map ? shape->items : shape->list("iteration_space_shape")) {
            add_named(dimensions, read_range(range), "rank variable", range.place);
        }
    }
    // A rank M is indexed by the variable m.
    const Yaml* sizes = workload.find("rank_sizes");
    for (std::size_t i = 0; sizes != nullptr && i < sizes->keys.size(); ++i) {
        const Yaml& size = sizes->items[i];
        const Yaml name{Yaml::Kind::scalar, size.place, {}, lowercase(sizes->keys[i])};
        if (find_name(names_of(dimensions), name.text)) continue;
        add_named(dimensions,
                  {name_in(name, "rank"), positive_count(size, "rank size"), size.place},
                  "rank variable", size.place);
    }
    return dimensions;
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

Problem read_accelforge_workload(const Yaml& yaml) {
    const Fields workload(yaml,
                          {"iteration_space_shape", "rank_sizes", "bits_per_value", "einsums"},
                          {"version", "persistent_tensors"});
    const std::vector<Yaml>& einsums = workload["einsums"].list("einsums");
    if (einsums.size() != 1) {
        refuse_unsupported(workload["einsums"],
                           fmt::format("a workload of {} Einsums", einsums.size()),
                           "map one Einsum at a time");
    }
    const Fields einsum(einsums[0], {"name", "tensor_accesses", "iteration_space_shape"},
                        {"renames"});
    Problem problem{name_in(einsum["name"], "name"), read_dimensions(workload, einsum), {}};
    for (const Yaml& access : einsum["tensor_accesses"].list("tensor_accesses")) {
        add_named(problem.tensors,
                  read_tensor_access(access, problem.dimensions, workload.find("rank_sizes")),
                  "tensor", access.place);
    }
    if (problem.tensors.empty()) {
        refuse("{}: tensor_accesses is empty; list the tensors", einsum["tensor_accesses"].place);
    }
    if (const Yaml* bits = workload.find("bits_per_value")) read_widths(*bits, problem.tensors);
    for (const Tensor& tensor : problem.tensors) {
        if (tensor.width > 0) continue;
        refuse("{}: {} has no bits_per_value; add 'bits_per_value: {{All: 16}}' to the workload",
               tensor.place, tensor.name);
    }
    drop_unused_dimensions(problem);
    return problem;
}

}  // namespace tpusim::mapping
