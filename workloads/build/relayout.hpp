#pragma once

#include <string>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// Copies a tensor into another layout of the same format, ahead of the next stage.
void relayout(Compilation& compilation, const std::string& name, const Stored& from,
              const Stored& to);

/// The same as an untimed host round trip, which can walk any pair of layouts.
void relayout_on_host(Compilation& compilation, const std::string& name, const Stored& from,
                      const Stored& to, std::string_view reason);

/// A host round trip that gathers a tensor's elements into a row-major tensor at `to`.
void gather_on_host(Compilation& compilation, const std::string& name, const Stored& from,
                    const Gather& gather, Count to);

}  // namespace tpusim
