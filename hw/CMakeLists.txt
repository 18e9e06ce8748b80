tpusim_library(hw)
# Debian builds SystemC as C++17, and its link-time guard must see the same standard.
target_compile_definitions(tpusim_hw PRIVATE SC_CPLUSPLUS=201703L)
# One translation unit lets the modules' small steps be inlined into each other.
set_target_properties(tpusim_hw PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(tpusim_hw PRIVATE $<$<CONFIG:Release>:-O3>)
target_link_libraries(tpusim_hw PUBLIC tpusim::isa PRIVATE ${SYSTEMC_LIBRARY})
