#include "workloads/attention/attention.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/vector/lower.hpp"

// What a call of attention means, on any machine.

namespace tpusim {
namespace {

double attention_real(const Call& call, const std::string& name) {
    const double value = call.reals.at(name);
    if (!(value >= 0) || std::isinf(value)) {
        refuse("{}'s {} is {}; it must be above 0, or left out", call.kernel->name, name, value);
    }
    return value;
}

/// The sum of min(i, most) for i from 1 to `count`.
Count ramp_sum(Count count, Count most) {
    const Count rising = std::min(count, most);
    return checked_mul(rising, rising + 1) / 2 + checked_mul(count - rising, most);
}

}  // namespace

Attention::Attention(const Call& call)
    : batch(call.dim("batch")),
      queries(call.dim("q_rows") / batch),
      keys(call.dim("keys")),
      kv_heads(call.dim("kv_heads")),
      group(call.dim("heads") / kv_heads),
      head_size(call.dim("head_size")),
      value_size(call.dim("o_width") / call.dim("heads")),
      causal(call.settings.contains("causal") && call.settings.at("causal") == "yes"),
      latent(!call.inputs.contains("v")),
      fp8_cache(!call.dims.contains("tokens") && call.settings.at("cache") == "fp8"),
      gain(attention_real(call, "scale")),
      softcap(attention_real(call, "softcap")),
      q(call.inputs.at("q")),
      k(call.inputs.at("k")),
      v(latent ? k : call.inputs.at("v")),
      output(call.output) {
    if (gain == 0) gain = 1 / std::sqrt(real(head_size));
    // A decode step's cache holds only what the step sees.
    if (call.dims.contains("tokens")) {
        if (call.dim("window") < keys) window = call.dim("window");
        if (call.dim("chunk") < keys) chunk = call.dim("chunk");
    }
    if (call.inputs.contains("mask")) {
        bias = {call.inputs.at("mask"), call.dim("mask_batch"), call.dim("mask_heads"),
                call.dim("mask_rows")};
    }
}

double Attention::score_size() const { return std::max(1.0, gain * std::sqrt(real(head_size))); }

Attention::Visible Attention::visible(Count query) const {
    const Count position = query + keys - queries;
    Visible span{0, keys - 1};
    if (window > 0) span = {position - window + 1, position + window - 1};
    if (chunk > 0) span = {position / chunk * chunk, position / chunk * chunk + chunk - 1};
    return {std::max<Count>(span.first, 0), causal ? position : std::min(span.last, keys - 1)};
}

Count Attention::pairs() const {
    if (!hides_keys()) return checked_mul(queries, keys);
    const auto looking_back = [&](Count tokens) {
        if (chunk == 0) return ramp_sum(tokens, window > 0 ? window : keys);
        return checked_mul(tokens / chunk, ramp_sum(chunk, chunk)) +
               ramp_sum(tokens % chunk, chunk);
    };
    const Count back = looking_back(keys) - looking_back(keys - queries);
    if (causal) return back;
    if (window > 0) return checked_add(back, ramp_sum(queries - 1, window - 1));
    const Count rest = keys % chunk;
    return checked_mul(queries, chunk) - std::min(queries, rest) * (chunk - rest);
}

Reference attention_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Attention attention(call);
    const Count size = attention.head_size;
    const Count value_pitch = attention.latent ? size : attention.value_size;
    const Values& q = *inputs.at("q");
    const Values& k = *inputs.at("k");
    const Values& v = *inputs.at(attention.latent ? "k" : "v");
    const auto added = [&](Count token, Count head, Count key) {
        if (!attention.bias) return 0.0;
        const Attention::Bias& bias = *attention.bias;
        const Count matrix =
            token / attention.queries % bias.batch * bias.heads + head % bias.heads;
        const Count row = matrix * bias.rows + token % attention.queries % bias.rows;
        return (*inputs.at("mask"))[row * attention.keys + key];
    };
    // The scores, the weights and their product each carry an error, and a score's grows with it.
    Reference reference{
        Values(call.product({"q_rows", "o_width"})),
        2 * std::hypot(attention.score_size() * product_error(machine, attention.keys),
                       rounding_error(machine))};
    for (Count row = 0; row < std::ssize(q) / size; ++row) {
        const Count token = row / attention.heads();
        const Count head = row % attention.heads();
        const Attention::Visible span = attention.visible(token % attention.queries);
        const auto row_of = [&](Count i) {
            const Count key = token / attention.queries * attention.keys + span.first + i;
            return key * attention.kv_heads + head / attention.group;
        };
        Values weights(span.last - span.first + 1);
        for (Count key = 0; key < std::ssize(weights); ++key) {
            const double* held = &k[row_of(key) * size];
            double score = 0;
            for (Count i = 0; i < size; ++i) score += q[row * size + i] * held[i];
            score *= attention.gain;
            if (attention.softcap > 0) {
                score = attention.softcap * std::tanh(score / attention.softcap);
            }
            weights[key] = score + added(token, head, span.first + key);
        }
        exact_softmax(weights);
        double* result = &reference.values[row * attention.value_size];
        for (Count key = 0; key < std::ssize(weights); ++key) {
            const double* held = &v[row_of(key) * value_pitch];
            for (Count i = 0; i < attention.value_size; ++i) result[i] += weights[key] * held[i];
        }
    }
    return reference;
}

}  // namespace tpusim
