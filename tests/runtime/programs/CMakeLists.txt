cmake_minimum_required(VERSION 3.24)
project(driver LANGUAGES CXX)

find_package(pyhybrid REQUIRED)
find_package(Threads REQUIRED)
add_executable(driver driver.cpp)
target_compile_options(driver PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(driver PRIVATE pyhybrid::pyhybrid Threads::Threads)

# Stands in for another version of torch.
add_library(torch_cpu SHARED other_torch.cpp)
