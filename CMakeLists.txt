# Older ones, such as Debian 12's, find no C++20 GPU compiler. pip fetches this one if need be.
cmake_minimum_required(VERSION 3.28)
project(pyhybrid LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall> $<$<COMPILE_LANGUAGE:CXX>:-Wextra>)
include_directories(csrc)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP COMPONENTS CXX)
include(cmake/torch.cmake)
include(cmake/gpu.cmake)

# Each operator is a folder: op.cpp talks to torch, and *_cpu.cpp and *_gpu.cu are kernels
# free of it.
file(GLOB operator_sources CONFIGURE_DEPENDS csrc/*/op.cpp csrc/torch/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS csrc/*/*_cpu.cpp)

add_library(pyhybrid_ops SHARED ${operator_sources})
target_link_libraries(pyhybrid_ops PRIVATE torch::cpu $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
target_precompile_headers(pyhybrid_ops PRIVATE csrc/torch/headers.h)
# In any kind of build: torch's classes have other members without it, and its wheels have it.
target_compile_definitions(pyhybrid_ops PRIVATE NDEBUG)
# The glue is mostly torch's templates, which are slow to optimise and gain little by it.
target_compile_options(pyhybrid_ops PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(csrc/torch/duals.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(pyhybrid_ops PROPERTIES INSTALL_RPATH "$ORIGIN/../torch/lib")

# The kernels are compiled once per instruction set, and one is chosen at run time. Keep the
# portable set first: of an inline function that both emit, the linker keeps the first copy.
function(add_kernels isa)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${isa} PRIVATE PYHYBRID_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE -fno-math-errno -ffp-contract=fast ${ARGN})
  # Interleaves the long dependency chains of unrolled exponentials.
  target_compile_options(kernels_${isa} PRIVATE
    "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fschedule-insns;-fsched-pressure>")
  target_link_libraries(pyhybrid_ops PRIVATE kernels_${isa})
endfunction()
add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma -mpopcnt -mbmi -mbmi2)
  target_compile_definitions(pyhybrid_ops PRIVATE PYHYBRID_HAS_AVX2)
endif()
if(TARGET kernels_gpu)
  target_link_libraries(pyhybrid_ops PRIVATE kernels_gpu)
  set_target_properties(pyhybrid_ops PROPERTIES LINKER_LANGUAGE CXX INSTALL_RPATH_USE_LINK_PATH ON)
endif()

pybind11_add_module(_native NO_EXTRAS csrc/python/module.cpp)
target_compile_definitions(_native PRIVATE PYHYBRID_TORCH_VERSION="${TORCH_MINOR_VERSION}")

install(TARGETS pyhybrid_ops _native LIBRARY DESTINATION pyhybrid)
include(cmake/runtime.cmake)
