tpusim_library(isa)
target_include_directories(tpusim_isa SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(tpusim_isa PUBLIC fmt::fmt PRIVATE yaml-cpp)
