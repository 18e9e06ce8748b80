#pragma once

#include <functional>
#include <utility>
#include <variant>

#include "hw/engine/module.hpp"
#include "hw/network/flit/flit.hpp"
#include "hw/stats/observer.hpp"

namespace tpusim {

class Link;

/// A near end of a link that is no module of its own.
class Sender {
public:
    virtual ~Sender() = default;
    /// A flit that had to wait has gone, and the link takes another from cycle `at`.
    virtual void link_frees(Cycles at) = 0;
};

/// The far end of a link.
class Receiver {
public:
    virtual ~Receiver() = default;
    [[nodiscard]] virtual bool has_room(const Flit& flit) const = 0;
    /// The flit crosses in cycle `at`, which is still to come.
    virtual void deliver(const Flit& flit, Cycles at) = 0;
    /// The flit had no room in this cycle, and waits in the sender's register from the next.
    virtual void refused(const Flit& /*flit*/, Cycles /*now*/) {}

protected:
    /// To be called after taking a flit out of a queue that may have been full.
    inline void made_room(Cycles now);

private:
    friend class Link;
    Link* upstream_ = nullptr;
};

/// Counts the flits on all the links of a mesh, and shows them to whoever watches.
struct LinkMonitor {
    Count crossings = 0;
    Cycles last_crossing;
    std::function<void(const Flit&, LinkEnd, LinkEnd, Cycles)> watcher;
};

/// An output register and its wire. A flit loaded in one cycle crosses in the next, or waits in
/// the register for as long as the receiver is full.
class Link {
public:
    void connect(std::variant<Module*, Sender*> sender, Receiver& receiver, LinkMonitor& monitor,
                 LinkEnd from, LinkEnd to) {
        sender_ = sender;
        receiver_ = &receiver;
        receiver.upstream_ = this;
        monitor_ = &monitor;
        from_ = from;
        to_ = to;
    }

    /// It too is woken when a flit that had to wait goes, and a cycle before the sender.
    void set_feeder(Module& feeder) { feeder_ = &feeder; }

    /// The first cycle in which send() may be called. While that is kNever, the sender can sleep:
    /// it is woken when the register frees.
    [[nodiscard]] Cycles free_at() const { return free_at_; }

    /// A sender that knows the receiver's type names it, and saves two virtual calls.
    template <typename To = Receiver>
    void send(const Flit& flit, Cycles now) {
        if (static_cast<To*>(receiver_)->has_room(flit)) {
            cross<To>(flit, now + 1_cy);
        } else {
            held_ = flit;
            free_at_ = kNever;
            receiver_->refused(flit, now);
        }
    }

    /// While a flit waits: puts another in its place, and gives the first back.
    Flit replace(const Flit& flit) { return std::exchange(held_, flit); }

    void retry(Cycles now) {
        if (free_at_ == kNever) send_held(now);
    }

private:
    [[gnu::noinline]] void send_held(Cycles now) {
        if (!receiver_->has_room(held_)) return;
        cross(held_, now + 1_cy);
        if (Module** module = std::get_if<Module*>(&sender_)) {
            (*module)->wake_at(free_at_);
        } else {
            std::get<Sender*>(sender_)->link_frees(free_at_);
        }
        if (feeder_ != nullptr) feeder_->wake_at(now);
    }

    template <typename To = Receiver>
    void cross(const Flit& flit, Cycles at) {
        free_at_ = at;
        ++monitor_->crossings;
        monitor_->last_crossing = at;
        if (monitor_->watcher) monitor_->watcher(flit, from_, to_, at);
        static_cast<To*>(receiver_)->deliver(flit, at);
    }

    Cycles free_at_;
    Receiver* receiver_ = nullptr;
    LinkMonitor* monitor_ = nullptr;
    std::variant<Module*, Sender*> sender_;
    Module* feeder_ = nullptr;
    Flit held_;
    LinkEnd from_;
    LinkEnd to_;
};

void Receiver::made_room(Cycles now) { upstream_->retry(now); }

}  // namespace tpusim
