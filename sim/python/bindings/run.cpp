#include <nanobind/stl/unique_ptr.h>

#include <chrono>
#include <functional>
#include <mutex>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/advice_option.hpp"
#include "sim/cli/distinct_paths.hpp"
#include "sim/compile/saved_outputs.hpp"
#include "sim/harness/checks.hpp"
#include "sim/html/overview.hpp"
#include "sim/html/page.hpp"
#include "sim/html/run_extras.hpp"
#include "sim/python/bindings/bindings.hpp"
#include "sim/report/run_json.hpp"
#include "sim/report/run_text.hpp"
#include "sim/trace/recording.hpp"
#include "workloads/build/seeded_data.hpp"

namespace tpusim::python {
namespace {

/// Taking the GIL can cost a wait of 5 ms, so a simulation does it no more often than this.
constexpr std::chrono::milliseconds kWatchInterval{50};

/// Lets Python run its signal handlers and the caller's function, from work that has released the
/// GIL. What either raises stops the work.
class Watch {
public:
    /// `on_progress` is None where there is nothing to call, and no signal to wait for.
    explicit Watch(nb::handle on_progress) : on_progress_(on_progress) {}

    bool carry_on(Count stages, Cycles cycles) {
        if (raised_) return false;
        if (on_progress_.is_none() || std::chrono::steady_clock::now() < due_) return true;
        const nb::gil_scoped_acquire acquire;
        try {
            if (PyErr_CheckSignals() != 0) throw nb::python_error();
            on_progress_(stages, cycles.count());
        } catch (const nb::python_error&) {
            raised_ = std::current_exception();
        }
        due_ = std::chrono::steady_clock::now() + kWatchInterval;
        return !raised_;
    }

    void rethrow() const {
        if (raised_) std::rethrow_exception(raised_);
    }

private:
    nb::handle on_progress_;
    std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + kWatchInterval;
    std::exception_ptr raised_;
};

/// SystemC has one context in a process, so simulations take turns.
class SimulatorLock {
public:
    explicit SimulatorLock(Watch& watch) {
        if (held_here) refuse("a simulation cannot start within another; let that one end first");
        while (!mutex.try_lock_for(kWatchInterval)) {
            if (!watch.carry_on(0, 0_cy)) watch.rethrow();
        }
        held_here = true;
    }
    SimulatorLock(const SimulatorLock&) = delete;
    SimulatorLock& operator=(const SimulatorLock&) = delete;
    ~SimulatorLock() {
        held_here = false;
        mutex.unlock();
    }

private:
    static inline std::timed_mutex mutex;
    static inline thread_local bool held_here = false;
};

/// A prediction, and perhaps a simulation. Its reports are made when they are asked for, and so is
/// the advice, which takes some tens of predictions.
class Run {
public:
    /// `words` are flags of `tpusim run`. The machine and the program must outlive it.
    Run(const LoadedMachine& on, const LoadedProgram& source, const std::vector<std::string>& words)
        : on_(on),
          source_(source),
          arguments_(arguments_of("run", words)),
          advice_(advice_kind(arguments_)),
          findings_(source.checked(on), on.machine) {
        if (advice_ == AdviceKind::recompile && !source.workload) {
            refuse(
                "{} was not compiled in this process, so advice cannot compile it anew; use "
                "compile() on its kernel or its model",
                excerpt(findings_.program.name));
        }
    }

    void simulate(bool with_timeline, bool with_outputs, nb::handle on_progress) {
        const nb::gil_scoped_release release;
        require_distinct_paths(arguments_);
        max_divergence_ = arguments_.real("max-divergence", 0, 1e9);
        Watch watch(on_progress);
        const auto carry_on = [&](Count stages, Cycles now) { return watch.carry_on(stages, now); };
        SimulationOptions options{.values = !arguments_.has("timing-only"), .carry_on = carry_on};
        options.all_chips = arguments_.has("all-chips");
        if (const auto limit = arguments_.integer("max-cycles", 1, Count{1} << 60))
            options.cycle_limit = Cycles(*limit);
        const PlacedOutputs& outputs = source_.compiled.outputs;
        if (with_outputs) options.read_back = output_ranges(outputs);

        // A trace names each stage's bottleneck.
        if (arguments_.has("trace")) advise();

        const SimulatorLock lock(watch);
        simulate_and_record(options, with_timeline);
        watch.rethrow();
        if (!with_outputs || !findings_.simulation->complete) return;
        // The check between two kernels gives the second the reference's values, not the first's.
        std::optional<Simulation> unchecked;
        if (source_.workload->calls.size() > 1) {
            unchecked = tpusim::simulate(without_checks(findings_.program), findings_.machine,
                                         {.carry_on = carry_on, .read_back = options.read_back});
            watch.rethrow();
        }
        values_ = output_values(outputs, unchecked ? *unchecked : *findings_.simulation);
    }

    [[nodiscard]] Count cycles() const { return findings_.best().cycles.count(); }
    [[nodiscard]] double time_ns() const {
        return findings_.machine.nanoseconds(findings_.best().cycles.real());
    }
    [[nodiscard]] std::optional<nb::str> failure() const {
        const std::optional<std::string> why = failed_check(findings_, max_divergence_);
        return why ? std::optional(python_text(*why)) : std::nullopt;
    }
    nb::str text() {
        return report(true, [&] { return run_text(findings_, full()); });
    }
    nb::str json() {
        return report(true, [&] { return run_json(findings_, full()).compact(); });
    }
    /// One part of the JSON, with no wait for the advice.
    nb::str figures(const std::string& model) {
        return report(false, [&] { return run_json(findings_, full())[model].compact(); });
    }
    nb::str html() {
        return report(true, [&] {
            Json extras = extras_.is_null() ? html::run_extras(findings_, nullptr) : extras_;
            Json settings = Json::array();
            for (const auto& [key, text] : on_.settings)
                settings.push(fmt::format("{}={}", key, text));
            extras.set("settings", std::move(settings));
            return html::page_text(html::Page::run, run_json(findings_, full()), extras);
        });
    }

    /// Each with its name, its shape, and the bytes of its doubles.
    [[nodiscard]] nb::list outputs() const {
        nb::list outputs;
        for (std::size_t i = 0; i < values_.size(); ++i) {
            const ModelOutput& output = source_.compiled.outputs[i].first;
            outputs.append(
                nb::make_tuple(python_text(output.name), output.shape,
                               nb::bytes(values_[i].data(), values_[i].size() * sizeof(double))));
        }
        return outputs;
    }

private:
    [[nodiscard]] bool full() const { return arguments_.has("full"); }

    nb::str report(bool with_advice, const std::function<std::string()>& write) {
        std::string written;
        {
            const nb::gil_scoped_release release;
            const std::scoped_lock lock(reporting_);
            if (with_advice) advise();
            written = write();
        }
        return python_text(written);
    }

    void advise() {
        if (findings_.advice || advice_ == AdviceKind::none) return;
        AdviceOptions options{.config = &on_.config};
        CompileOptions choices = source_.options;
        choices.data_seed.reset();
        if (advice_ == AdviceKind::recompile) {
            options.compile = [&](const Machine& changed) {
                return compile(*source_.workload, changed, choices).program;
            };
        }
        findings_.advise(options);
    }

    /// A fault still leaves the traces, as far as the run came.
    void simulate_and_record(SimulationOptions options, bool with_timeline) {
        trace::Recording recording(arguments_, findings_);
        html::Overview overview(recording.links(), findings_);
        if (with_timeline) recording.attach(overview);
        options.observer = recording.observer();
        try {
            findings_.simulate(options);
        } catch (const MachineFault& fault) {
            recording.finish(fault.what());
            throw;
        }
        recording.finish(findings_.divergence ? "" : "the run was stopped before its end");
        if (with_timeline) extras_ = html::run_extras(findings_, &overview);
    }

    const LoadedMachine& on_;
    const LoadedProgram& source_;
    Arguments arguments_;
    AdviceKind advice_;
    /// Advice changes the findings, and any thread may be the first to ask for it.
    std::mutex reporting_;
    Findings findings_;
    std::optional<double> max_divergence_;
    /// Null unless the simulation kept a timeline for the page.
    Json extras_;
    std::vector<Values> values_;
};

}  // namespace

void bind_run(nb::module_& module) {
    nb::class_<Run>(module, "Run")
        .def("simulate", &Run::simulate, nb::arg("with_timeline"), nb::arg("with_outputs"),
             nb::arg("on_progress").none())
        .def("cycles", &Run::cycles)
        .def("time_ns", &Run::time_ns)
        .def("failure", &Run::failure)
        .def("text", &Run::text)
        .def("json", &Run::json)
        .def("figures", &Run::figures)
        .def("html", &Run::html)
        .def("outputs", &Run::outputs);
    module.def(
        "predict",
        [](const LoadedMachine& on, const LoadedProgram& source,
           const std::vector<std::string>& words) {
            return std::make_unique<Run>(on, source, words);
        },
        nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), WithoutGil());
}

}  // namespace tpusim::python
