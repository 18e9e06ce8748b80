#pragma once

#include <cstdint>
#include <string>

#include "isa/io/json.hpp"

namespace tpusim::html {

/// Each has a folder of scripts in sim/html/assets.
enum class Page : std::uint8_t { run, suite, calibration, sweep };

/// A page that needs no other file. It draws itself from the command's JSON `report`, and from
/// `extras`, which that has no place for.
std::string page_text(Page page, const Json& report, const Json& extras);

}  // namespace tpusim::html
