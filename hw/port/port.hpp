#pragma once

#include "hw/port/request.hpp"

// The two ends of a port. Cores, networks, stores and memory channels know each other by these.

namespace tpusim {

class Requester {
public:
    virtual ~Requester() = default;

    /// The request comes back once, or a train in parts. A responder that knows the answer's times
    /// early may call this early, even from within request(), and the requester acts when those
    /// times come. `tail` is never more than a cycle before `now`. Responses come in any order.
    virtual void response(Handle request, Cycles now) = 0;
    /// `target` may have room for a request that it refused. Never called from within request().
    virtual void retry(int target, Cycles now) = 0;
};

class Responder {
public:
    virtual ~Responder() = default;

    void connect(Requester& requester) { requester_ = &requester; }

    /// Takes the request, to serve it from its `head` on. Or returns false, leaves the request as
    /// it was, and later calls retry() for its target.
    [[nodiscard]] virtual bool request(Handle request, Cycles now) = 0;

protected:
    [[nodiscard]] Requester& requester() const { return *requester_; }

private:
    Requester* requester_ = nullptr;
};

}  // namespace tpusim
