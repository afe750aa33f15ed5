# The GPU kernels alone, without torch, as libpyhybrid_gpu.so: to see that they compile and link
# with PYHYBRID_GPU=CUDA or HIP, and to run them on the CPU with PYHYBRID_GPU=EMULATOR.
cmake_minimum_required(VERSION 3.28)
project(pyhybrid_gpu LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(../../cmake/gpu.cmake)

add_library(pyhybrid_gpu SHARED)
target_link_libraries(pyhybrid_gpu PRIVATE kernels_gpu)
target_link_options(pyhybrid_gpu PRIVATE LINKER:--no-undefined)
if(PYHYBRID_GPU STREQUAL EMULATOR)
  target_compile_options(kernels_gpu PRIVATE -O1 -g1 -fsanitize=address)
  target_link_options(pyhybrid_gpu PRIVATE -fsanitize=address)
endif()
