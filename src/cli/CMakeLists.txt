takt_layer(cli USES compat)
target_compile_definitions(takt_cli PRIVATE TAKT_VERSION="${PROJECT_VERSION}")

add_executable(takt_program main.cpp)
set_target_properties(takt_program PROPERTIES
  OUTPUT_NAME takt RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(takt_program PRIVATE ${TAKT_WARNINGS})
target_link_libraries(takt_program PRIVATE takt_cli)
target_link_options(takt_program PRIVATE LINKER:--as-needed LINKER:--gc-sections)
# Loading and relocating shared libraries would take longer than analysing a small file.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  target_link_options(takt_program PRIVATE -static-libstdc++ -static-libgcc -no-pie LINKER:-z,now)
  # The heap follows the image, and measured code needs the addresses below: see measure/layout.h.
  include(CheckLinkerFlag)
  check_linker_flag(CXX "-no-pie;LINKER:-Ttext-segment=0x7b000000" TAKT_HAS_TEXT_SEGMENT)
  target_link_options(takt_program PRIVATE
    LINKER:$<IF:$<BOOL:${TAKT_HAS_TEXT_SEGMENT}>,-Ttext-segment,--image-base>=0x7b000000)
  # Whole, since they come before LLVM, whose own request for the shared ones is then dropped.
  find_library(TAKT_ZLIB_ARCHIVE libz.a)
  find_library(TAKT_ZSTD_ARCHIVE libzstd.a)
  if(TAKT_ZLIB_ARCHIVE AND TAKT_ZSTD_ARCHIVE)
    target_link_libraries(takt_program PRIVATE
      "$<LINK_LIBRARY:WHOLE_ARCHIVE,${TAKT_ZLIB_ARCHIVE},${TAKT_ZSTD_ARCHIVE}>")
  endif()
endif()

foreach(peer mca exegesis osaca)
  add_custom_command(TARGET takt_program POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink takt ${PROJECT_BINARY_DIR}/takt-${peer})
endforeach()
