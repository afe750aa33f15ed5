#include "gpu/emulator/emulator.h"

#include <ucontext.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace pyhybrid::emulator {
namespace {

constexpr size_t kStackBytes = 1 << 16;

// Runs one lane after another, until one has to wait; it then stays with that one.
struct Fiber {
  ucontext_t context;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  int lane = 0, source = 0;
  std::uint64_t offered = 0, received = 0;
};

struct Block {
  std::int64_t index, count;
  int threads;
  const std::function<void()>& body;
  std::vector<char> shared;

  int started = 0, finished = 0;
  const char* failure = nullptr;
  ucontext_t scheduler{};
  Fiber* running = nullptr;
  std::deque<Fiber*> ready{};
  std::map<std::pair<int, int>, std::vector<Fiber*>> waiting{};  // by first lane and group size
};

Block* block;

void suspend() { swapcontext(&block->running->context, &block->scheduler); }

void run_lanes() {
  for (Fiber& self = *block->running; block->started < block->threads; ++block->finished) {
    // The two warp widths take the lanes in opposite orders, which shows different races.
    const int next = block->started++;
    self.lane = warp_lanes() == 32 ? next : block->threads - 1 - next;
    block->body();
  }
}

// Waits for `size` lanes under one key. The last to arrive hands out what they offered.
void meet(int first, int size, int key_size) {
  std::vector<Fiber*>& arrived = block->waiting[{first, key_size}];
  arrived.push_back(block->running);
  if (std::ssize(arrived) < size) return suspend();
  std::vector<std::uint64_t> offers(size);
  for (const Fiber* fiber : arrived) offers[fiber->lane - first] = fiber->offered;
  for (Fiber* fiber : arrived) {
    fiber->received = offers.at(fiber->source - first);
    block->ready.push_back(fiber);
  }
  arrived.clear();
  suspend();
}

__attribute__((noinline)) void restart(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = fiber.stack.get();
  fiber.context.uc_stack.ss_size = kStackBytes;
  fiber.context.uc_link = &block->scheduler;
  makecontext(&fiber.context, run_lanes, 0);
}

void run_block() {
  static std::deque<Fiber> fibers;
  for (size_t used = 0; block->finished < block->threads;) {
    if (!block->ready.empty()) {
      block->running = block->ready.front();
      block->ready.pop_front();
    } else if (block->started < block->threads) {
      if (used == fibers.size()) fibers.emplace_back();
      block->running = &fibers[used++];
      restart(*block->running);
    } else {
      throw std::logic_error("some lanes wait at a barrier that others never reach");
    }
    swapcontext(&block->scheduler, &block->running->context);
    if (block->failure) throw std::invalid_argument(block->failure);
  }
}

}  // namespace

void run_grid(std::int64_t blocks, int threads, size_t shared_bytes,
              const std::function<void()>& body) {
  if (threads % 64 || threads > 256 || shared_bytes > 48 << 10 || blocks >> 31)
    throw std::logic_error("a GPU could not launch this grid");
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  for (std::int64_t index = 0; index < blocks; ++index) {
    // All bits set: shared memory starts as NaN.
    Block current{index, blocks, threads, body, std::vector<char>(shared_bytes, char(-1))};
    block = &current;
    run_block();
  }
}

int thread_index() { return block->running->lane; }
int block_threads() { return block->threads; }
std::int64_t block_index() { return block->index; }
std::int64_t block_count() { return block->count; }
void* shared_memory() { return block->shared.data(); }

int warp_lanes() {
  static const char* const chosen = std::getenv("PYHYBRID_LANES");
  static const int lanes = chosen && std::atoi(chosen) == 64 ? 64 : 32;
  return lanes;
}

void sync_block() {
  block->running->source = 0;
  meet(0, block->threads, 0);
}

void fail(const char* cause) {
  block->failure = cause;
  suspend();
}

std::uint64_t exchange_bits(std::uint64_t bits, int distance, int group) {
  if (group > warp_lanes() || distance >= group) fail("an exchange reaches beyond its warp");
  Fiber& self = *block->running;
  self.offered = bits, self.source = self.lane ^ distance;
  meet(self.lane & -group, group, group);
  return self.received;
}

}  // namespace pyhybrid::emulator
