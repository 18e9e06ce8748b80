#include "workloads/copy/plan.hpp"

#include <algorithm>

#include "workloads/build/cheapest.hpp"
#include "workloads/copy/stages.hpp"
#include "workloads/copy/stops.hpp"
#include "workloads/relayout/route.hpp"

namespace tpusim {
namespace {

/// How many ways that work are priced.
constexpr std::size_t kMostWays = 3;

/// The passes of one copy, and the buffers between them.
class CopyWay {
public:
    CopyWay(const std::vector<CopyPath>& sources, const std::vector<StoredPart>& parts,
            const CopyPath& target) {
        CopyPass middle;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            middle.sources.emplace_back(follow(sources[i], false), parts[i].gather);
        }
        const auto before_target = std::ssize(passes_);
        middle.target = follow(target, true);
        passes_.insert(passes_.begin() + before_target, std::move(middle));
    }

    [[nodiscard]] std::vector<Stored>& buffers() { return buffers_; }

    [[nodiscard]] std::optional<std::vector<Grid>> stages(const Machine& machine) const {
        std::vector<std::vector<TileBox>> tiles;
        for (const CopyPass& pass : passes_) {
            if (!add_pass(tiles.emplace_back(), pass, machine)) return {};
        }
        std::vector<Grid> all;
        for (std::vector<TileBox>& boxes : tiles) {
            std::optional<std::vector<Grid>> some = stages_of_tiles(std::move(boxes), machine);
            if (!some) return {};
            std::ranges::move(*some, std::back_inserter(all));
        }
        return all;
    }

private:
    struct Site {
        CopyForm form;
        /// Of the way's own buffers. Otherwise the form has the address.
        std::optional<std::size_t> buffer;
    };
    struct CopyPass {
        std::vector<std::pair<Site, Gather>> sources;
        Site target;
    };

    /// Adds the passes along a path, or `back` along it. Gives its far end.
    Site follow(const CopyPath& path, bool back) {
        const auto first = std::ssize(passes_);
        Site here{path.start};
        for (const CopyStop& stop : path.stops) {
            const Site near{stop.leaving, here.buffer};
            const Site far{stop.arriving, buffers_.size()};
            buffers_.push_back({0, stop.arriving.stored.layout, stop.arriving.stored.format});
            buffers_.back().layout.tiles.rows *= stop.arriving.spacing;
            const Gather all = {strided_copy({element_count_of(near.form.stored.layout)}, {1})};
            const CopyPass pass =
                back ? CopyPass{{{far, all}}, near} : CopyPass{{{near, all}}, far};
            passes_.insert(back ? passes_.begin() + first : passes_.end(), pass);
            here = {stop.form, far.buffer};
        }
        return here;
    }

    bool add_pass(std::vector<TileBox>& tiles, const CopyPass& pass, const Machine& machine) const {
        constexpr std::size_t kMostBoxes = 24;
        const auto operand = [&](const Site& site) {
            const Stored& stored = site.form.stored;
            return TileOperand{site.buffer ? buffers_[*site.buffer].address : stored.address,
                               stored.format};
        };
        const CopyForm& to = pass.target.form;
        for (const auto& [site, gather] : pass.sources) {
            for (const HostCopy& piece : gather) {
                CopyBoxes boxes = {CopyBox::of(piece)};
                if (boxes.front().trips() == 0) continue;
                if (!place_in_memory(boxes, kTarget, to.stored.layout, to.spacing, kMostBoxes) ||
                    !place_in_memory(boxes, 1, site.form.stored.layout, site.form.spacing,
                                     kMostBoxes) ||
                    !add_tiles(tiles, boxes, {operand(pass.target), operand(site)}, machine)) {
                    return false;
                }
            }
        }
        return true;
    }

    std::vector<CopyPass> passes_;
    std::vector<Stored> buffers_;
};

/// Tries ways, from the fewest passes up, and keeps the first few that work.
class CopyPlanner {
public:
    CopyPlanner(const Compilation& compilation, const std::vector<StoredPart>& parts)
        : machine_(compilation.machine()),
          free_address_(compilation.first_free_address()),
          parts_(parts) {}

    std::optional<CopyWay> best(const Stored& target) {
        std::vector<CopyPath> sources;
        sources.reserve(parts_.size());
        for (const StoredPart& part : parts_) sources.push_back({{part.stored}});
        CopyPath to{{target}};
        try_words(sources, to);
        if (ways_.empty() && widen(sources, to)) try_words(sources, to);
        if (ways_.empty()) try_carriers(sources, to);
        if (ways_.empty()) try_words(each(sources, spaced), spaced(to));
        if (ways_.empty()) return {};
        return std::move(ways_[cheapest(stages_, machine_)]);
    }

private:
    using Paths = std::vector<CopyPath>;
    using Detour = std::function<CopyPath(CopyPath)>;

    static Paths each(Paths paths, const Detour& detour) {
        for (CopyPath& path : paths) path = detour(std::move(path));
        return paths;
    }

    /// Half a word of 8-bit elements is a whole word in 16 bits.
    bool widen(Paths& sources, CopyPath& target) const {
        const NumberFormat wide = vector_cores_hold(machine_, NumberFormat::bf16)
                                      ? NumberFormat::bf16
                                      : NumberFormat::fp16;
        bool any = false;
        const auto detour = [&](CopyPath path) {
            if (element_bytes(path.start.stored.format) > 1_B) return path;
            any = true;
            return converted(std::move(path), wide);
        };
        sources = each(sources, detour);
        target = detour(target);
        return any;
    }

    /// With each side as it lies, in plain rows, or in its own order.
    void try_words(const Paths& sources, const CopyPath& target) {
        const std::vector<Detour> detours = {
            [](CopyPath path) { return path; }, in_plain_rows, in_own_order,
            [](CopyPath path) { return in_own_order(in_plain_rows(std::move(path))); }};
        std::vector<Paths> all_sources;
        Paths targets;
        for (const Detour& detour : detours) {
            all_sources.push_back(each(sources, detour));
            targets.push_back(detour(target));
        }
        try_pairs(all_sources, targets);
    }

    /// Elements that move within a word move as whole words once another axis lies along the lanes.
    void try_carriers(const Paths& sources, const CopyPath& target) {
        for (const Carrier& carrier : carriers(parts_, target.start.stored)) {
            std::vector<Paths> all_sources = {sources, each(sources, in_plain_rows)};
            Paths targets = {target, in_plain_rows(target)};
            for (std::size_t plain = 0; plain < 2; ++plain) {
                Paths carried = all_sources[plain];
                for (std::size_t i = 0; i < carried.size(); ++i) {
                    carried[i] = along_lanes(carried[i], carrier.size, carrier.source_strides[i]);
                }
                all_sources.push_back(std::move(carried));
                targets.push_back(along_lanes(targets[plain], carrier.size, carrier.target_stride));
            }
            try_pairs(all_sources, targets);
            if (!ways_.empty()) return;
        }
    }

    /// Drops the choices that repeat an earlier one, as a detour that changes nothing does.
    void try_pairs(const std::vector<Paths>& sources, const Paths& targets) {
        std::vector<std::tuple<std::size_t, const Paths*, const CopyPath*>> pairs;
        for (const Paths& from : sources) {
            if (&*std::ranges::find(sources, from) != &from) continue;
            std::size_t stops = 0;
            for (const CopyPath& path : from) stops += path.stops.size();
            for (const CopyPath& to : targets) {
                if (&*std::ranges::find(targets, to) == &to)
                    pairs.emplace_back(stops + to.stops.size(), &from, &to);
            }
        }
        std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return std::get<0>(pair); });
        for (const auto& [stops, from, to] : pairs) {
            // A way with more passes than a known one has stages is no better.
            const auto beaten = [passes = stops + 1](const std::vector<Grid>& known) {
                return known.size() <= passes;
            };
            if (ways_.size() == kMostWays || std::ranges::any_of(stages_, beaten)) return;
            try_way(CopyWay(*from, parts_, *to));
        }
    }

    void try_way(CopyWay way) {
        Count address = free_address_;
        for (Stored& buffer : way.buffers()) {
            buffer.address = address;
            address = aligned_address(address + buffer.size().count(), machine_);
        }
        if (std::optional<std::vector<Grid>> stages = way.stages(machine_)) {
            ways_.push_back(std::move(way));
            stages_.push_back(std::move(*stages));
        }
    }

    const Machine& machine_;
    Count free_address_;
    const std::vector<StoredPart>& parts_;
    std::vector<CopyWay> ways_;
    std::vector<std::vector<Grid>> stages_;
};

}  // namespace

bool copies_on_device(const Machine& machine, NumberFormat format) {
    return machine.core().strided_windows && machine.vector_core_count() > 0 &&
           !is_blocked(format) && packed_bytes(format, vec::kChunk).count() >= vec::kChunk;
}

bool copy_on_device(Compilation& compilation, const std::string& name,
                    const std::vector<StoredPart>& parts, const Stored& target) {
    const Machine& machine = compilation.machine();
    const auto copies = [&](const StoredPart& part) {
        return copies_on_device(machine, part.stored.format);
    };
    if (!std::ranges::all_of(parts, copies)) return false;
    std::optional<CopyWay> way = CopyPlanner(compilation, parts).best(target);
    if (!way) return false;
    int number = 0;
    for (Stored& buffer : way->buffers()) {
        buffer = compilation.buffer(fmt::format("{}.moving{}", name, ++number), buffer.layout,
                                    buffer.format);
    }
    add_relayout_stages(compilation, name, way->stages(machine).value());
    return true;
}

}  // namespace tpusim
