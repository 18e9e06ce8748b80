#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "isa/program/instruction.hpp"
#include "sim/trace/event_file.hpp"

namespace tpusim::trace {

/// Keeps an EventFile under a size by dropping whole parts, so that what stays has no holes. It
/// drops first a shared part that takes over a quarter of the room, and then the last units of the
/// kind that takes most. Only when nothing more may go does the trace end early.
class Budget {
public:
    /// No `size` is no limit.
    Budget(EventFile& file, std::optional<Bytes> size) : file_(file), size_(size) {}

    /// Sets room aside for what is written after the last call of make_room().
    void reserve(Bytes size) { reserved_ += size; }
    /// `what` follows "leaves out".
    void add_shared(int part, std::string what) { shared_.emplace_back(part, std::move(what)); }
    /// Returns its number among those added. `name` is as --trace-units takes it.
    int add_unit(int part, UnitKind kind, std::string name);
    /// A unit that must stay, such as the first that has work in some stage.
    void protect(int unit) { units_[unit].is_protected = true; }

    /// Call it before writing what starts at `at`. Once it is false, it stays so.
    bool make_room(Cycles at);
    /// In a sentence; empty if nothing is.
    [[nodiscard]] std::string left_out() const;

private:
    struct Unit {
        int part = 0;
        UnitKind kind = UnitKind::cluster;
        std::string name;
        bool is_protected = false;
    };

    bool drop_shared();
    bool drop_unit();
    [[nodiscard]] std::string kept_units() const;

    EventFile& file_;
    std::optional<Bytes> size_;
    Bytes reserved_;
    std::vector<std::pair<int, std::string>> shared_;
    std::vector<Unit> units_;
    std::optional<Cycles> ended_at_;
};

}  // namespace tpusim::trace
