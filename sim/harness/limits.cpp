#include "sim/harness/limits.hpp"

#include <algorithm>
#include <functional>

#include "analytic/predict.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/json.hpp"
#include "isa/machine/parameters.hpp"
#include "isa/machine/sizing.hpp"
#include "sim/harness/resources.hpp"
#include "workloads/compile.hpp"

namespace tpusim {
namespace {

/// Less than this is within the error of the prediction.
constexpr double kLeastSaving = 0.1;
/// A key is no limit if leaving it as it is costs less than this share of the time.
constexpr double kNegligibleShare = 0.02;

using Reliefs = std::vector<const SizingRule*>;

Machine relieved(Machine machine, const Reliefs& reliefs) {
    for (const SizingRule* rule : reliefs) scale_key(parameter(rule->key), rule->relief, machine);
    return machine;
}

/// Two values may limit together, so that neither helps alone. All are therefore relieved at once,
/// and then put back one by one.
void add_limit(std::vector<AssumedLimit>& limits, const std::string& workload,
               const Machine& machine, const std::function<Cycles(const Machine&)>& time_on) {
    Reliefs reliefs;
    for (const SizingRule& rule : sizing_rules()) {
        if (rule.relief != 1 && std::ranges::count(machine.assumed_keys, rule.key) > 0) {
            reliefs.push_back(&rule);
        }
    }
    if (reliefs.empty()) return;
    const double before = std::max(time_on(machine).real(), 1.0);
    const auto saving_of = [&](const Reliefs& some) {
        return 1 - time_on(relieved(machine, some)).real() / before;
    };
    double saving = saving_of(reliefs);
    for (std::size_t i = reliefs.size(); i-- > 0 && saving >= kLeastSaving;) {
        Reliefs fewer = reliefs;
        fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
        const double left = saving_of(fewer);
        if (left < saving - kNegligibleShare) continue;
        reliefs = std::move(fewer);
        saving = left;
    }
    if (saving < kLeastSaving) return;
    AssumedLimit& limit = limits.emplace_back(AssumedLimit{.workload = workload, .saving = saving});
    for (const SizingRule* rule : reliefs) limit.keys.emplace_back(rule->key);
}

/// The side of square matrices that are large, and that gmem holds with room to spare.
Count probe_side(const Machine& machine) {
    constexpr Count kBytesPerElement = 16;
    Count side = 8192;
    while (side > 1 && Bytes(side * side * kBytesPerElement) > machine.gmem.size) side /= 2;
    return side;
}

}  // namespace

std::vector<AssumedLimit> assumed_limits(const Program& program, const Machine& machine) {
    std::vector<AssumedLimit> limits;
    add_limit(limits, program.name, machine,
              [&](const Machine& on) { return predict(program, on).figures.cycles; });
    return limits;
}

std::vector<AssumedLimit> assumed_limits(const Machine& machine) {
    std::vector<AssumedLimit> limits;
    if (machine.assumed_keys.empty()) return limits;
    const Count side = probe_side(machine);
    const std::tuple<const char*, const char*, Dims> probes[] = {
        {"a large GEMM", "gemm", {{"m", side}, {"n", side}, {"k", side}}},
        {"a matrix-vector product", "gemm", {{"m", 1}, {"n", side}, {"k", side}}},
        {"a softmax", "softmax", {{"m", side}, {"n", side}}}};
    for (const auto& [title, kernel, dims] : probes) {
        const Workload workload = lone_kernel(kernel, dims);
        try {
            add_limit(limits, title, machine, [&](const Machine& on) {
                return predict(compile(workload, on).program, on).figures.cycles;
            });
        } catch (const InputError& error) {
            limits.push_back({.workload = title, .refusal = error.what()});
        }
    }
    return limits;
}

std::string limit_text(const AssumedLimit& limit) {
    if (!limit.refusal.empty())
        return "not known, as it does not compile: " + printable(limit.refusal);
    return fmt::format("twice as good a value of {} would save {:.0f}% of the time",
                       join(limit.keys, ", "), 100 * limit.saving);
}

Json limits_json(const std::vector<AssumedLimit>& limits) {
    Json list = Json::array();
    for (const AssumedLimit& limit : limits) {
        if (!limit.refusal.empty()) continue;
        Json keys = Json::array();
        for (const std::string& key : limit.keys) keys.push(key);
        list.push(Json::object()
                      .set("workload", limit.workload)
                      .set("keys", std::move(keys))
                      .set("saving", limit.saving));
    }
    return list;
}

}  // namespace tpusim
