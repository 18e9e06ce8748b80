#pragma once

#include "hw/port/request.hpp"
#include "isa/machine/interleave.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

/// The targets that a network leads to: the L2's slices; or else the memory channels, and after
/// them the scratchpad's banks.
class AddressMap {
public:
    explicit AddressMap(const Machine& machine)
        : first_bank_(static_cast<int>(machine.gmem.channels)),
          gmem_(machine.request_block(), machine.has_cache() ? machine.l2.slices : first_bank_),
          on_chip_(machine.request_block(), machine.store_banks()),
          writes_own_bank_(machine.scratchpad.at_cores) {}

    /// Sets the request's target and local address.
    void locate(Request& request) const {
        const bool on_chip = request.address >= kOnChipBase;
        const Interleave::Location found = on_chip ? on_chip_.locate(request.address - kOnChipBase)
                                                   : gmem_.locate(request.address);
        request.target = found.target + (on_chip ? first_bank_ : 0);
        // A result is sharded as it was computed. Its readers find it spread over all the banks.
        if (on_chip && request.write && writes_own_bank_)
            request.target = first_bank_ + request.core;
        request.local_address = found.local_address;
    }

private:
    int first_bank_;
    Interleave gmem_;
    Interleave on_chip_;
    bool writes_own_bank_;
};

}  // namespace tpusim
