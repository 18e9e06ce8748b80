find_package(doctest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/platform/")
add_executable(tpusim_tests ${test_sources})
tpusim_unite_folders(tpusim_tests ${test_sources})
# These open the mapping namespace, whose Loop and Tensor are not a program's.
file(GLOB mapping_tests CONFIGURE_DEPENDS analytic/mapping_*.cpp)
set_source_files_properties(${mapping_tests} PROPERTIES UNITY_GROUP mapping)
# It holds doctest's implementation, which must come before any other use of that header.
set_source_files_properties(support/runner.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tpusim_tests PRIVATE tpusim::sim doctest::doctest)
# Tests spend their time in the libraries, and compile three times as fast unoptimised.
target_compile_options(tpusim_tests PRIVATE -O0)
target_compile_definitions(tpusim_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(support/cli.cpp PROPERTIES COMPILE_DEFINITIONS
  "TPUSIM_PROGRAM=\"${PROJECT_BINARY_DIR}/tpusim\";TPUSIM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
add_dependencies(tpusim_tests tpusim)
add_subdirectory(fuzz)
target_link_libraries(tpusim_tests PRIVATE tpusim_fuzz_models tpusim_fuzz_onnx tpusim_fuzz_language
  tpusim_fuzz_formula tpusim_fuzz_mapping)

foreach(folder isa hw analytic workloads sim)
  add_test(NAME ${folder} COMMAND tpusim_tests --source-file=*tests/${folder}/*
           --test-suite-exclude=*_data)
endforeach()

# Tests whose data lies outside the repository. Where it is absent, no case runs.
function(tpusim_data_test name program suite)
  add_test(NAME ${name} COMMAND ${program} --test-suite=${suite})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 ")
endfunction()
tpusim_data_test(reference_data tpusim_tests reference_data)
tpusim_data_test(onnx_data tpusim_tests onnx_data)

# A platform of its own: it has its own sc_main, and links the installed libraries alone.
file(GLOB platform_sources CONFIGURE_DEPENDS platform/*.cpp)
add_executable(tpusim_platform_tests ${platform_sources} support/cli.cpp)
target_link_libraries(tpusim_platform_tests PRIVATE tpusim::hw doctest::doctest)
target_compile_options(tpusim_platform_tests PRIVATE -O0)
add_dependencies(tpusim_platform_tests tpusim)
add_test(NAME platform COMMAND tpusim_platform_tests --test-suite-exclude=*_data)
tpusim_data_test(platform_reference_data tpusim_platform_tests reference_data)

# scripts/test-package builds the examples as a user would. This shows them to the linters.
file(GLOB_RECURSE examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/examples/*.cpp)
add_library(tpusim_examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(tpusim_examples PRIVATE tpusim::hw tpusim::analytic)

find_program(PYTHON_PROGRAM python3)
if(PYTHON_PROGRAM)
  add_test(NAME exporter COMMAND ${PYTHON_PROGRAM}
    ${CMAKE_CURRENT_SOURCE_DIR}/scripts/test_export_bundle.py $<TARGET_FILE:tpusim>)
  add_test(NAME gpu_scripts COMMAND ${PYTHON_PROGRAM}
    ${CMAKE_CURRENT_SOURCE_DIR}/scripts/test_gpu_scripts.py $<TARGET_FILE:tpusim>)
  add_test(NAME compare_builds COMMAND ${PYTHON_PROGRAM}
    ${CMAKE_CURRENT_SOURCE_DIR}/scripts/test_compare_builds.py $<TARGET_FILE:tpusim>
    $<TARGET_FILE:tpusim_benchmark>)
endif()

if(TPUSIM_PYTHON)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()

add_executable(tpusim_benchmark benchmark/in_process.cpp support/accuracy.cpp)
target_link_libraries(tpusim_benchmark PRIVATE tpusim::sim)
