#include <cstdint>

extern "C" uint64_t aoti_torch_abi_version() { return uint64_t{9} << 56 | uint64_t{1} << 48; }
