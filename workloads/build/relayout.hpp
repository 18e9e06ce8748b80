#pragma once

#include <string>

#include "workloads/copy/plan.hpp"

namespace tpusim {

/// Copies a tensor into another layout of the same format, ahead of the next stage.
void relayout(Compilation& compilation, const std::string& name, const Stored& from,
              const Stored& to);

/// The same, with zeros as the padding, whatever the source has there.
void relayout_with_zeros(Compilation& compilation, const std::string& name, const Stored& from,
                         const Stored& to);

/// The same as an untimed host round trip, which can walk any pair of layouts.
void relayout_on_host(Compilation& compilation, const std::string& name, const Stored& from,
                      const Stored& to, std::string_view reason);

/// A host round trip that gathers elements of tensors into `to`.
void gather_on_host(Compilation& compilation, const std::string& name,
                    const std::vector<StoredPart>& parts, const Stored& to);

}  // namespace tpusim
