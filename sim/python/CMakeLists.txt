execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(tpusim_python NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${bindings})
tpusim_unite_folders(tpusim_python ${bindings})
target_link_libraries(tpusim_python PRIVATE tpusim::sim)
target_compile_definitions(tpusim_python PRIVATE TPUSIM_VERSION="${PROJECT_VERSION}")
# The bindings only pass calls on, and compile much sooner so.
target_compile_options(tpusim_python PRIVATE -O1)
# Other extensions in the process may hold their own ONNX messages, fmt or protobuf.
target_link_options(tpusim_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(tpusim_python tpusim)
# nanobind's own sources are left out of warnings and lint.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The build tree holds the package as it is installed, but with links to its sources.
set(package ${PROJECT_BINARY_DIR}/python/tpusim)
set_target_properties(tpusim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB stale ${package}/*.py)
file(REMOVE ${stale} ${package}/bin/tpusim)
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/tpusim ${package}/bin/tpusim SYMBOLIC)
file(GLOB entries RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tpusim CONFIGURE_DEPENDS tpusim/*)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tpusim/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

# What pyproject.toml adds to the sources. An ordinary install leaves this component out.
install(TARGETS tpusim_python DESTINATION tpusim COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS tpusim DESTINATION tpusim/bin COMPONENT python EXCLUDE_FROM_ALL)
