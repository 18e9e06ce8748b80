tpusim_library(sim EXCLUDE "/sim/python/")
tpusim_static_or_shared(tpusim_boost Boost::program_options boost_program_options)
include(html/assets.cmake)
target_compile_definitions(tpusim_sim PRIVATE TPUSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(tpusim_sim
  PUBLIC tpusim::isa tpusim::standalone tpusim::analytic tpusim::workloads
  PRIVATE tpusim_boost Eigen3::Eigen)

add_executable(tpusim main.cpp)
target_link_libraries(tpusim PRIVATE tpusim::sim)
set_target_properties(tpusim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TPUSIM_PYTHON)
  add_subdirectory(python)
endif()
