cmake_minimum_required(VERSION 3.24)
project(predict LANGUAGES CXX)

# Python is only asked where the package is, so that its environment need not be active.
find_program(PYTHON NAMES python python3 REQUIRED DOC "The Python that has pyhybrid")
execute_process(
  COMMAND "${PYTHON}" -c "import pyhybrid.ops; print(pyhybrid.ops.LIBRARY_PATH.parent, end='')"
  OUTPUT_VARIABLE pyhybrid_ROOT COMMAND_ERROR_IS_FATAL ANY)
find_package(pyhybrid REQUIRED)

add_executable(predict predict.cpp)
target_compile_options(predict PRIVATE -Wall -Wextra)
target_link_libraries(predict PRIVATE pyhybrid::ops)
