#include "sim/html/overview.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tpusim::html {
namespace {

using trace::Bins;
using trace::Link;

constexpr Count kMostColumns = 400;
/// Even just after they widen, the bins are finer than the columns.
constexpr std::size_t kMostBins = 1024;

Json end_json(LinkEnd end) {
    return Json::object().set("x", end.cell.x).set("y", end.cell.y).set("router", end.router);
}

double to_hundredths(double value) { return std::round(value * 100) / 100; }

}  // namespace

Overview::Overview(const trace::Links& links)
    : links_(links),
      network_{Bins(kMostBins), Bins(kMostBins)},
      gmem_(network_),
      stage_bytes_(links.all().size()),
      run_bytes_(links.all().size()) {}

void Overview::run_begins(const std::vector<std::string>& units) {
    for (const std::string& name : units) {
        units_.push_back({name, std::vector(kCauseCount, Bins(kMostBins))});
    }
}

void Overview::stage_begins(Count /*stage*/, Cycles start) {
    add_stage_bytes();
    stage_start_ = start;
}

void Overview::state(int unit, const trace::Span& span) {
    const Cycles skipped = stage_start_ - length_;
    units_[unit].cycles[static_cast<std::size_t>(span.cause)].add(
        span.from - skipped, span.to - skipped, (span.to - span.from).real());
}

void Overview::transfer(int link, const trace::Span& span, double bytes) {
    stage_bytes_[link] += bytes;
    Traffic& traffic = links_.all()[link].kind == Link::Kind::channel ? gmem_ : network_;
    traffic.in_stage.add(span.from - stage_start_, span.to - stage_start_, bytes);
}

void Overview::stage_ends(const trace::StageRun& run) {
    for (Traffic* traffic : {&network_, &gmem_}) {
        Bins& bins = traffic->in_stage;
        for (Cycles at; at < std::min(run.length, bins.end()); at += bins.width()) {
            const Cycles to = std::min(at + bins.width(), run.length);
            traffic->in_run.add(length_ + at, length_ + to, bins.between(at.real(), to.real()));
        }
        bins.clear();
    }
    length_ += run.length;
    repeats_ = run.repeats;
}

void Overview::run_ends(const trace::Ending& ending) {
    ending_ = ending;
    // Only at one width do a unit's causes add up to one in every column.
    for (Unit& unit : units_) {
        for (Bins& bins : unit.cycles) bins.cover(length_);
    }
    // A stage that was cut short does not repeat.
    if (!ending.stages.empty()) repeats_ = ending.stages.back().repeats;
    add_stage_bytes();
}

void Overview::add_stage_bytes() {
    for (std::size_t i = 0; i < run_bytes_.size(); ++i) {
        run_bytes_[i] += std::exchange(stage_bytes_[i], 0) * static_cast<double>(repeats_);
    }
}

Count Overview::columns() const { return std::min(kMostColumns, length_.count()); }

/// For each cycle of the column.
double Overview::in_column(const Bins& bins, Count column) const {
    const double width = length_.real() / static_cast<double>(columns());
    const double from = width * static_cast<double>(column);
    return bins.between(from, from + width) / width;
}

/// Two characters a column: the working share in ninths, and the largest other cause, or '-'.
std::string Overview::unit_row(const Unit& unit) const {
    std::string row;
    for (Count column = 0; column < columns(); ++column) {
        char main = '-';
        double most = 0;
        for (std::size_t cause = 1; cause < kCauseCount; ++cause) {
            const double share = in_column(unit.cycles[cause], column);
            if (share > most) main = static_cast<char>('0' + cause);
            most = std::max(most, share);
        }
        row += static_cast<char>('0' + std::lround(9 * in_column(unit.cycles[0], column)));
        row += main;
    }
    return row;
}

/// By cause and column: how many units are in that state, on average.
Json Overview::shares_json() const {
    Json shares = Json::object();
    for (const CauseDeclaration& each : causes()) {
        Json series = Json::array();
        for (Count column = 0; column < columns(); ++column) {
            double sum = 0;
            for (const Unit& unit : units_) {
                sum += in_column(unit.cycles[static_cast<std::size_t>(each.cause)], column);
            }
            series.push(to_hundredths(sum));
        }
        shares.set(each.name, std::move(series));
    }
    return shares;
}

Json Overview::timeline_json() const {
    Json stages = Json::array();
    for (const trace::StageRun& run : ending_.stages) stages.push(run.length);
    Json units = Json::array();
    for (const Unit& unit : units_) {
        const bool had_work = std::any_of(causes().begin(), causes().end(), [&](const auto& each) {
            return each.cause != Cause::idle &&
                   unit.cycles[static_cast<std::size_t>(each.cause)].end() > 0_cy;
        });
        if (had_work) units.push(Json::object().set("name", unit.name).set("row", unit_row(unit)));
    }
    const auto rates = [&](const Traffic& traffic) {
        Json series = Json::array();
        for (Count column = 0; column < columns(); ++column) {
            series.push(to_hundredths(in_column(traffic.in_run, column)));
        }
        return series;
    };
    Json json = Json::object();
    json.set("cycles", length_).set("columns", columns()).set("stages", std::move(stages));
    json.set("units", std::move(units)).set("by_cause", shares_json());
    json.set("network", rates(network_)).set("gmem", rates(gmem_));
    json.set("interruption", ending_.interruption);
    return json;
}

Json Overview::links_json() const {
    constexpr std::array kKinds = {"mesh",    "cluster", "group",    "slice",
                                   "channel", "tile",    "interlink"};
    const double cycles = std::max(ending_.end().real(), 1.0);
    Json links = Json::array();
    for (std::size_t i = 0; i < run_bytes_.size(); ++i) {
        const Link& link = links_.all()[i];
        Json json = Json::object().set("kind", kKinds[static_cast<std::size_t>(link.kind)]);
        json.set("name", link.name).set("bytes", std::round(run_bytes_[i]));
        json.set("percent", to_hundredths(100 * run_bytes_[i] / (link.bytes_per_cycle * cycles)));
        if (link.kind == Link::Kind::mesh) {
            json.set("from", end_json(link.from)).set("to", end_json(link.to));
        } else if (link.kind == Link::Kind::tile) {
            json.set("plane", link.index).set("x", link.tile.x).set("y", link.tile.y);
            json.set("port", port_name(link.port));
        } else {
            json.set("index", link.index).set("write", link.write);
        }
        links.push(std::move(json));
    }
    return links;
}

}  // namespace tpusim::html
