set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS huggingface/families.yaml)
file(READ huggingface/families.yaml FAMILIES)
configure_file(huggingface/families_text.cpp.in families_text.cpp @ONLY)

tpusim_library(workloads ${CMAKE_CURRENT_BINARY_DIR}/families_text.cpp)
target_link_libraries(tpusim_workloads PUBLIC tpusim::isa tpusim::analytic)
include(onnx/proto.cmake)
target_link_libraries(tpusim_workloads PRIVATE tpusim_onnx_proto)
