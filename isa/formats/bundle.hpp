#pragma once

#include <string>
#include <string_view>

#include "isa/formats/load.hpp"

namespace tpusim {

/// Reads a KohakuTPU bundle or bare artifact. The machine says which kind of unit each payload
/// goes to, and so what it means. `source` names the text in messages.
Program import_bundle(std::string_view text, const std::string& source, const Machine& machine,
                      HostData data = HostData::keep);

}  // namespace tpusim
