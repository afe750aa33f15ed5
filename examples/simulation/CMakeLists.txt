cmake_minimum_required(VERSION 3.24)
project(crystal LANGUAGES CXX)

find_package(pyhybrid REQUIRED)
add_executable(crystal crystal.cpp)
target_link_libraries(crystal PRIVATE pyhybrid::pyhybrid)
