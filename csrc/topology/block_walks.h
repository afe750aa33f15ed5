// PageRank and eigenvector centrality in a GPU's block, by the CPU's methods, a thread to a node.
#pragma once

#include "topology/block_paths.h"
#include "topology/lanczos.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Room for `max_lanczos_steps` of each.
struct LanczosScratch {
  LanczosRow* rows;
  double *inverse_pivots, *weights;
};

// All threads call each function together, and get their own node's value.
class BlockWalks {
 public:
  // `posted` is shared memory for a value per thread.
  PYHYBRID_DEVICE BlockWalks(const BlockGraph& graph, const Reach& reach, double* posted)
      : graph_(graph), reach_(reach), posted_(posted) {}

  PYHYBRID_DEVICE double pagerank() const {
    const int degree = reach_.size > 1 ? graph_.degree(thread_index()) : 0;
    const double inverse_degree = ratio(1, degree), total = total_walk_visits(reach_.size);
    double current = ratio(total, reach_.degree_sum), previous = current;
    for (WalkIteration iteration; !iteration.done(); iteration.advance()) {
      const double next = iteration.next(previous, sum_around(current), inverse_degree);
      previous = current, current = next;
    }
    const double graph_visits = sum(reach_.root == thread_index() ? total : 0);
    return ratio(degree > 0 ? current * degree : 1, graph_visits);
  }

  PYHYBRID_DEVICE double eigenvector_centrality(LanczosScratch scratch) const {
    double centrality = 1;
    // The components take turns, but for lone nodes.
    const int own_size = reach_.root == thread_index() ? reach_.size : 0;
    for (int root = 0;; ++root) {
      post(own_size);
      while (root < graph_.size && posted_[root] < 2) ++root;
      if (root == graph_.size) return centrality;
      const double value = leading_vector(reach_.root == root, posted_[root], scratch);
      if (reach_.root == root) centrality = value;
    }
  }

 private:
  // This node's entries of the last two basis vectors, which are zero outside the component.
  struct Basis {
    double current, previous = 0, to_next = 0;
  };

  PYHYBRID_DEVICE void post(double value) const {
    sync_block();
    posted_[thread_index()] = value;
    sync_block();
  }

  PYHYBRID_DEVICE double sum(double value) const {
    post(value);
    double total = 0;
    for (int node = 0; node < graph_.size; ++node) total += posted_[node];
    return total;
  }

  PYHYBRID_DEVICE double sum_around(double value) const {
    post(value);
    double total = 0;
    if (thread_index() < graph_.size)
      graph_.for_neighbours(thread_index(), [&](int node) { total += posted_[node]; });
    return total;
  }

  // The multiply-adds are spelt out, so that a second run rounds exactly as the first did.
  PYHYBRID_DEVICE LanczosRow advance(Basis& basis) const {
    double next = std::fma(-basis.to_next, basis.previous, sum_around(basis.current));
    const double diagonal = sum(next * basis.current);
    next = std::fma(-diagonal, basis.current, next);
    const double length = std::sqrt(sum(next * next));
    basis = {ratio(next, length), basis.current, length};
    return {diagonal, length};
  }

  // Writes the leading eigenvector in the Lanczos basis, and returns how many weights it has.
  PYHYBRID_DEVICE int converge(Basis basis, int size, LanczosScratch scratch) const {
    LanczosProgress progress(size);
    for (int steps = 1; steps <= max_lanczos_steps(size); ++steps) {
      const LanczosRow row = advance(basis);
      if (thread_index() == 0) scratch.rows[steps - 1] = row;
      if (!progress.worth_checking(steps, row)) continue;
      int enough = 0;
      if (thread_index() == 0) {
        const ShiftedFactors factors(scratch.rows, steps, scratch.inverse_pivots);
        enough = factors.converged_steps(progress.tolerance());
        factors.leading_vector(enough, scratch.weights);
      }
      post(enough);
      if (posted_[0] > 0) return posted_[0];
    }
    fail(not_converged());
    return 0;
  }

  PYHYBRID_DEVICE double leading_vector(bool inside, int size, LanczosScratch scratch) const {
    Basis basis{inside ? 1 / std::sqrt(static_cast<double>(size)) : 0};
    const int steps = converge(basis, size, scratch);
    double entry = 0;
    for (int step = 0; step < steps; ++step) {
      entry += scratch.weights[step] * basis.current;
      advance(basis);
    }
    return std::fabs(entry) / std::sqrt(sum(entry * entry));
  }

  const BlockGraph& graph_;
  const Reach& reach_;
  double* const posted_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid
