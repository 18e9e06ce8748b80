#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "isa/io/file.hpp"
#include "sim/trace/event_format.hpp"
#include "sim/trace/temporary_file.hpp"

namespace tpusim::trace {

/// A trace for Perfetto, in parts that can be dropped until it is committed. The parts wait in a
/// temporary file.
class EventFile {
public:
    EventFile(const std::string& path, TraceFormat format);

    /// Each group starts a part. They are listed in the order of their making, and a group's
    /// tracks by rank. The first must not be dropped.
    TrackId add_group(std::string_view name);
    /// The same group, for tracks that are dropped apart from its others.
    TrackId add_part(TrackId group);
    TrackId add_track(TrackId group, std::string_view name, std::size_t rank);
    TrackId add_counter(TrackId group, std::string_view name);

    std::string details(const Json& members) { return format_->details(members); }
    /// Slices of one track come in order, and do not overlap.
    void slice(TrackId track, std::string_view name, const Span& span, std::string_view details);
    void mark(TrackId track, std::string_view name, Cycles at, std::string_view details);
    void rate(TrackId counter, std::string_view name, Cycles at, double bytes_per_cycle);

    /// What is written to a dropped part is ignored.
    void drop(int part);
    [[nodiscard]] bool is_kept(int part) const { return parts_[part].kept; }
    [[nodiscard]] Bytes size(int part) const { return parts_[part].size; }
    [[nodiscard]] Bytes size() const { return size_ + format_->opening_size(); }

    void commit(const Json& about);

private:
    struct Part {
        /// Where each lies in the temporary file, and its size.
        std::vector<std::pair<Count, std::size_t>> blocks;
        std::string latest;
        Bytes size;
        bool kept = true;
    };

    template <typename Spell>
    void write(TrackId to, const Spell& spell);

    OutputFile file_;
    std::unique_ptr<EventFormat> format_;
    TemporaryFile waiting_;
    std::vector<Part> parts_;
    Bytes size_;
    int last_number_ = 0;
};

}  // namespace tpusim::trace
