#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "isa/io/json.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::trace {

enum class TraceFormat : std::uint8_t { json, perfetto };

/// A track, a counter or a group of them. Groups and tracks share one range of numbers.
struct TrackId {
    int group = 0;
    int track = 0;
    /// The part of the file that its events go to.
    int part = 0;
};

/// Spells events in one of the formats that Perfetto opens, with a microsecond for each cycle:
/// Perfetto rounds to whole nanoseconds, which would merge the cycles of a fast clock. Each event
/// is appended to `out`. A track's events follow it, and the order is otherwise free.
class EventFormat {
public:
    virtual ~EventFormat() = default;

    /// A flat object of texts and integers, in the form that slices and marks take.
    virtual std::string details(const Json& members) = 0;

    virtual void group(std::string& out, TrackId id, std::string_view name) = 0;
    virtual void track(std::string& out, TrackId id, std::string_view name, std::size_t rank) = 0;
    virtual void counter(std::string& out, TrackId id, std::string_view name) = 0;
    virtual void slice(std::string& out, TrackId on, std::string_view name, const Span& span,
                       std::string_view details) = 0;
    virtual void mark(std::string& out, TrackId on, std::string_view name, Cycles at,
                      std::string_view details) = 0;
    virtual void rate(std::string& out, TrackId on, std::string_view name, Cycles at,
                      double bytes_per_cycle) = 0;

    /// What goes before all the events, and what after. `about` describes the run.
    virtual std::string opening(const Json& about) = 0;
    [[nodiscard]] virtual std::string_view closing() const { return {}; }
    /// How much the events so far have added to the opening.
    [[nodiscard]] virtual Bytes opening_size() const { return {}; }
};

/// The Trace Event Format.
std::unique_ptr<EventFormat> json_events();
/// Perfetto's own: TracePackets that hold TrackEvents.
std::unique_ptr<EventFormat> perfetto_events();

}  // namespace tpusim::trace
