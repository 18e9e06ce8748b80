#include <algorithm>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "workloads/attention/kv_cache.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/language/tile_kernel.hpp"
#include "workloads/split/plan.hpp"

namespace tpusim::language {
namespace {

bool is_called(const Call& call, std::string_view word) {
    return lowercase(call.op) == word || lowercase(call.name) == word ||
           lowercase(call.kernel->name) == word;
}

using NamedInputs = std::vector<std::pair<std::string, TensorId>>;

/// What the calls read and do not make, in the order of their operands.
NamedInputs outside_inputs(std::span<const Call> calls) {
    NamedInputs inputs;
    for (const Call& call : calls) {
        for (const OperandDeclaration& operand : call.kernel->inputs) {
            const auto input = call.inputs.find(operand.name);
            if (input == call.inputs.end() ||
                std::ranges::count(calls, input->second, &Call::output) > 0)
                continue;
            if (calls.size() > 1 &&
                std::ranges::count(inputs, input->second, &NamedInputs::value_type::second) > 0)
                continue;
            inputs.emplace_back(*input);
        }
    }
    return inputs;
}

std::map<std::string, TensorId> matched_inputs(const Workload& workload,
                                               std::span<const Call> calls, const Kernel& kernel) {
    const NamedInputs given = outside_inputs(calls);
    if (given.size() != kernel.inputs.size()) {
        std::vector<std::string> listed;
        for (const auto& [operand, id] : given)
            listed.push_back(operand + " " + shape_text(workload.tensors[id].shape));
        refuse("it reads {}, and {} has {} inputs; give it one for each, in that order",
               join(listed, ", "), kernel.name, kernel.inputs.size());
    }
    std::map<std::string, TensorId> inputs(given.begin(), given.end());
    if (std::ranges::all_of(kernel.inputs, [&](const OperandDeclaration& input) {
            return inputs.contains(input.name);
        })) {
        return inputs;
    }
    inputs.clear();
    for (std::size_t i = 0; i < given.size(); ++i) inputs[kernel.inputs[i].name] = given[i].second;
    return inputs;
}

void require_replaceable(const Workload& workload, std::span<const Call> calls) {
    const std::span<const Call> later(calls.data() + calls.size(),
                                      workload.calls.data() + workload.calls.size());
    for (const Call& call : calls) {
        if (call.kernel->group_reference)
            refuse("{} spans chips, and a kernel runs on one; replace other calls",
                   excerpt(call.name));
    }
    for (const Call& inner : calls.first(calls.size() - 1)) {
        const auto reads_it = [&](const Call& call) {
            return std::ranges::any_of(
                call.inputs, [&](const auto& input) { return input.second == inner.output; });
        };
        if (workload.tensors[inner.output].result || std::ranges::any_of(later, reads_it)) {
            refuse("the result of {} is needed elsewhere too; replace fewer calls",
                   excerpt(inner.name));
        }
    }
}

Call replacement_for(const Workload& workload, std::span<const Call> calls, const Kernel& kernel) {
    require_replaceable(workload, calls);
    const Call& last = calls.back();
    // A dim that the shapes leave open takes the value that the replaced call has for it.
    Kernel informed = kernel;
    for (DimDeclaration& dim : informed.dims) {
        if (last.dims.contains(dim.name)) dim.preset = last.dim(dim.name);
    }
    const CallRequest request{
        .name = last.name,
        .inputs = matched_inputs(workload, calls, kernel),
        .layer = last.layer,
        .repeats = last.repeats,
        .op = kernel.name.substr(0, kernel.name.size() - kKernelSuffix.size())};
    Call call = CallBinder(informed, request, workload).finish();
    if (element_count(call.output_shape) != element_count(last.output_shape)) {
        refuse("it gives {}, and {} gives {}; make the two agree", shape_text(last.output_shape),
               kernel.name, shape_text(call.output_shape));
    }
    call.kernel = &kernel;
    call.output = last.output;
    call.output_shape = last.output_shape;
    return call;
}

/// A prefill's attention also fills the cache, which a kernel with one output cannot. So that stage
/// stays.
void keep_cache_writes(std::span<const Call> calls, Call& replacement, Workload& workload) {
    for (const Call& call : calls) {
        const auto cache = call.settings.find("cache");
        if (!call.dims.contains("tokens") || !call.inputs.contains("k") ||
            cache == call.settings.end() || cache->second == "no") {
            continue;
        }
        const auto is_gone = [&](const auto& input) {
            return input.first != "q" && std::ranges::count(calls, input.second, &Call::output) > 0;
        };
        if (std::ranges::any_of(call.inputs, is_gone)) {
            refuse("the cache needs the keys and values that {} reads; replace fewer calls",
                   excerpt(call.name));
        }
        Kernel kernel = *replacement.kernel;
        kernel.lower = [lower = kernel.lower, prefill = call](Compilation& compilation,
                                                              const Call& own) {
            lower(compilation, own);
            write_kv_cache(compilation, prefill);
        };
        workload.own_kernels.push_back(std::make_shared<const Kernel>(std::move(kernel)));
        replacement.kernel = workload.own_kernels.back().get();
    }
}

[[noreturn]] void refuse_unknown_operator(const Workload& workload, const std::string& word) {
    std::set<std::string> known;
    for (const Call& call : workload.calls)
        known.insert(call.op.empty() ? call.kernel->name : call.op);
    refuse("there is no operator '{}' to replace; {}", excerpt(word),
           suggest(word, {known.begin(), known.end()}));
}

}  // namespace

void replace_calls(Workload& workload, const std::string& what,
                   const std::shared_ptr<const Kernel>& kernel) {
    const std::string lower = lowercase(what);
    const std::vector<std::string_view> ends = split(lower, '+');
    const std::string first(trim(ends.front()));
    const std::string last(trim(ends.back()));
    const auto is_first = [&](const Call& call) {
        return !first.empty() && is_called(call, first);
    };
    const auto is_last = [&](const Call& call) { return !last.empty() && is_called(call, last); };
    std::vector<Call> calls;
    Count replaced = 0;
    bool was_quantised = false;
    for (auto call = workload.calls.begin(); call != workload.calls.end(); ++call) {
        const auto end = is_first(*call) ? std::find_if(call + (ends.size() > 1 ? 1 : 0),
                                                        workload.calls.end(), is_last)
                                         : workload.calls.end();
        // The range starts at the last A before its B.
        if (end == workload.calls.end() || (end != call && std::any_of(call + 1, end, is_first))) {
            calls.push_back(*call);
            continue;
        }
        const std::span<const Call> range(call, end + 1);
        calls.push_back(refusing_at([&] { return "replacing " + excerpt(end->name); },
                                    [&] {
                                        Call own = replacement_for(workload, range, *kernel);
                                        keep_cache_writes(range, own, workload);
                                        return own;
                                    }));
        was_quantised = was_quantised || std::ranges::any_of(range, &Call::quantised);
        ++replaced;
        call = end;
    }
    if (replaced == 0)
        refuse_unknown_operator(workload,
                                std::ranges::any_of(workload.calls, is_first) ? last : first);
    workload.calls = std::move(calls);
    workload.own_kernels.push_back(kernel);
    if (workload.splitter) {
        // A chip's share is written anew.
        Splitter splitter = *workload.splitter;
        splitter.share = [whole = workload.splitter, what, kernel](const Split& split,
                                                                   bool each_layer) {
            Workload share = whole->share(split, each_layer);
            replace_calls(share, what, kernel);
            return share;
        };
        workload.splitter = std::make_shared<const Splitter>(std::move(splitter));
    }
    workload.notes.push_back(fmt::format(
        "{} stands for {} in {} of the calls; nothing checks that it computes the same{}",
        kernel->name, excerpt(what), replaced,
        was_quantised ? ", and its weights are not quantised as the checkpoint's are" : ""));
}

}  // namespace tpusim::language
