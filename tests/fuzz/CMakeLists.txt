# The ordinary build compiles the targets too, and a test replays their seeds.
add_library(tpusim_fuzz_parsers STATIC parsers.cpp)
target_link_libraries(tpusim_fuzz_parsers PUBLIC tpusim::isa)
add_library(tpusim_fuzz_models STATIC models.cpp)
target_link_libraries(tpusim_fuzz_models PUBLIC tpusim_fuzz_parsers tpusim::standalone tpusim::analytic)

add_library(tpusim_fuzz_onnx STATIC onnx.cpp)
target_link_libraries(tpusim_fuzz_onnx PUBLIC tpusim::workloads)
add_library(tpusim_fuzz_language STATIC language.cpp)
target_link_libraries(tpusim_fuzz_language PUBLIC tpusim_fuzz_parsers tpusim::workloads)

function(tpusim_fuzzer name library)
  add_executable(fuzz_${name} entry.cpp)
  target_compile_definitions(fuzz_${name} PRIVATE TPUSIM_FUZZ_TARGET=${name})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
endfunction()

option(TPUSIM_FUZZ "Link the fuzz targets with libFuzzer; scripts/fuzz sets this" OFF)
if(TPUSIM_FUZZ)
  # RapidJSON 1.1 adds to a null pointer to learn that its stack must grow.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/isa/io/json.cpp TARGET_DIRECTORY tpusim_isa
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
  foreach(name binary assembly bundle units csv)
    tpusim_fuzzer(${name} tpusim_fuzz_parsers)
  endforeach()
  tpusim_fuzzer(models tpusim_fuzz_models)
  tpusim_fuzzer(onnx_file tpusim_fuzz_onnx)
  tpusim_fuzzer(tile_kernel tpusim_fuzz_language)
else()
  add_library(tpusim_fuzz_entry OBJECT entry.cpp)
  target_compile_definitions(tpusim_fuzz_entry PRIVATE TPUSIM_FUZZ_TARGET=binary)
  target_link_libraries(tpusim_fuzz_entry PRIVATE tpusim::isa)
endif()
