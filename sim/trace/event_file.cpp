#include "sim/trace/event_file.hpp"

#include <fmt/core.h>

#include <utility>

#include "isa/io/json.hpp"

namespace tpusim::trace {
namespace {

std::string json_string(std::string_view text) { return Json(text).compact(); }

}  // namespace

EventFile::EventFile(const std::string& path, std::string_view details) : file_(path) {
    file_.write(fmt::format(R"({{"otherData":{},"traceEvents":[)", details));
}

int EventFile::add_group(std::string_view name) {
    const int group = ++last_number_;
    write(fmt::format(R"("ph":"M","pid":{},"name":"process_name","args":{{"name":{}}})", group,
                      json_string(name)));
    write(fmt::format(
        R"("ph":"M","pid":{0},"name":"process_sort_index","args":{{"sort_index":{0}}})", group));
    return group;
}

TrackId EventFile::add_track(int group, std::string_view name, std::size_t rank) {
    const int track = ++last_number_;
    write(fmt::format(R"("ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":{}}})",
                      group, track, json_string(name)));
    write(fmt::format(
        R"("ph":"M","pid":{},"tid":{},"name":"thread_sort_index","args":{{"sort_index":{}}})",
        group, track, rank));
    return {group, track};
}

void EventFile::slice(TrackId track, std::string_view name, const Span& span,
                      std::string_view details) {
    write(fmt::format(R"("ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":{},"args":{})",
                      track.group, track.track, span.from.count(), (span.to - span.from).count(),
                      json_string(name), details));
}

void EventFile::mark(TrackId track, std::string_view name, Cycles at, std::string_view details) {
    write(fmt::format(R"("ph":"i","s":"t","pid":{},"tid":{},"ts":{},"name":{},"args":{})",
                      track.group, track.track, at.count(), json_string(name), details));
}

void EventFile::rate(int group, std::string_view name, Cycles at, double bytes_per_cycle) {
    write(fmt::format(R"("ph":"C","pid":{},"ts":{},"name":{},"args":{{"B/cycle":{:.6g}}})", group,
                      at.count(), json_string(name), bytes_per_cycle));
}

void EventFile::commit() {
    file_.write("\n]}\n");
    file_.commit();
}

void EventFile::write(const std::string& members) {
    file_.write(std::exchange(empty_, false) ? "\n{" : ",\n{");
    file_.write(members);
    file_.write("}");
}

}  // namespace tpusim::trace
