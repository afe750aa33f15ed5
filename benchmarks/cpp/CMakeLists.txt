cmake_minimum_required(VERSION 3.24)
project(time_calls LANGUAGES CXX)

find_package(pyhybrid REQUIRED)
add_executable(time_calls time_calls.cpp)
target_link_libraries(time_calls PRIVATE pyhybrid::pyhybrid pyhybrid::ops)
