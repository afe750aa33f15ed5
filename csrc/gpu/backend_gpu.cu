#include "gpu/platform.h"

namespace pyhybrid {

const Backend& gpu_backend() {
#ifdef PYHYBRID_RUNTIME
  // The runtime that is linked here keeps a current device apart from torch's.
  static const Backend backend{PYHYBRID_GPU_NAME, PYHYBRID_GPU_ARCHITECTURES, false,
                               [](int index) { check_status(PYHYBRID_RUNTIME(SetDevice)(index)); }};
#else
  static const std::string lanes = std::to_string(warp_lanes()) + " lanes";
  static const Backend backend{"emulator", lanes.c_str(), true, [](int) {}};
#endif
  return backend;
}

}  // namespace pyhybrid
