#include <dlfcn.h>

#include <filesystem>

#include "runtime/engine.h"
#include "runtime/support.h"

namespace pyhybrid {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTorch = "libtorch_cpu.so";

void* open_library(const fs::path& path) {
  void* const library = dlopen(path.c_str(), RTLD_LAZY);
  if (!library) fail("cannot load ", dlerror());
  return library;
}

// Found as the program starts, since the path may be relative to a folder that it later leaves.
const fs::path kFolder = [] {
  Dl_info own;
  dladdr(reinterpret_cast<void*>(&open_library), &own);
  return fs::absolute(own.dli_fname).parent_path();
}();

// The one that the program has already, or else that beside this package, or that of the build.
void* open_torch() {
  if (void* const loaded = dlopen(kTorch, RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  const fs::path beside = kFolder.parent_path() / "torch", built_with = PYHYBRID_TORCH_ROOT;
  const bool moved = !fs::exists(beside) && !built_with.empty();
  return open_library((moved ? built_with : beside) / "lib" / kTorch);
}

void check_version(void* torch) {
  const auto abi_version = reinterpret_cast<uint64_t (*)()>(dlsym(torch, "aoti_torch_abi_version"));
  const uint64_t abi = abi_version ? abi_version() : 0;
  const std::string version = std::to_string(abi >> 56) + "." + std::to_string(abi >> 48 & 0xff);
  if (version != PYHYBRID_TORCH_VERSION) {
    fail("pyhybrid was built for torch ", PYHYBRID_TORCH_VERSION, ", but the program has ",
         abi ? "torch " + version : "an older one", "; reinstall pyhybrid beside that torch");
  }
}

}  // namespace

const Engine& engine() {
  static const Engine* const loaded = [] {
    check_version(open_torch());
    open_library(kFolder / "libpyhybrid_ops.so");
    void* const library = open_library(kFolder / "libpyhybrid_engine.so");
    return static_cast<const Engine*>(dlsym(library, "pyhybrid_engine"));
  }();
  return *loaded;
}

}  // namespace pyhybrid
