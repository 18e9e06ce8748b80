#include "tests/support/trace_file.hpp"

#include <cstring>

#include "isa/io/file.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

void read_json_trace(const Json& file, TraceFile& trace) {
    std::map<Count, std::string> names;
    for (const Json& event : file["traceEvents"].items()) {
        const std::string& name = event["name"].text();
        const std::string& kind = event["ph"].text();
        const Json& details = event["args"];
        const Count group = event["pid"].integer();
        if (name == "process_name") {
            names[group] = details["name"].text();
        } else if (name == "thread_name") {
            names[event["tid"].integer()] = names[group] + "/" + details["name"].text();
        } else if (kind == "X") {
            const Count from = event["ts"].integer();
            trace.tracks[names.at(event["tid"].integer())].push_back(
                {name, from, from + event["dur"].integer(),
                 details.find("text") != nullptr ? details["text"].text() : ""});
        } else if (kind == "C") {
            trace.counters[names.at(group) + "/" + name].emplace_back(event["ts"].integer(),
                                                                      details["B/cycle"].real());
        } else if (kind == "i") {
            trace.marks[name] = details["why"].text();
        }
    }
}

/// A protobuf message, by field number.
struct WireFields {
    std::map<Count, Count> integers;
    std::map<Count, std::vector<std::string_view>> strings;

    explicit WireFields(std::string_view bytes) {
        const auto varint = [&] {
            Count value = 0;
            for (int shift = 0;; shift += 7) {
                const auto byte = static_cast<unsigned char>(bytes.at(0));
                bytes.remove_prefix(1);
                value |= Count{byte & 0x7F} << shift;
                if (byte < 0x80) return value;
            }
        };
        while (!bytes.empty()) {
            const Count key = varint();
            if (key % 8 == 0) {
                integers[key / 8] = varint();
                continue;
            }
            const Count size = key % 8 == 1 ? 8 : varint();
            strings[key / 8].push_back(bytes.substr(0, size));
            bytes = bytes.substr(size);
        }
    }
};

/// The numbers are those of perfetto_trace.proto.
class BinaryTraceReader {
public:
    explicit BinaryTraceReader(TraceFile& trace) : trace_(trace) {}

    void read(WireFields packet) {
        for (const std::string_view bytes : packet.strings[12]) {
            for (const auto& [table, entries] : WireFields(bytes).strings) {
                for (const std::string_view each : entries) {
                    WireFields entry(each);
                    interned_[table][entry.integers[1]] = entry.strings[2].at(0);
                }
            }
        }
        for (const std::string_view bytes : packet.strings[60]) {
            WireFields track(bytes);
            const Count parent = track.integers[5];
            if (parent == 0) root_ = track.integers[1];
            std::string name = parent == 0 || parent == root_ ? "" : names_.at(parent) + "/";
            names_[track.integers[1]] = name.append(track.strings[2].at(0));
        }
        for (const std::string_view bytes : packet.strings[11])
            read_event(WireFields(bytes), packet.integers[8] / 1000);
    }

private:
    std::string annotation(WireFields& event, std::string_view name) {
        for (const std::string_view bytes : event.strings[4]) {
            WireFields each(bytes);
            if (interned_[3].at(each.integers[1]) == name)
                return interned_[29].at(each.integers[17]);
        }
        return "";
    }

    void read_event(WireFields event, Count at) {
        const std::string& track = names_.at(event.integers[11]);
        const Count type = event.integers[9];
        if (type == 1) {
            trace_.tracks[track].push_back(
                {interned_[2].at(event.integers[10]), at, -1, annotation(event, "text")});
        } else if (type == 2) {
            trace_.tracks.at(track).back().to = at;
        } else if (type == 3) {
            trace_.marks[interned_[2].at(event.integers[10])] = annotation(event, "why");
        } else {
            double value = 0;
            std::memcpy(&value, event.strings[44].at(0).data(), sizeof value);
            trace_.counters[track].emplace_back(at, value);
        }
    }

    TraceFile& trace_;
    std::map<Count, std::map<Count, std::string>> interned_;
    std::map<Count, std::string> names_;
    Count root_ = 0;
};

}  // namespace

TraceFile::TraceFile(const std::string& path) {
    const std::string bytes = read_file(path);
    if (bytes.starts_with('{')) {
        read_json_trace(Json::parse(bytes, path), *this);
        return;
    }
    BinaryTraceReader reader(*this);
    WireFields file(bytes);
    for (const std::string_view packet : file.strings[1]) reader.read(WireFields(packet));
}

std::vector<TraceSlice> TraceFile::find(std::string_view part, std::string_view name, Count from,
                                        Count to) const {
    std::vector<TraceSlice> found;
    for (const auto& [track, slices] : tracks) {
        if (track.find(part) == std::string::npos) continue;
        for (const TraceSlice& slice : slices) {
            if (slice.name == name && slice.from >= from && slice.from < to) found.push_back(slice);
        }
    }
    return found;
}

void TraceFile::check_no_overlaps() const {
    for (const auto& [track, slices] : tracks) {
        Count free_at = 0;
        bool apart = true;
        for (const TraceSlice& slice : slices) {
            apart = apart && slice.from >= free_at && slice.to > slice.from;
            free_at = slice.to;
        }
        const doctest::String name(track.c_str());
        CHECK_MESSAGE(apart, name);
    }
}

}  // namespace tpusim::test
