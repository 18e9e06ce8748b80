#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include "sim/trace/event_format.hpp"

// The few messages that are needed are encoded here, as the protobuf library would cost every
// command its start-up time. The numbers are those of Perfetto's perfetto_trace.proto.

namespace tpusim::trace {
namespace {

namespace proto {
constexpr int kPacket = 1;
namespace packet {
constexpr int kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60;
constexpr Count kClearsInterned = 1, kNeedsInterned = 2;
}  // namespace packet
namespace track {
constexpr int kUuid = 1, kName = 2, kParent = 5, kCounter = 8, kChildOrder = 11, kRank = 12;
constexpr int kCounterUnit = 6;
constexpr Count kOrderByRank = 3;
}  // namespace track
namespace event {
constexpr int kAnnotation = 4, kType = 9, kName = 10, kTrack = 11, kValue = 44;
constexpr Count kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4;
}  // namespace event
namespace annotation {
constexpr int kName = 1, kInteger = 4, kText = 17;
}
namespace interned {
constexpr int kEventName = 2, kAnnotationName = 3, kAnnotationText = 29;
constexpr int kId = 1, kText = 2;
}  // namespace interned
}  // namespace proto

/// A protobuf message in its wire form.
class Message {
public:
    Message& integer(int field, Count value) {
        key(field, kVarint);
        varint(static_cast<std::uint64_t>(value));
        return *this;
    }
    Message& real(int field, double value) {
        key(field, kFixed64);
        std::uint64_t bits = 0;
        std::memcpy(&bits, &value, sizeof bits);
        for (int byte = 0; byte < 8; ++byte) bytes_ += static_cast<char>(bits >> (8 * byte));
        return *this;
    }
    Message& text(int field, std::string_view value) {
        key(field, kDelimited);
        varint(value.size());
        return fields(value);
    }
    Message& message(int field, const Message& value) { return text(field, value.bytes_); }
    /// Takes fields that are encoded already.
    Message& fields(std::string_view encoded) {
        bytes_ += encoded;
        return *this;
    }
    [[nodiscard]] const std::string& bytes() const { return bytes_; }

private:
    static constexpr int kVarint = 0, kFixed64 = 1, kDelimited = 2;

    void key(int field, int type) { varint(8 * field + type); }
    void varint(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
        bytes_ += static_cast<char>(value);
    }

    std::string bytes_;
};

/// All packets are of one sequence, whose names and texts are each spelled once, at its start.
class PerfettoEvents : public EventFormat {
public:
    std::string details(const Json& members) override {
        Message all;
        for (std::size_t i = 0; i < members.keys().size(); ++i) {
            const Json& value = members.items()[i];
            Message one;
            one.integer(proto::annotation::kName,
                        intern(proto::interned::kAnnotationName, members.keys()[i]));
            if (value.kind() == Json::Kind::number) {
                one.integer(proto::annotation::kInteger, value.integer());
            } else {
                one.integer(proto::annotation::kText,
                            intern(proto::interned::kAnnotationText, value.text()));
            }
            all.message(proto::event::kAnnotation, one);
        }
        return all.bytes();
    }

    void group(std::string& out, TrackId id, std::string_view name) override {
        describe(out, child(uuid(id.group), kRoot, name, id.group)
                          .integer(proto::track::kChildOrder, proto::track::kOrderByRank));
    }

    void track(std::string& out, TrackId id, std::string_view name, std::size_t rank) override {
        describe(out, child(uuid(id.track), uuid(id.group), name, static_cast<Count>(rank)));
    }

    void counter(std::string& out, TrackId id, std::string_view name) override {
        constexpr Count kAfterSlices = std::numeric_limits<std::int32_t>::max() / 2;
        describe(out, child(uuid(id.track), uuid(id.group), name, kAfterSlices + id.track)
                          .message(proto::track::kCounter,
                                   Message().text(proto::track::kCounterUnit, "B/cycle")));
    }

    void slice(std::string& out, TrackId on, std::string_view name, const Span& span,
               std::string_view details) override {
        add_named(out, span.from, event(proto::event::kBegin, on), name, details);
        add(out, timed(span.to, event(proto::event::kEnd, on)));
    }

    void mark(std::string& out, TrackId on, std::string_view name, Cycles at,
              std::string_view details) override {
        add_named(out, at, event(proto::event::kInstant, on), name, details);
    }

    void rate(std::string& out, TrackId on, std::string_view /*name*/, Cycles at,
              double bytes_per_cycle) override {
        add(out,
            timed(at,
                  event(proto::event::kCounter, on).real(proto::event::kValue, bytes_per_cycle)));
    }

    std::string opening(const Json& about) override {
        std::string out;
        add(out, Message()
                     .integer(proto::packet::kFlags, proto::packet::kClearsInterned)
                     .message(proto::packet::kInterned, interned_));
        describe(out,
                 Message()
                     .integer(proto::track::kUuid, kRoot)
                     .text(proto::track::kName, fmt::format("{} on {}", about["program"].text(),
                                                            about["machine"].text()))
                     .integer(proto::track::kChildOrder, proto::track::kOrderByRank));
        return out;
    }
    [[nodiscard]] Bytes opening_size() const override {
        return Bytes(std::ssize(interned_.bytes()));
    }

private:
    /// Perfetto keeps an order only among the children of a track, so the groups have a parent.
    static constexpr Count kRoot = 1;
    static Count uuid(int number) { return kRoot + number; }

    static Message child(Count id, Count parent, std::string_view name, Count rank) {
        return Message()
            .integer(proto::track::kUuid, id)
            .integer(proto::track::kParent, parent)
            .text(proto::track::kName, name)
            .integer(proto::track::kRank, rank);
    }
    static Message event(Count type, TrackId on) {
        return Message()
            .integer(proto::event::kType, type)
            .integer(proto::event::kTrack, uuid(on.track));
    }
    static Message timed(Cycles at, const Message& event) {
        constexpr Count kNanosecondsOfCycle = 1000;
        return Message()
            .integer(proto::packet::kTimestamp, checked_mul(at.count(), kNanosecondsOfCycle))
            .message(proto::packet::kEvent, event);
    }
    static void add(std::string& out, Message packet) {
        out +=
            Message().message(proto::kPacket, packet.integer(proto::packet::kSequence, 1)).bytes();
    }
    static void describe(std::string& out, const Message& track) {
        add(out, Message().message(proto::packet::kTrack, track));
    }

    void add_named(std::string& out, Cycles at, Message event, std::string_view name,
                   std::string_view details) {
        event.integer(proto::event::kName, intern(proto::interned::kEventName, name));
        add(out, timed(at, event.fields(details))
                     .integer(proto::packet::kFlags, proto::packet::kNeedsInterned));
    }

    Count intern(int table, std::string_view text) {
        auto& ids = ids_[table];
        if (const auto found = ids.find(text); found != ids.end()) return found->second;
        const Count id = std::ssize(ids) + 1;
        ids.emplace(text, id);
        interned_.message(
            table, Message().integer(proto::interned::kId, id).text(proto::interned::kText, text));
        return id;
    }

    std::map<int, std::map<std::string, Count, std::less<>>> ids_;
    Message interned_;
};

}  // namespace

std::unique_ptr<EventFormat> perfetto_events() { return std::make_unique<PerfettoEvents>(); }

}  // namespace tpusim::trace
