# find_package(tpusim) gives tpusim::isa and tpusim::analytic. Neither needs SystemC.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(yaml-cpp)
include(${CMAKE_CURRENT_LIST_DIR}/tpusim-targets.cmake)
