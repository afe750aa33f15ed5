cmake_minimum_required(VERSION 3.24)
project(lmp_pyhybrid LANGUAGES CXX)

find_package(pyhybrid REQUIRED)
# The MPI must be LAMMPS's, not one that pip put into the active Python environment.
if(DEFINED ENV{VIRTUAL_ENV})
  list(APPEND CMAKE_IGNORE_PATH "$ENV{VIRTUAL_ENV}/bin")
endif()
set(MPI_CXX_SKIP_MPICXX ON)
find_package(LAMMPS REQUIRED)

add_executable(lmp_pyhybrid main.cpp pair_pyhybrid.cpp)
target_compile_options(lmp_pyhybrid PRIVATE -O2 -Wall -Wextra)
target_include_directories(lmp_pyhybrid PRIVATE fallback)
target_link_libraries(lmp_pyhybrid PRIVATE LAMMPS::lammps pyhybrid::pyhybrid)
