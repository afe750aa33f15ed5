#include "torch/pool.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <deque>
#include <mutex>

namespace pyhybrid {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kSmallestPooled = SIZE_MAX;  // It cannot see the ends of blocks within a chunk.
#else
constexpr size_t kSmallestPooled = size_t{1} << 16;
#endif
constexpr size_t kMostIdleBytes = size_t{1} << 28;
constexpr size_t kHugePage = size_t{1} << 21, kSmallestChunk = 2 * kHugePage;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

class Pool final : public c10::Allocator {
 public:
  // Never destroyed, as tensors may outlive this library's static objects.
  static Pool& instance() {
    static Pool* const pool = new Pool;
    return *pool;
  }

  c10::DataPtr allocate(size_t bytes) override {
    if (bytes < kSmallestPooled) return c10::GetCPUAllocator()->allocate(bytes);
    Block* block = take(bytes);
    // With room to spare, since the next batch may be a little larger.
    if (!block) block = carve(bytes + bytes / 8);
    return {block->data.get(), block, &give_back, c10::Device(c10::kCPU)};
  }

  void copy_data(void* target, const void* source, size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }

  // Frees the blocks that have been idle longest, until at most `bytes` are left.
  void shrink_to(size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (; idle_bytes_ > bytes; idle_.pop_back()) {
      idle_bytes_ -= idle_.back()->bytes;
      delete idle_.back();
    }
  }

 private:
  struct Block {
    std::shared_ptr<char> data;  // owns its chunk, with the other blocks in that
    size_t bytes;
  };

  // Blocks share chunks of huge pages, which spare the processor most address translations.
  Block* carve(size_t bytes) {
    bytes = round_up(bytes, 64);
    const std::lock_guard lock(mutex_);
    std::shared_ptr<char> chunk = chunk_.lock();
    if (!chunk || bytes > chunk_bytes_ - carved_) {
      const size_t size = round_up(std::max(bytes, kSmallestChunk), kHugePage);
      chunk.reset(static_cast<char*>(std::aligned_alloc(kHugePage, size)), std::free);
      TORCH_CHECK_WITH(OutOfMemoryError, chunk, "not enough memory for ", size, " bytes");
#ifdef MADV_HUGEPAGE
      madvise(chunk.get(), size, MADV_HUGEPAGE);
#endif
      chunk_ = chunk, chunk_bytes_ = size, carved_ = 0;
    }
    return new Block{{chunk, chunk.get() + std::exchange(carved_, carved_ + bytes)}, bytes};
  }

  // The block freed last is the likeliest to be in cache.
  Block* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto fits = [&](Block* block) {
      return bytes <= block->bytes && block->bytes <= bytes + bytes / 2;
    };
    const auto found = std::ranges::find_if(idle_, fits);
    if (found == idle_.end()) return nullptr;
    Block* const block = *found;
    idle_.erase(found);
    idle_bytes_ -= block->bytes;
    return block;
  }

  static void give_back(void* block) {
    Pool& pool = instance();
    {
      const std::lock_guard lock(pool.mutex_);
      pool.idle_.push_front(static_cast<Block*>(block));
      pool.idle_bytes_ += pool.idle_.front()->bytes;
    }
    pool.shrink_to(kMostIdleBytes);
  }

  std::mutex mutex_;
  std::deque<Block*> idle_;  // the latest first
  size_t idle_bytes_ = 0;
  std::weak_ptr<char> chunk_;  // the newest
  size_t chunk_bytes_ = 0, carved_ = 0;
};

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def("release_memory() -> ()", [] { Pool::instance().shrink_to(0); });
}

}  // namespace

at::Tensor empty_from_pool(at::IntArrayRef shape, at::ScalarType type) {
  return at::detail::empty_generic(shape, &Pool::instance(),
                                   c10::DispatchKeySet(c10::DispatchKey::CPU), type, std::nullopt);
}

}  // namespace pyhybrid
