#pragma once

#include <functional>

#include "workloads/build/compilation.hpp"

// Where the chips of a tensor group hold different experts, they take different slots, so their
// addresses differ. No address can depend on data or on the chip, so each has stages of its own.

namespace tpusim {

/// Says that the group has `shares` shares of the experts, each on `stride` neighbours.
void set_shares(Call& call, Count shares, Count stride);
Count share_count(const Call& call);
/// That of the chip whose reference is being worked out, where the call has shares.
std::optional<Count> share_checked(const Call& call);

/// Only values need them all. The time is that of one.
bool writes_each_share(const Compilation& compilation, const Call& call);

/// Calls `write` for the share that is `timed`, and then for each other chip that needs stages of
/// its own. Those run beside the first. The suffix makes their names differ.
void for_each_share(Compilation& compilation, const Call& call, Count timed,
                    const std::function<void(Count share, const std::string& suffix)>& write);

/// Room for the call's output, which is the same for all the shares.
Stored shared_output(Compilation& compilation, const Call& call, const TensorLayout& layout,
                     NumberFormat format, Bytes spare = {});

}  // namespace tpusim
