#pragma once

#include <string>

#include "isa/formats/text/scanner.hpp"
#include "isa/formats/text/scope.hpp"

namespace tpusim {

/// Each reads as much as makes an expression, and refuses one that its type cannot hold.
Place read_place(Scanner& scanner, const Scope& scope);
Affine read_affine(Scanner& scanner, const Scope& scope);
Count read_constant(Scanner& scanner, const Scope& scope);

std::string affine_text(const Affine& value, const Scope& scope);
/// With the constant in hexadecimal, from the start of the tensor that holds it.
std::string address_text(const Affine& value, const Scope& scope);
std::string place_text(const Place& value, const Scope& scope, bool is_address = false);

}  // namespace tpusim
