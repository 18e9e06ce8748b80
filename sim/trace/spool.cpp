#include "sim/trace/spool.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <queue>
#include <utility>

#include "isa/base/error.hpp"

namespace tpusim::trace {
namespace {

constexpr std::size_t kBlockSpans = 256;
constexpr Count kBlockBytes = kBlockSpans * sizeof(Span);

std::string spool_folder() {
    const char* folder = std::getenv("TMPDIR");
    return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void spool_failed() {
    refuse(
        "{}: cannot hold the trace's temporary file: {}; set TMPDIR to another folder, or narrow "
        "the trace with --trace-cycles",
        spool_folder(), std::strerror(errno));
}

}  // namespace

/// Goes through one track: its blocks in the file, and then the one in memory.
class Spool::Reader {
public:
    Reader(Track track, int file) : track_(std::move(track)), file_(file) { load(); }

    [[nodiscard]] bool done() const { return position_ == block_.size(); }
    [[nodiscard]] const Span& span() const { return block_[position_]; }
    void next() {
        if (++position_ == block_.size()) load();
    }

private:
    void load() {
        position_ = 0;
        if (blocks_read_ == track_.blocks.size()) {
            block_ = std::exchange(track_.latest, {});
            return;
        }
        block_.resize(kBlockSpans);
        if (pread(file_, block_.data(), kBlockBytes, track_.blocks[blocks_read_++]) != kBlockBytes)
            spool_failed();
    }

    Track track_;
    int file_;
    std::vector<Span> block_;
    std::size_t blocks_read_ = 0;
    std::size_t position_ = 0;
};

Spool::~Spool() {
    if (file_ >= 0) close(file_);
}

void Spool::add(int track, const Span& span) {
    if (track >= std::ssize(tracks_)) tracks_.resize(track + 1);
    if (tracks_[track].latest.size() == kBlockSpans) spill(tracks_[track]);
    tracks_[track].latest.push_back(span);
}

void Spool::extend(int track, Span span) {
    if (track < std::ssize(tracks_) && !tracks_[track].latest.empty()) {
        Span& last = tracks_[track].latest.back();
        if (span.to <= last.to) return;
        if (span.from <= last.to && span.cause == last.cause &&
            span.instruction == last.instruction) {
            last.to = span.to;
            return;
        }
        span.from = std::max(span.from, last.to);
    }
    add(track, span);
}

void Spool::drain(Cycles end, const Visit& visit) {
    using Head = std::pair<Cycles, int>;
    const auto later = [](const Head& a, const Head& b) {
        return a.first == b.first ? a.second > b.second : a.first > b.first;
    };
    std::priority_queue<Head, std::vector<Head>, decltype(later)> heads(later);
    std::vector<Reader> readers;
    readers.reserve(tracks_.size());
    const auto offer = [&](int track) {
        const Reader& reader = readers[track];
        if (!reader.done() && reader.span().from < end) heads.emplace(reader.span().from, track);
    };
    for (Track& track : tracks_) {
        readers.emplace_back(std::exchange(track, {}), file_);
        offer(static_cast<int>(readers.size()) - 1);
    }
    while (!heads.empty()) {
        const int track = heads.top().second;
        heads.pop();
        Span span = readers[track].span();
        span.to = std::min(span.to, end);
        visit(track, span);
        readers[track].next();
        offer(track);
    }
    file_size_ = 0;
}

void Spool::spill(Track& track) {
    if (file_ < 0) {
        std::string path = spool_folder() + "/tpusim-trace-XXXXXX";
        file_ = mkstemp(path.data());
        if (file_ < 0) spool_failed();
        unlink(path.c_str());
    }
    // A short write sets no error of its own.
    errno = ENOSPC;
    if (pwrite(file_, track.latest.data(), kBlockBytes, file_size_) != kBlockBytes) spool_failed();
    track.blocks.push_back(std::exchange(file_size_, file_size_ + kBlockBytes));
    track.latest.clear();
}

}  // namespace tpusim::trace
