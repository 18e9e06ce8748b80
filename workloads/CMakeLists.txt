tpusim_library(workloads)
target_link_libraries(tpusim_workloads PUBLIC tpusim::isa tpusim::analytic)
