#include <fmt/format.h>

#include <iterator>
#include <utility>

#include "sim/trace/event_format.hpp"

namespace tpusim::trace {
namespace {

std::string json_string(std::string_view text) { return Json(text).compact(); }

/// Perfetto shows a process as a group of tracks, and each of its threads as a track.
class JsonEvents : public EventFormat {
public:
    std::string details(const Json& members) override { return members.compact(); }

    void group(std::string& out, TrackId id, std::string_view name) override {
        add(out, R"("ph":"M","pid":{},"name":"process_name","args":{{"name":{}}})", id.group,
            json_string(name));
        add(out, R"("ph":"M","pid":{0},"name":"process_sort_index","args":{{"sort_index":{0}}})",
            id.group);
    }

    void track(std::string& out, TrackId id, std::string_view name, std::size_t rank) override {
        add(out, R"("ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}})",
            id.group, id.track, json_string(name));
        add(out,
            R"("ph":"M","pid":{},"tid":{},"name":"thread_sort_index","args":{{"sort_index":{}}})",
            id.group, id.track, rank);
    }

    void counter(std::string& /*out*/, TrackId /*id*/, std::string_view /*name*/) override {}

    void slice(std::string& out, TrackId on, std::string_view name, const Span& span,
               std::string_view details) override {
        add(out, R"("ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":{},"args":{})", on.group,
            on.track, span.from.count(), (span.to - span.from).count(), json_string(name), details);
    }

    void mark(std::string& out, TrackId on, std::string_view name, Cycles at,
              std::string_view details) override {
        add(out, R"("ph":"i","s":"t","pid":{},"tid":{},"ts":{},"name":{},"args":{})", on.group,
            on.track, at.count(), json_string(name), details);
    }

    void rate(std::string& out, TrackId on, std::string_view name, Cycles at,
              double bytes_per_cycle) override {
        add(out, R"("ph":"C","pid":{},"ts":{},"name":{},"args":{{"B/cycle":{:.6g}}})", on.group,
            at.count(), json_string(name), bytes_per_cycle);
    }

    std::string opening(const Json& about) override {
        return fmt::format(R"({{"otherData":{},"traceEvents":[)", about.compact());
    }
    [[nodiscard]] std::string_view closing() const override { return "\n]}\n"; }

private:
    /// The first event that is made is also the first in the file.
    template <typename... Args>
    void add(std::string& out, fmt::format_string<Args...> members, Args&&... args) {
        out += std::exchange(empty_, false) ? "\n{" : ",\n{";
        fmt::vformat_to(std::back_inserter(out), members, fmt::make_format_args(args...));
        out += '}';
    }

    bool empty_ = true;
};

}  // namespace

std::unique_ptr<EventFormat> json_events() { return std::make_unique<JsonEvents>(); }

}  // namespace tpusim::trace
