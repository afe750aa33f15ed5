# Settles PYHYBRID_GPU and, unless that is NONE, defines the object library kernels_gpu.
# AUTO follows TORCH_GPU, the kind of GPU that torch was built for.
set(PYHYBRID_GPU AUTO CACHE STRING "AUTO, CUDA, HIP or NONE")
string(TOUPPER "${PYHYBRID_GPU}" PYHYBRID_GPU)
if(NOT PYHYBRID_GPU MATCHES "^(AUTO|CUDA|HIP|NONE|EMULATOR)$")
  message(FATAL_ERROR "PYHYBRID_GPU is ${PYHYBRID_GPU}; it can be AUTO, CUDA, HIP or NONE")
endif()

# Chosen before a language is enabled, which would ask the GPU that a login node lacks.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
if(NOT DEFINED CMAKE_HIP_ARCHITECTURES)
  set(CMAKE_HIP_ARCHITECTURES gfx90a)
endif()
set(CMAKE_HIP_PLATFORM amd)

if(PYHYBRID_GPU STREQUAL AUTO)
  set(PYHYBRID_GPU ${TORCH_GPU})
  if(NOT PYHYBRID_GPU STREQUAL NONE)
    include(CheckLanguage)
    check_language(${PYHYBRID_GPU})
    if(CMAKE_${PYHYBRID_GPU}_COMPILER)
      enable_language(${PYHYBRID_GPU})
    endif()
    string(TOLOWER ${PYHYBRID_GPU}_std_20 feature)
    if(NOT feature IN_LIST CMAKE_${PYHYBRID_GPU}_COMPILE_FEATURES)
      message(WARNING "torch is built for ${PYHYBRID_GPU}, but there is no C++20 compiler for that")
      set(PYHYBRID_GPU NONE)
    endif()
  endif()
endif()
if(PYHYBRID_GPU STREQUAL NONE)
  message(STATUS "Building for the CPU alone")
  return()
endif()

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
file(GLOB gpu_sources CONFIGURE_DEPENDS ${root}/csrc/*/*_gpu.cu)
add_library(kernels_gpu OBJECT ${gpu_sources})
target_include_directories(kernels_gpu PRIVATE ${root}/csrc)
target_compile_definitions(kernels_gpu PRIVATE PYHYBRID_ISA=gpu PYHYBRID_FOR_GPU)

if(PYHYBRID_GPU STREQUAL EMULATOR)
  set(gpu_language CXX)
  target_sources(kernels_gpu PRIVATE ${root}/csrc/gpu/emulator/emulator.cpp)
else()
  set(gpu_language ${PYHYBRID_GPU})
  enable_language(${gpu_language})
  set(CMAKE_PCH_PROLOGUE "")  # HIP's clang has set its own pragma for all languages
  list(JOIN CMAKE_${gpu_language}_ARCHITECTURES " " architectures)
  message(STATUS "Building ${gpu_language} kernels for ${architectures}")
  target_compile_definitions(kernels_gpu PRIVATE
    PYHYBRID_GPU_NAME="${gpu_language}" PYHYBRID_GPU_ARCHITECTURES="${architectures}")
endif()
set_source_files_properties(${gpu_sources} PROPERTIES LANGUAGE ${gpu_language})
# Symbols stay visible, so that a preloaded emulator stands in for all kernels of any build.
set_target_properties(kernels_gpu PROPERTIES
  ${gpu_language}_STANDARD 20 POSITION_INDEPENDENT_CODE ON)
# 554 objects to a conversion that its `requires` clause already rules out.
target_compile_options(kernels_gpu PRIVATE -Wall -Wextra
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;--diag-suppress=554>")
