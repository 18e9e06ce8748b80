# Finds SystemC, and the C++ standard that it was built with. Its link-time guard must see that
# standard in SC_CPLUSPLUS, though tpusim itself is C++20.
find_library(SYSTEMC_LIBRARY systemc REQUIRED)
find_path(SYSTEMC_INCLUDE_DIR systemc.h REQUIRED)

set(guard_source ${PROJECT_BINARY_DIR}/CMakeFiles/systemc_guard.cpp)
file(CONFIGURE OUTPUT ${guard_source} CONTENT [[
#include <sysc/kernel/sc_ver.h>
extern "C" int sc_main(int, char**) { return 0; }
]])
find_package(Threads REQUIRED)
foreach(standard 201703L 202002L 201402L 201103L)
  try_compile(guard_holds ${PROJECT_BINARY_DIR} ${guard_source}
    CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${SYSTEMC_INCLUDE_DIR}
    COMPILE_DEFINITIONS -DSC_CPLUSPLUS=${standard}
    LINK_LIBRARIES ${SYSTEMC_LIBRARY} Threads::Threads)
  if(guard_holds)
    set(SYSTEMC_STANDARD ${standard})
    break()
  endif()
endforeach()
if(NOT SYSTEMC_STANDARD)
  message(FATAL_ERROR "The headers in ${SYSTEMC_INCLUDE_DIR} do not go with ${SYSTEMC_LIBRARY}. "
    "Set SYSTEMC_INCLUDE_DIR and SYSTEMC_LIBRARY to one installation, built as C++11 to C++20.")
endif()
