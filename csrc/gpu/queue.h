// All that the torch side knows of the GPU kernels, and they of it.
#pragma once

#include <cstddef>

#include "common/matrix.h"

namespace pyhybrid {

// Where a kernel runs. Work is only enqueued: nothing here waits for the device.
class Queue {
 public:
  void* stream = nullptr;

  // Uninitialised device memory, which lasts until the operator's work is done.
  template <class T>
  Matrix<T> scratch(Index rows, Index columns) {
    return {static_cast<T*>(allocate(sizeof(T) * rows * columns)), rows, columns};
  }

 protected:
  ~Queue() = default;
  virtual void* allocate(size_t bytes) = 0;
};

struct Backend {
  const char *name, *architectures;
  bool emulated;  // if so, the kernels run on the CPU, and CPU tensors are sent to them
  void (*select_device)(int index);
};

// The function itself is null in a build without GPU kernels.
PYHYBRID_GPU_ENTRY const Backend& gpu_backend();

}  // namespace pyhybrid
