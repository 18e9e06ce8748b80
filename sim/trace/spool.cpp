#include "sim/trace/spool.hpp"

#include <queue>
#include <utility>

namespace tpusim::trace {
namespace {

constexpr std::size_t kBlockSpans = 256;
constexpr std::size_t kBlockBytes = kBlockSpans * sizeof(Span);

}  // namespace

/// Goes through one track: its blocks in the file, and then the one in memory.
class Spool::Reader {
public:
    Reader(Track track, const TemporaryFile& file) : track_(std::move(track)), file_(&file) {
        load();
    }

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
        file_->read(track_.blocks[blocks_read_++], block_.data(), kBlockBytes);
    }

    Track track_;
    const TemporaryFile* file_;
    std::vector<Span> block_;
    std::size_t blocks_read_ = 0;
    std::size_t position_ = 0;
};

void Spool::add(int track, const Span& span) {
    if (track >= std::ssize(tracks_)) tracks_.resize(track + 1);
    auto& [blocks, latest] = tracks_[track];
    if (latest.size() == kBlockSpans) {
        blocks.push_back(file_.append(latest.data(), kBlockBytes));
        latest.clear();
    }
    latest.push_back(span);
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
    file_.rewind();
}

}  // namespace tpusim::trace
