#include "analytic/kohakutpu/fabric.hpp"

#include <algorithm>

#include "analytic/kohakutpu/links/mover_clock.hpp"

namespace tpusim::kohakutpu {

double Unit::signalled() const {
    const double per_router = to_dispatcher / route->routers_to_dispatcher;
    const double beyond = per_router * (route->routers_to_dispatcher - route->shared_with_signals);
    return std::max(signal_sent + to_dispatcher, progress.signals_clear + 1 + beyond);
}

void Unit::shift(double cycles) {
    for (double* time :
         {&clock, &signal_sent, &sweep_from, &sweep_until, &array_free, &accumulator_free,
          &stream_from, &stream_until, &intake_done, &entries_read, &answered_alone}) {
        *time += cycles;
    }
    for (double& time : shared_fills) time += cycles;
}

const UnitRoute& RouteCache::route(Coord unit) {
    const auto [found, fresh] = routes_.try_emplace(reading_order(unit, *layout_));
    if (fresh) found->second = route_of(unit, *layout_);
    return found->second;
}

Fabric::Fabric(const Rates& rates, RouteCache& routes, ReadOrder* reads, bool counts_signals)
    : rates_(&rates),
      routes_(&routes),
      reads_(reads),
      counts_signals_(counts_signals),
      ports_(rates.machine->layout.ports().size(), Port(rates)) {}

Unit& Fabric::unit(Coord cell) {
    const auto [found, fresh] = units_.try_emplace(reading_order(cell, rates_->machine->layout));
    Unit& unit = found->second;
    if (fresh) {
        unit.route = &routes_->route(cell);
        unit.port = &ports_[unit.route->port];
        unit.to_port = rates_->hop * real(std::ssize(unit.route->hops));
        unit.to_dispatcher = rates_->hop * unit.route->routers_to_dispatcher;
        if (const auto sweep = earlier_sweeps_.find(found->first); sweep != earlier_sweeps_.end()) {
            unit.array_free = sweep->second.array_free;
            unit.accumulator_free = sweep->second.accumulator_free;
        }
    }
    return unit;
}

double Fabric::behind_mover(double start, double cycles, double count) const {
    return mover_reads_ != nullptr ? mover_reads_->delay(start, cycles, count) : 0;
}

double Fabric::signal_delay(const Unit& from, double time) {
    double clear = time;
    for (Port& port : ports_) clear = std::max(clear, port.let_signal_pass(*from.route, time));
    return clear - time;
}

void Fabric::delay_writes() {
    for (int port = 0; port < std::ssize(ports_); ++port) {
        if (const double delay = reads_->take_write_delay(port); delay > 0)
            ports_[port].delay_writes(delay);
    }
}

double Fabric::busiest_engine() const {
    double most = 0;
    std::vector<std::pair<double, double>> engines(ports_.size());
    for (const auto& [order, unit] : units_) {
        auto& [entries, words] = engines[unit.route->port];
        entries += unit.entry_work;
        words += unit.word_work;
        most = std::max({most, entries, words});
    }
    return most;
}

double Fabric::busiest_port() const {
    std::vector<double> work(ports_.size());
    for (const auto& [order, unit] : units_) {
        work[unit.route->port] += unit.entry_work + unit.word_work;
    }
    return work.empty() ? 0 : std::ranges::max(work);
}

double Fabric::book_links(Coord from, Coord to, double time, double flits) {
    if (!counts_signals_) return time;
    double clear = time;
    for (const Hop& hop : route_between(from, to, rates_->machine->layout)) {
        double& free = links_free_[hop.router * kRouterInputs + hop.input];
        clear = std::max(clear, free);
        free = std::max(free, time) + flits;
    }
    return clear;
}

void Fabric::signal(Unit& from, const Signals& signals) const {
    from.signal_count += signals.count;
    if (counts_signals_) from.signals.push_back(signals);
}

}  // namespace tpusim::kohakutpu
