#include "sim/trace/event_file.hpp"

namespace tpusim::trace {

EventFile::EventFile(const std::string& path, TraceFormat format)
    : file_(path), format_(format == TraceFormat::json ? json_events() : perfetto_events()) {}

template <typename Spell>
void EventFile::write(TrackId to, const Spell& spell) {
    constexpr std::size_t kBlockSize = 1 << 14;
    Part& part = parts_[to.part];
    if (!part.kept) return;
    const Count before = std::ssize(part.latest);
    spell(part.latest);
    const Bytes added(std::ssize(part.latest) - before);
    part.size += added;
    size_ += added;
    if (part.latest.size() < kBlockSize) return;
    part.blocks.emplace_back(waiting_.append(part.latest.data(), part.latest.size()),
                             part.latest.size());
    part.latest.clear();
}

TrackId EventFile::add_group(std::string_view name) {
    const TrackId id = add_part({.group = ++last_number_});
    write(id, [&](std::string& out) { format_->group(out, id, name); });
    return id;
}

TrackId EventFile::add_part(TrackId group) {
    group.part = static_cast<int>(parts_.size());
    parts_.emplace_back();
    return group;
}

TrackId EventFile::add_track(TrackId group, std::string_view name, std::size_t rank) {
    group.track = ++last_number_;
    write(group, [&](std::string& out) { format_->track(out, group, name, rank); });
    return group;
}

TrackId EventFile::add_counter(TrackId group, std::string_view name) {
    group.track = ++last_number_;
    write(group, [&](std::string& out) { format_->counter(out, group, name); });
    return group;
}

void EventFile::slice(TrackId track, std::string_view name, const Span& span,
                      std::string_view details) {
    write(track, [&](std::string& out) { format_->slice(out, track, name, span, details); });
}

void EventFile::mark(TrackId track, std::string_view name, Cycles at, std::string_view details) {
    write(track, [&](std::string& out) { format_->mark(out, track, name, at, details); });
}

void EventFile::rate(TrackId counter, std::string_view name, Cycles at, double bytes_per_cycle) {
    write(counter,
          [&](std::string& out) { format_->rate(out, counter, name, at, bytes_per_cycle); });
}

void EventFile::drop(int part) {
    size_ -= parts_[part].size;
    parts_[part] = {.kept = false};
}

void EventFile::commit(const Json& about) {
    file_.write(format_->opening(about));
    std::string block;
    for (const Part& part : parts_) {
        for (const auto& [position, size] : part.blocks) {
            block.resize(size);
            waiting_.read(position, block.data(), size);
            file_.write(block);
        }
        file_.write(part.latest);
    }
    file_.write(format_->closing());
    file_.commit();
}

}  // namespace tpusim::trace
