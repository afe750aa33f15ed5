cmake_minimum_required(VERSION 3.24)
project(predict LANGUAGES CXX)

# Python is asked for two paths while configuring. The program itself does not use it.
find_program(PYTHON NAMES python python3 REQUIRED DOC "The Python that has pyhybrid")
execute_process(
  COMMAND "${PYTHON}" -c
          "import torch, pyhybrid.ops; print(torch.__path__[0], pyhybrid.ops.LIBRARY_PATH, sep=';', end='')"
  OUTPUT_VARIABLE paths COMMAND_ERROR_IS_FATAL ANY)
list(GET paths 0 torch)
list(GET paths 1 operators)

add_executable(predict predict.cpp)
target_compile_features(predict PRIVATE cxx_std_20)
target_compile_options(predict PRIVATE -Wall -Wextra)
target_include_directories(predict SYSTEM PRIVATE "${torch}/include" "${torch}/include/torch/csrc/api/include")
target_link_directories(predict PRIVATE "${torch}/lib")
# No symbol of the operator library is named: loading it is what registers the operators.
target_link_options(predict PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--no-as-needed>")
target_link_libraries(predict PRIVATE "${operators}" torch_cpu c10)
