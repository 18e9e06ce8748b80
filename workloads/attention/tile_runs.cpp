#include "workloads/attention/tile_runs.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// Each run is a stage, and each mask stays in the vector L1.
constexpr std::size_t kMostRuns = 16;
constexpr std::size_t kMostMasks = 16;

class RunFinder {
public:
    RunFinder(const Attention& attention, Extent tile) : attention_(attention), tile_(tile) {}

    std::optional<TileRuns> find() {
        const Count tiles = ceil_div(attention_.queries, tile_.rows);
        const Count chunk = attention_.chunk;
        Count done = 0;
        if (chunk > 0 && tile_.rows == tile_.columns && chunk % tile_.rows == 0 &&
            (attention_.keys - attention_.queries) % chunk == 0 && attention_.queries >= chunk) {
            if (!add_tiles(0, chunk / tile_.rows)) return {};
            for (TileRun& run : runs_) {
                run.chunks = attention_.queries / chunk;
                run.chunk_tiles = chunk / tile_.rows;
            }
            done = attention_.queries / chunk * chunk / tile_.rows;
        }
        if (!add_tiles(done, tiles)) return {};
        return result(row_span(tiles - 1, tile_.rows - 1).last / tile_.columns + 1);
    }

private:
    /// A lone tile's padding sees what its last query does.
    [[nodiscard]] Attention::Visible row_span(Count tile, Count row) const {
        const bool lone = attention_.queries < tile_.rows;
        return attention_.visible(lone ? std::min(row, attention_.queries - 1)
                                       : tile * tile_.rows + row);
    }

    Count mask_number(Count tile, Count step) {
        std::vector<Count> mask(2 * tile_.rows);
        for (Count row = 0; row < tile_.rows; ++row) {
            const Attention::Visible span = row_span(tile, row);
            const auto column = [&](Count key) {
                return std::clamp<Count>(key - step * tile_.columns, -1, tile_.columns - 1);
            };
            mask[row] = column(span.last);
            mask[tile_.rows + row] = column(span.first - 1);
        }
        const Count number = std::ranges::find(masks_, mask) - masks_.begin();
        if (number == std::ssize(masks_)) masks_.push_back(std::move(mask));
        return number;
    }

    TileRun run_of(Count tile) {
        const Attention::Visible top = row_span(tile, 0);
        const Attention::Visible bottom = row_span(tile, tile_.rows - 1);
        TileRun run{.first_tile = tile, .last_step = bottom.last / tile_.columns};
        // The steps that every query sees whole.
        const Count high = std::min((top.last + 1) / tile_.columns, run.last_step);
        const Count low = std::min(ceil_div(bottom.first, tile_.columns), high);
        const Count first = top.first / tile_.columns;
        run.unmasked = high - low;
        for (Count step = run.last_step; step >= first && masks_.size() <= kMostMasks; --step) {
            if (step == high - 1) step = low - 1;
            if (step < first) break;
            (step >= high ? run.leading : run.trailing).push_back(mask_number(tile, step));
            if (run.leading.size() + run.trailing.size() > kMostMasks) break;
        }
        return run;
    }

    static bool extend(TileRun& run, const TileRun& next) {
        if (run.leading != next.leading || run.trailing != next.trailing) return false;
        if (run.tiles == 1) {
            run.advance = next.last_step - run.last_step;
            run.growth = next.unmasked - run.unmasked;
        }
        if (next.last_step != run.last_step + run.tiles * run.advance ||
            next.unmasked != run.unmasked + run.tiles * run.growth || run.growth < 0) {
            return false;
        }
        ++run.tiles;
        return true;
    }

    bool add_tiles(Count first, Count end) {
        for (Count tile = first; tile < end; ++tile) {
            const TileRun next = run_of(tile);
            if (tile == first || !extend(runs_.back(), next)) runs_.push_back(next);
            if (runs_.size() > kMostRuns || masks_.size() > kMostMasks ||
                next.leading.size() + next.trailing.size() > kMostMasks) {
                return false;
            }
            // A long run's end is found by halving its length, and not tile by tile.
            TileRun& run = runs_.back();
            if (run.tiles < 2 || attention_.chunk > 0) continue;
            for (Count leap = end - tile; leap > 0;) {
                TileRun longer = run;
                longer.tiles += leap - 1;
                if (tile + leap < end && reaches(longer, tile + leap)) {
                    run = longer;
                    tile += leap;
                } else {
                    leap /= 2;
                }
            }
        }
        return true;
    }

    /// Whether the run goes on to this tile. A trial adds no mask.
    bool reaches(TileRun& run, Count tile) {
        const std::size_t known = masks_.size();
        const bool alike = extend(run, run_of(tile));
        masks_.resize(known);
        return alike;
    }

    [[nodiscard]] TileRuns result(Count key_steps) const {
        using enum FlashTile::Masks;
        const bool several = std::ranges::any_of(
            runs_, [](const TileRun& run) { return run.steps() > run.unmasked + 1; });
        TileRuns all{runs_, several ? both_ends : none};
        for (const std::vector<Count>& words : masks_) {
            const FlashTile::Mask& mask = all.masks.emplace_back(
                FlashTile::Mask{0, words.front() < tile_.columns - 1, words.back() >= 0});
            if (mask.hides_earlier) all.kind = both_ends;
            if (mask.hides_later) all.kind = std::max(all.kind, first_step);
        }
        for (std::size_t i = 0; i < masks_.size() && all.kind != none; ++i) {
            all.masks[i].word = std::ssize(all.table);
            all.table.insert(
                all.table.end(), masks_[i].begin(),
                all.kind == both_ends ? masks_[i].end() : masks_[i].begin() + tile_.rows);
        }
        all.key_steps = std::max(key_steps, ceil_div(attention_.keys, tile_.columns));
        return all;
    }

    const Attention& attention_;
    Extent tile_;
    std::vector<TileRun> runs_;
    /// For each query the last column that it sees, and then for each the last before those.
    std::vector<std::vector<Count>> masks_;
};

}  // namespace

std::optional<TileRuns> tile_runs(const Attention& attention, Extent tile) {
    return RunFinder(attention, tile).find();
}

}  // namespace tpusim
