#include "analytic/credits/rates.hpp"

#include <cmath>

#include "isa/base/error.hpp"

namespace tpusim::credits {

void Rates::check() const {
    for (const double width : {staging_width, gmem_width, link_width}) {
        if (std::isfinite(width) && width > 0) continue;
        refuse("the path widths are {} : {} : {}; make each positive, as in 4 : 2 : 1",
               staging_width, gmem_width, link_width);
    }
    if (!std::isfinite(locality_penalty) || locality_penalty < 1) {
        refuse("the locality penalty is {}; use 1 or more", locality_penalty);
    }
}

}  // namespace tpusim::credits
