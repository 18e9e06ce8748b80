cmake_minimum_required(VERSION 3.22)
project(tpusim VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Cycle-level simulator and cost model of tile accelerators")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The libraries also go into shared objects, such as a platform's plug-in.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(TPUSIM_WERROR "Treat compiler warnings as errors" OFF)
option(TPUSIM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TPUSIM_UNITY "Compile the sources of each folder as one unit" ON)
option(TPUSIM_TESTS "Build the tests" ON)
option(TPUSIM_PYTHON "Build the Python package, with the nanobind of Python_EXECUTABLE" OFF)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
include(scripts/cmake/systemc.cmake)
if(TPUSIM_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

# Results must be the same on every processor, so the compiler may not fuse a multiply and an add.
# A switch that leaves out a kind of part is always an error.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    -fno-semantic-interposition -Werror=switch $<$<BOOL:${TPUSIM_WERROR}>:-Werror>)

if(TPUSIM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Programs start sooner with a library's archive, but Debian's archives cannot go into a shared
# object. This makes a target that links the one or the other, as what it ends up in needs.
function(tpusim_static_or_shared name archive library)
  find_library(${name}_SHARED ${library})
  set(in_module "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>")
  add_library(${name} INTERFACE)
  target_link_libraries(${name} INTERFACE "$<IF:${in_module},${${name}_SHARED},${archive}>")
endfunction()

# Most of a file's compile time goes on its headers, so a folder at a time is several times quicker.
function(tpusim_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TPUSIM_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    file(RELATIVE_PATH relative ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    if(relative MATCHES "^([a-z_]+)/")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
endfunction()

# One library of every source file under the calling folder, but for those that match EXCLUDE.
function(tpusim_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" EXCLUDE "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCLUDE})
  endif()
  add_library(tpusim_${name} STATIC ${sources} ${ARG_UNPARSED_ARGUMENTS})
  tpusim_unite_folders(tpusim_${name} ${sources})
  if(NOT TPUSIM_UNITY)
    target_precompile_headers(tpusim_${name} PRIVATE
      ${PROJECT_SOURCE_DIR}/scripts/cmake/common_headers.hpp)
  endif()
  add_library(tpusim::${name} ALIAS tpusim_${name})
  set_target_properties(tpusim_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(tpusim_${name} PUBLIC cxx_std_20)
  target_include_directories(tpusim_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
endfunction()

add_subdirectory(isa)
add_subdirectory(hw)
add_subdirectory(analytic)
add_subdirectory(workloads)
add_subdirectory(sim)
if(TPUSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(scripts/cmake/package.cmake)
