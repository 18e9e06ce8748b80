#pragma once

#include <array>
#include <vector>

#include "analytic/crossbar/route.hpp"

namespace tpusim {

enum class Engine : std::uint8_t { fill, sweep, drain, run };
constexpr std::size_t kEngineCount = 4;

enum class Store : std::uint8_t { l1_a, l1_b, accumulator, vector_l1 };

/// Traffic that goes on after the instruction that started it.
enum class Pending : std::uint8_t { vector_fills, vector_drains, writes };

/// When an instruction finished with something.
struct Stamp {
    double time = 0;
    int site = -1;
    Engine engine = Engine::fill;
    /// Its place among all stamps, and that of the one it replaced.
    Count serial = -1;
    Count replaced = -1;
};

/// A range of a seat's own storage.
struct Span {
    Store store = Store::l1_a;
    Count begin = 0;
    Count end = 0;
    bool operator==(const Span&) const = default;
};

/// The times at which each part of one seat is next free. A loop in its steady state moves each
/// of them on by the same amount in every trip, which is how trips are skipped.
class Timeline {
public:
    /// `window` is how many instructions a seat holds.
    Timeline(std::size_t sites, Count window);

    /// When an engine may start its next instruction, and when its last one was complete.
    double& free(Engine engine) { return clocks_[index(engine)]; }
    double& done(Engine engine) { return clocks_[kEngineCount + index(engine)]; }
    /// When a resource will have served an engine's requests so far.
    double& served(Engine engine, std::size_t resource) {
        return clocks_[2 * kEngineCount + index(engine) * kSharedCount + resource];
    }
    double& pending(Pending traffic) {
        return clocks_[kEngineClocks + static_cast<std::size_t>(traffic)];
    }
    /// How long the array, or the vector core, has waited for a site in all.
    double& waited(UnitKind unit, int site) {
        return clocks_[kFixedClocks + 2 * site + static_cast<std::size_t>(unit)];
    }

    /// Raises `latest` to the last instruction that a read or a write of `span` must wait for.
    void await(Stamp& latest, const Span& span, bool writing) const;
    void await_readers(Stamp& latest, const Span& span) const;
    void mark(const Span& span, bool writing, Stamp stamp);
    /// The instruction whose leaving the window lets the next one in.
    [[nodiscard]] Stamp admission() const;
    void retire(Stamp stamp);

    struct Moment {
        std::vector<double> clocks;
        Count serial = 0;
    };
    [[nodiscard]] Moment now() const { return {clocks_, serial_}; }
    [[nodiscard]] Count serial() const { return serial_; }
    /// Repeats, `times` over, what has happened since `before`, in a loop that began at stamp
    /// `entered`. A negative number takes part of it back.
    void extrapolate(const Moment& before, Count entered, double times);

private:
    static constexpr std::size_t kEngineClocks = kEngineCount * (2 + kSharedCount);
static constexpr std::size_t kFixedClocks = kEngineClocks + 3;
    static std::size_t index(Engine engine) { return static_cast<std::size_t>(engine); }

    struct Use {
        Count begin = 0;
        Count end = 0;
        Stamp written;
        Stamp read;
    };

    std::vector<double> clocks_;
    std::array<std::vector<Use>, 4> uses_;
    /// A ring of the last `window_` instructions.
    std::vector<Stamp> retired_;
    std::size_t oldest_ = 0;
    std::size_t window_;
    Count serial_ = 0;
};

}  // namespace tpusim
