tpusim_library(hw)
# Debian builds SystemC as C++17, and its link-time guard must see the same standard.
target_compile_definitions(tpusim_hw PRIVATE SC_CPLUSPLUS=201703L)
target_link_libraries(tpusim_hw PUBLIC tpusim::isa PRIVATE ${SYSTEMC_LIBRARY})
