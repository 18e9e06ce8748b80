set(configs_dir ${PROJECT_SOURCE_DIR}/configs)
file(GLOB_RECURSE configs RELATIVE ${configs_dir} CONFIGURE_DEPENDS ${configs_dir}/*.yaml)
foreach(config ${configs})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${configs_dir}/${config})
  file(READ ${configs_dir}/${config} text)
  string(REGEX REPLACE "\\.yaml$" "" name ${config})
  string(APPEND BUNDLED_FILES "        {\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
configure_file(machine/bundled.cpp.in bundled.cpp @ONLY)

tpusim_library(isa ${CMAKE_CURRENT_BINARY_DIR}/bundled.cpp)
target_include_directories(tpusim_isa SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
if(TPUSIM_SANITIZE)
  # RapidJSON's empty stack adds to a null pointer.
  target_compile_options(tpusim_isa PRIVATE -fno-sanitize=pointer-overflow)
endif()
# Its target has a namespace from version 0.8 on.
set(yaml yaml-cpp)
if(TARGET yaml-cpp::yaml-cpp)
  set(yaml yaml-cpp::yaml-cpp)
endif()
# The installed library names zlib's runtime, so that its users need no development files for it.
target_link_libraries(tpusim_isa PUBLIC fmt::fmt
  PRIVATE ${yaml} $<BUILD_INTERFACE:ZLIB::ZLIB> $<INSTALL_INTERFACE:-l:libz.so.1>)
