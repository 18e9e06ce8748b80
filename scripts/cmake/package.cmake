# What `cmake --install` installs, and how CPack wraps it (docs/install.md).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tpusim)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tpusim)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# An installed header is a promise, so each is named here. docs/library.md says what they are for.
set(public_headers
  analytic/predict.hpp
  hw/stats/simulation.hpp
  hw/systemc/accelerator.hpp
  hw/systemc/registers.hpp
  isa/base/count.hpp
  isa/base/error.hpp
  isa/check/check.hpp
  isa/figures/accesses.hpp
  isa/figures/figures.hpp
  isa/formats/assembly.hpp
  isa/formats/binary.hpp
  isa/formats/load.hpp
  isa/machine/chips.hpp
  isa/machine/config.hpp
  isa/machine/layout.hpp
  isa/machine/machine.hpp
  isa/machine/parts.hpp
  isa/machine/tile_grid.hpp
  isa/machine/tile_network.hpp
  isa/number/format.hpp
  isa/number/format_table.hpp
  isa/program/exchange.hpp
  isa/program/instruction.hpp
  isa/program/operand.hpp
  isa/program/program.hpp
  isa/vector/text.hpp)
foreach(header ${public_headers})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tpusim/${folder})
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tpusim)
install(TARGETS tpusim_isa tpusim_analytic EXPORT tpusim-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tpusim)
install(EXPORT tpusim-targets NAMESPACE tpusim:: DESTINATION ${package_dir})
install(TARGETS tpusim_hw tpusim_systemc EXPORT tpusim-hw-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tpusim)
install(EXPORT tpusim-hw-targets NAMESPACE tpusim:: DESTINATION ${package_dir})
write_basic_package_version_file(tpusim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/tpusim-config.cmake
              ${PROJECT_BINARY_DIR}/tpusim-config-version.cmake
        DESTINATION ${package_dir})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME tpusim-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The tpusim authors")
set(CPACK_PACKAGE_DESCRIPTION "\
tpusim simulates a tile accelerator cycle by cycle, predicts the same figures
with a cost model, and says where the two differ. This package has the command,
the bundled machines, the manual, and both models as C++ libraries.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only a program that links the library needs these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libfmt-dev, libyaml-cpp-dev, libsystemc-dev")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
