add_library(tpusim_systemc INTERFACE)
target_compile_definitions(tpusim_systemc INTERFACE SC_CPLUSPLUS=${SYSTEMC_STANDARD})
# An installed package finds the library anew (tpusim-config.cmake).
target_link_libraries(tpusim_systemc INTERFACE $<BUILD_INTERFACE:${SYSTEMC_LIBRARY}>)
target_include_directories(tpusim_systemc SYSTEM INTERFACE $<BUILD_INTERFACE:${SYSTEMC_INCLUDE_DIR}>)
set_target_properties(tpusim_systemc PROPERTIES EXPORT_NAME systemc)

# The library that a platform embeds: all but standalone/, which has sc_main and calls sc_start.
tpusim_library(hw EXCLUDE "/hw/standalone/")
# One translation unit lets the modules' small steps be inlined into each other. The sockets are
# apart, since only they need all of SystemC's headers.
get_target_property(parts tpusim_hw SOURCES)
list(FILTER parts EXCLUDE REGEX "/hw/systemc/")
set_source_files_properties(${parts} PROPERTIES UNITY_GROUP parts)
target_compile_options(tpusim_hw PRIVATE $<$<CONFIG:Release>:-O3>)
# GCC's limits on inlining are set for smaller units than this one. Its pairing of fields into
# vectors stalls on those that were just stored one by one.
target_compile_options(tpusim_hw PRIVATE
  "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fno-tree-slp-vectorize;--param=max-inline-insns-auto=150;--param=max-inline-insns-single=400;--param=inline-unit-growth=150>")
target_link_libraries(tpusim_hw PUBLIC tpusim::isa tpusim_systemc)

add_subdirectory(standalone)
