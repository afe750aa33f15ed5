# The C++ API for simulation codes: its two libraries, its header and the package's CMake config.
# Neither library links the operators; csrc/runtime/loader.cpp loads them.

file(GLOB runtime_sources CONFIGURE_DEPENDS csrc/runtime/*.cpp)
list(FILTER runtime_sources EXCLUDE REGEX "/engine\\.cpp$")
add_library(pyhybrid_runtime SHARED ${runtime_sources})
target_link_libraries(pyhybrid_runtime PRIVATE ${CMAKE_DL_LIBS})

add_library(pyhybrid_engine MODULE csrc/runtime/engine.cpp)
target_link_libraries(pyhybrid_engine PRIVATE torch::cpu)
target_compile_options(pyhybrid_engine PRIVATE $<$<CONFIG:Release>:-O1>)

# Torch is normally the package's neighbour. One in another folder is remembered, unless it is the
# temporary one of an isolated build, where anybody could later put a library.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -I -c "import sys; print(*sys.path, sep=';', end='')"
  OUTPUT_VARIABLE lasting_folders COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET TORCH_ROOT PARENT_PATH torch_parent)
set(lasting_torch_root "")
if(torch_parent IN_LIST lasting_folders)
  set(lasting_torch_root "${TORCH_ROOT}")
endif()

foreach(library pyhybrid_runtime pyhybrid_engine)
  target_include_directories(${library} PRIVATE csrc/runtime/include)
  target_compile_definitions(${library} PRIVATE PYHYBRID_TORCH_VERSION="${TORCH_MINOR_VERSION}")
endforeach()
set_source_files_properties(csrc/runtime/loader.cpp PROPERTIES
  COMPILE_DEFINITIONS PYHYBRID_TORCH_ROOT="${lasting_torch_root}")

configure_file(cmake/pyhybrid-config.cmake.in pyhybrid-config.cmake @ONLY)
install(TARGETS pyhybrid_runtime pyhybrid_engine LIBRARY DESTINATION pyhybrid COMPONENT runtime)
install(DIRECTORY csrc/runtime/include DESTINATION pyhybrid COMPONENT runtime)
install(FILES "${PROJECT_BINARY_DIR}/pyhybrid-config.cmake"
  DESTINATION pyhybrid/cmake COMPONENT runtime)
if(SKBUILD)
  install(FILES cmake/find_in_environment.cmake
    DESTINATION "${SKBUILD_DATA_DIR}/share/cmake/pyhybrid" RENAME pyhybrid-config.cmake)
endif()
