# Defines the target torch::cpu, TORCH_MINOR_VERSION and TORCH_GPU from the torch of Python_EXECUTABLE.
# find_package(Torch) is avoided: with a CUDA wheel it demands the whole CUDA toolkit.
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/torch_requirement.py"
  OUTPUT_VARIABLE torch_facts COMMAND_ERROR_IS_FATAL ANY)
list(GET torch_facts 0 TORCH_ROOT)
list(GET torch_facts 1 TORCH_MINOR_VERSION)
if(EXISTS "${TORCH_ROOT}/lib/libtorch_hip.so")
  set(TORCH_GPU HIP)
elseif(EXISTS "${TORCH_ROOT}/lib/libtorch_cuda.so")
  set(TORCH_GPU CUDA)
else()
  set(TORCH_GPU NONE)
endif()
message(STATUS "Building against torch ${TORCH_MINOR_VERSION} in ${TORCH_ROOT}")

add_library(torch::cpu INTERFACE IMPORTED)
target_include_directories(torch::cpu INTERFACE
  "${TORCH_ROOT}/include" "${TORCH_ROOT}/include/torch/csrc/api/include")
target_link_options(torch::cpu INTERFACE "-L${TORCH_ROOT}/lib")
target_link_libraries(torch::cpu INTERFACE torch_cpu c10)
target_compile_features(torch::cpu INTERFACE cxx_std_20)
