// Prints the float32 operations per second of one core, in multiply-adds on registers alone.

#include <algorithm>
#include <chrono>
#include <iostream>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

int main(int argc, char**) {
  typedef float Vector __attribute__((vector_size(4 * kLanes)));
  constexpr int kChains = 12, kSteps = 2'000'000;
  const Vector factor = Vector{} + 0.5f * argc;  // unknown to the compiler
  Vector sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = factor * float(chain);
  double best = 1e9;
  for (int round = 0; round < 50; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  Vector total{};
  for (const Vector& sum : sums) total += sum;
  std::cout << 2.0 * kLanes * kChains * kSteps / best << '\n';
  return total[0] < 0;
}
