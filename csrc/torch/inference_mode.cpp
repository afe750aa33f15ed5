// Forces need autograd whatever mode the caller is in, and TorchScript cannot leave inference mode.

#include <c10/core/InferenceMode.h>
#include <torch/library.h>

namespace pyhybrid {
namespace {

// Returns the previous mode. Like torch's guard, it also sets the grad mode, to the opposite.
bool set_inference_mode(bool enabled) {
  const bool before = c10::InferenceMode::is_enabled();
  // A guard that is never destroyed leaves its mode in force.
  alignas(c10::InferenceMode) std::byte guard[sizeof(c10::InferenceMode)];
  new (guard) c10::InferenceMode(enabled);
  return before;
}

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  // Conservative, so that TorchScript neither drops the call nor moves work across it.
  library.def(torch::schema("set_inference_mode(bool enabled) -> bool",
                            c10::AliasAnalysisKind::CONSERVATIVE),
              set_inference_mode);
}

}  // namespace
}  // namespace pyhybrid
