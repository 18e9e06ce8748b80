tpusim_library(analytic)
target_link_libraries(tpusim_analytic PUBLIC tpusim::isa)
