#include "analytic/mapping/check/edits.hpp"

#include <algorithm>

#include "analytic/mapping/check/structure.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

class EditList {
public:
    EditList(const Study& written, const Study& fixed) : written_(written), fixed_(fixed) {}

    std::vector<std::string> list() {
        add_numbers();
        if (written_.mapping.notation == Notation::tile_shapes) {
            add_storage_nodes();
            add_loop_nodes();
            return edits_;
        }
        for (std::size_t level = 0; level < fixed_.architecture.levels.size(); ++level) {
            add_factors(level, false);
            add_factors(level, true);
            add_bypasses(level);
        }
        return edits_;
    }

private:
    void add(const std::string& place, const std::string& text) {
        edits_.push_back(at(place) + text);
    }

    [[nodiscard]] const std::string& level_name(std::size_t level) const {
        return fixed_.architecture.levels[level].name;
    }

    void add_numbers() {
        for (std::size_t i = 0; i < fixed_.problem.dimensions.size(); ++i) {
            const Dimension& dimension = fixed_.problem.dimensions[i];
            if (dimension.bound == written_.problem.dimensions[i].bound) continue;
            add(dimension.place, fmt::format("set {}: {}", dimension.name, dimension.bound));
        }
        for (std::size_t i = 0; i < fixed_.architecture.levels.size(); ++i) {
            const Level& level = fixed_.architecture.levels[i];
            if (!level.capacity || !level.capacity_key) continue;
            if (level.capacity == written_.architecture.levels[i].capacity) continue;
            add(level.capacity_key->place, fmt::format("set {}: {}", level.capacity_key->name,
                                                       *level.capacity / level.capacity_key->step));
        }
    }

    [[nodiscard]] bool is_as_written(const Loop& loop) const {
        for (const Loop& old : written_.mapping.loops) {
            if (old.level == loop.level && old.dimension == loop.dimension &&
                old.axis == loop.axis) {
                return old.size == loop.size && old.last == loop.last;
            }
        }
        return loop.size == 1;
    }

    void add_factors(std::size_t level, bool spatial) {
        std::vector<std::string> factors;
        std::string place;
        for (const Loop& loop : fixed_.mapping.loops) {
            if (loop.level != level || loop.axis.has_value() != spatial) continue;
            if (!loop.place.empty()) place = loop.place;
            if (is_as_written(loop)) continue;
            factors.push_back(
                fmt::format("{}={}", fixed_.problem.dimensions[loop.dimension].name, loop.size));
            if (loop.last) factors.back() += fmt::format(",{}", *loop.last);
        }
        if (factors.empty()) return;
        const char* type = spatial ? "spatial" : "temporal";
        if (place.empty() && !written_.mapping.place.empty()) {
            add(written_.mapping.place,
                fmt::format("insert above: - {{target: {}, type: {}, factors: \"{}\"}}",
                            level_name(level), type, join(factors, " ")));
        } else {
            add(place, fmt::format("set {} in the {} factors of {}", join(factors, " "), type,
                                   level_name(level)));
        }
    }

    static const Keep* find_keep(const Study& study, std::size_t level, std::size_t tensor) {
        for (const Keep& keep : study.mapping.keeps) {
            if (keep.level == level && keep.tensor == tensor) return &keep;
        }
        return nullptr;
    }

    void add_bypasses(std::size_t level) {
        std::vector<std::string> kept;
        std::vector<std::string> bypassed;
        bool changed = false;
        for (std::size_t i = 0; i < fixed_.problem.tensors.size(); ++i) {
            const bool keeps = find_keep(fixed_, level, i) != nullptr;
            (keeps ? kept : bypassed).push_back(fixed_.problem.tensors[i].name);
            changed = changed || keeps != (find_keep(written_, level, i) != nullptr);
        }
        if (!changed) return;
        const std::vector<std::string>& places = written_.mapping.bypass_places;
        const bool has_entry = level < places.size() && !places[level].empty();
        add(has_entry ? places[level] : written_.mapping.place,
            fmt::format("{} - {{target: {}, type: bypass, keep: [{}], bypass: [{}]}}",
                        has_entry ? "replace this entry with:" : "insert above:", level_name(level),
                        join(kept, ", "), join(bypassed, ", ")));
    }

    void add_storage_nodes() {
        for (const Keep& keep : written_.mapping.keeps) {
            const Keep* now = find_keep(fixed_, keep.level, keep.tensor);
            if (now != nullptr && now->place == keep.place) continue;
            add(keep.place,
                fmt::format("remove {} from tensors", fixed_.problem.tensors[keep.tensor].name));
        }
        for (const Keep& keep : fixed_.mapping.keeps) {
            const Keep* old = find_keep(written_, keep.level, keep.tensor);
            if (old != nullptr && old->place == keep.place) continue;
            add(written_.mapping.place,
                fmt::format("insert above: - !Storage {{tensors: [{}], component: {}}}",
                            fixed_.problem.tensors[keep.tensor].name, level_name(keep.level)));
        }
    }

    /// The first written node after loop `index`.
    [[nodiscard]] const std::string& place_after(std::size_t index) const {
        const Mapping& mapping = fixed_.mapping;
        for (std::size_t next = index + 1; next <= mapping.loops.size(); ++next) {
            for (const Keep& keep : mapping.keeps) {
                if (keep.depth == next && !keep.place.empty()) return keep.place;
            }
            if (next < mapping.loops.size() && !mapping.loops[next].place.empty()) {
                return mapping.loops[next].place;
            }
        }
        return mapping.end_place;
    }

    void add_loop_nodes() {
        // Fixes only add temporal loops and resize spatial ones, so the written loops keep their
        // order.
        auto old = written_.mapping.loops.begin();
        for (std::size_t i = 0; i < fixed_.mapping.loops.size(); ++i) {
            const Loop& loop = fixed_.mapping.loops[i];
            const bool is_written = old != written_.mapping.loops.end() &&
                                    old->place == loop.place && old->axis == loop.axis &&
                                    old->dimension == loop.dimension;
            if (!is_written) {
                add(place_after(i),
                    fmt::format("insert above: - !Temporal {{rank_variable: {}, tile_shape: {}}}",
                                fixed_.problem.dimensions[loop.dimension].name, loop.size));
            } else if ((old++)->size != loop.size) {
                add(loop.place, fmt::format("set tile_shape: {}", loop.size));
            }
        }
    }

    const Study& written_;
    const Study& fixed_;
    std::vector<std::string> edits_;
};

}  // namespace

std::vector<std::string> edits_between(const Study& written, const Study& fixed) {
    return EditList(written, fixed).list();
}

}  // namespace tpusim::mapping
