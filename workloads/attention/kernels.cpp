#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/attention/attention.hpp"
#include "workloads/attention/kv_cache.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

bool is_decode(const Dims& dims) { return !dims.contains("tokens"); }

/// The rows of k for one sequence. A decode step's cache holds only what the step sees.
Count keys_held(Dims& dims) {
    const Count context = dims["context"];
    if (!is_decode(dims)) return context > 0 ? context : dims["tokens"];
    if (dims["window"] > 0) return std::min(context, dims["window"]);
    return dims["chunk"] > 0 ? (context - 1) % dims["chunk"] + 1 : context;
}

void derive_mask(Dims& dims, Count queries) {
    dims.emplace("mask_rows", queries);
    for (const auto& [name, whole] :
         {std::pair("mask_batch", dims["batch"]), std::pair("mask_heads", dims["heads"]),
          std::pair("mask_rows", queries)}) {
        if (dims[name] == 1 || dims[name] == whole) continue;
        refuse("{} is {}; a mask is [batch, heads, queries, keys], so it must be 1 or {}", name,
               dims[name], whole);
    }
}

void derive_attention(Dims& dims) {
    const bool latent = dims.emplace("kv_heads", 1).second;
    if (dims["heads"] % dims["kv_heads"] != 0) {
        refuse("{} heads cannot share {} KV heads evenly; make heads a multiple of kv_heads",
               dims["heads"], dims["kv_heads"]);
    }
    if (dims["window"] > 0 && dims["chunk"] > 0) {
        refuse("attention takes a window or a chunk, and this has both; set one of them to 0");
    }
    const Count value_size = dims["value_size"] > 0 ? dims["value_size"] : dims["head_size"];
    if (latent && value_size > dims["head_size"]) {
        refuse(
            "a latent value is the start of its key, so value_size {} cannot exceed head_size {}",
            value_size, dims["head_size"]);
    }
    const Count queries = is_decode(dims) ? 1 : dims["tokens"];
    dims["keys"] = keys_held(dims);
    dims["q_rows"] = checked_mul(dims["batch"], queries);
    dims["kv_rows"] = checked_mul(dims["batch"], dims["keys"]);
    dims["q_width"] = checked_mul(dims["heads"], dims["head_size"]);
    dims["kv_width"] = checked_mul(dims["kv_heads"], dims["head_size"]);
    dims["v_width"] = checked_mul(dims["kv_heads"], value_size);
    dims["o_width"] = checked_mul(dims["heads"], value_size);
    derive_mask(dims, queries);
}

Attention checked_attention(const Call& call) {
    const Attention attention(call);
    if (attention.hides_keys() && attention.keys < attention.queries) {
        refuse(
            "under a causal mask, a window or a chunk, the {} tokens are the last of the context, "
            "which has only {}; for cross-attention use --option causal=no",
            attention.queries, attention.keys);
    }
    return attention;
}

Count attention_macs(const Call& call) {
    const Count widths = checked_add(call.dim("q_width"), call.dim("o_width"));
    return checked_mul(checked_attention(call).pairs(), checked_mul(call.dim("batch"), widths));
}

void write_kv_cache(Compilation& compilation, const Call& call, const Attention& attention) {
    std::vector<std::vector<TensorId>> passes = {{attention.k}};
    if (!attention.latent && attention.value_size == attention.head_size) {
        passes.front().push_back(attention.v);
    } else if (!attention.latent) {
        passes.push_back({attention.v});
    }
    for (const std::vector<TensorId>& inputs : passes) {
        const bool first = &inputs == &passes.front();
        const Shape shape = {call.dim("kv_rows"), call.dim(first ? "kv_width" : "v_width")};
        VectorWork work{.matrix = {shape[0], shape[1]},
                        .inputs = inputs,
                        .part = first ? "cache" : "cache_values"};
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            work.outputs.push_back(
                compilation.temporary(first && i == 0 ? "k_cache" : "v_cache", shape));
        }
        work.sweeps = {{[&](const Slice& slice) {
            for (std::size_t operand = 0; operand < inputs.size(); ++operand) {
                slice.load(0, operand);
                slice.store(0, operand);
            }
        }}};
        if (call.settings.at("cache") == "fp8" && keeps_fp8_cache(compilation)) {
            work.output_format = NumberFormat::fp8;
        }
        lower_elements(compilation, work);
        if (!first) compilation.last_stage().launches = 0;
    }
}

std::string_view why_not_fused(const Compilation& compilation, const Attention& attention) {
    const Machine& machine = compilation.machine();
    if (!machine.core().paired_vector_core) return "in-order vector cores cannot feed the clusters";
    if (!machine.multiplies(compilation.result_format())) {
        return "fusing it needs a 16-bit float in cluster.formats";
    }
    return attention.chunk > 0 ? "no flash tile fits this head size, chunk and machine"
                               : "no flash tile fits this head size and machine";
}

void lower_attention(Compilation& compilation, const Call& call) {
    Attention attention = checked_attention(call);
    const Machine& machine = compilation.machine();
    const bool decode = is_decode(call.dims);
    attention.fp8_cache = attention.fp8_cache && keeps_fp8_cache(compilation);
    if (const NumberFormat usual = compilation.result_format();
        compilation.operand_format() != usual && machine.multiplies(usual)) {
        compilation.note(attention.fp8_cache
                             ? "attention multiplies in 16 bits, whatever --dtype says"
                             : "attention's q, k and v stay in 16 bits, whatever --dtype says");
    }
    if (!(decode ? lower_flash_decode : lower_flash_prefill)(compilation, attention)) {
        compilation.note(fmt::format("{} takes its scores through memory, as {}",
                                     excerpt(call.name), why_not_fused(compilation, attention)));
        lower_staged_attention(compilation, attention);
    } else {
        for (const Count size : {attention.head_size, attention.value_size}) {
            if (head_pitch(size, machine) == size) continue;
            compilation.note(
                fmt::format("attention pads each head from {} to {} elements, in memory too, as a "
                            "head starts a sub-tile",
                            size, head_pitch(size, machine)));
        }
    }
    compilation.last_stage().launches += call.dim("launches") - 1;
    if (!decode && call.settings.at("cache") != "no") write_kv_cache(compilation, call, attention);
}

Kernel attention_kernel(std::string name, std::string summary, bool decode, bool latent) {
    // DeepSeek's: a latent vector of 512, and 64 elements that carry the position.
    constexpr Count kLatentKey = 576;
    constexpr Count kLatentValue = 512;
    Kernel kernel{
        .name = std::move(name),
        .summary = std::move(summary),
        .dims = {{"batch", 1}, {decode ? "context" : "tokens"}, {"heads"}},
        .inputs = {{.name = "q", .shape = {"q_rows", "q_width"}, .overhang = kTallestTile},
                   {.name = "k", .shape = {"kv_rows", "kv_width"}, .overhang = kTallestTile}},
        .output = {"o", {"q_rows", "o_width"}},
        .derive = derive_attention,
        .macs = attention_macs,
        .lower = lower_attention,
        .reference = attention_reference,
        .reals = {{"scale"}, {"softcap"}},
        .shape = keeping_leading_axes};
    std::vector<DimDeclaration>& dims = kernel.dims;
    if (latent) {
        dims.insert(dims.end(), {{"head_size", kLatentKey}, {"value_size", kLatentValue}});
    } else {
        dims.insert(dims.end(), {{"kv_heads"}, {"head_size"}, {"value_size", 0, 0}});
        kernel.inputs.push_back(
            {.name = "v", .shape = {"kv_rows", "v_width"}, .overhang = kTallestTile});
    }
    if (decode) {
        kernel.settings = {{"cache", {"16bit", "fp8"}}};
    } else {
        dims.push_back({"context", 0, 0});
        kernel.settings = {{"causal", {"yes", "no"}}, {"cache", {"no", "yes", "fp8"}}};
    }
    dims.insert(
        dims.end(),
        {{"window", 0, 0}, {"chunk", 0, 0}, {"mask_batch", 1}, {"mask_heads", 1}, {"launches", 1}});
    kernel.settings.push_back({"mask", {"no", "yes"}});
    kernel.inputs.push_back({.name = "mask",
                             .shape = {"mask_batch", "mask_heads", "mask_rows", "keys"},
                             .optional = true});
    return kernel;
}

}  // namespace

void write_kv_cache(Compilation& compilation, const Call& prefill) {
    write_kv_cache(compilation, prefill, Attention(prefill));
}

std::vector<Kernel> attention_kernels() {
    return {attention_kernel("attention_prefill",
                             "every token of a sequence attends to the sequence", false, false),
            attention_kernel("attention_decode",
                             "one token of each sequence attends to its context", true, false),
            attention_kernel("mla_prefill_absorbed",
                             "prefill in which all heads share one vector a token", false, true),
            attention_kernel("mla_decode", "decode in which all heads share one vector a token",
                             true, true),
            rotary_kernel(),
            cache_append_kernel()};
}

}  // namespace tpusim
