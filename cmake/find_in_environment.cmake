# Installed under the Python environment's share/, where CMake looks while that environment is
# active. It leads to the config inside the package.
file(GLOB _pyhybrid_configs
  "${CMAKE_CURRENT_LIST_DIR}/../../../lib*/python3*/*-packages/pyhybrid/cmake/pyhybrid-config.cmake")
if(_pyhybrid_configs)
  list(GET _pyhybrid_configs 0 _pyhybrid_config)
  get_filename_component(_pyhybrid_config "${_pyhybrid_config}" ABSOLUTE)
  include("${_pyhybrid_config}")
else()
  set(pyhybrid_FOUND FALSE)
  set(pyhybrid_NOT_FOUND_MESSAGE "Set pyhybrid_DIR to the cmake folder of the installed package.")
endif()
