set(TAKT_WARNINGS -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12's optimiser reports impossible sizes inside std::string and Boost's small_vector, and it
  # takes each file of a unity build for a header.
  list(APPEND TAKT_WARNINGS -Wno-restrict -Wno-stringop-overread -Wno-stringop-overflow
       -Wno-array-bounds -Wno-subobject-linkage)
else()
  # Clang reports libstdc++ 12's own use of a deprecated function in every stable sort.
  list(APPEND TAKT_WARNINGS -Wno-deprecated-declarations)
endif()

# On x86, GCC clears and copies structs with "rep", whose start takes longer than the C library's
# whole routine.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(TAKT_TUNING -mstringop-strategy=libcall)
endif()

# Makes the sources of the current folder the library takt_<name>, which links only what it USES.
# A folder inside it that has a CMakeLists.txt is a library of its own.
function(takt_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(TRANSFORM parts REPLACE CMakeLists.txt "")
  foreach(part ${parts})
    list(FILTER sources EXCLUDE REGEX "/${name}/${part}")
  endforeach()
  add_library(takt_${name} STATIC ${sources} CMakeLists.txt)
  set_target_properties(takt_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(takt_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_compile_options(takt_${name} PRIVATE ${TAKT_WARNINGS} ${TAKT_TUNING})
  list(TRANSFORM layer_USES PREPEND takt_)
  target_link_libraries(takt_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE})
endfunction()
