// The lowest non-zero modes of a small graph's Laplacian, by one block of a GPU.
//
// The time is that of the longest chain of dependent steps, which is far shorter here than in the
// QL or Jacobi methods: Householder reduction, then multisection and inverse iteration, with a team
// of lanes for each wanted mode.
#pragma once

#include "graph/block_graph.h"
#include "laplacian/block_tridiagonal.h"
#include "laplacian/laplacian.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

class BlockModes {
 public:
  static constexpr int kThreads = kMaxGpuLaplacianNodes, kTeams = kThreads / kTeamLanes;

  static constexpr int shared_doubles(int nodes) {
    return BlockTridiagonal::doubles_for(nodes) + nodes + 2 * kTeams * stride_for(nodes);
  }

  // All threads construct it together. The vectors after the first `kTeams` go to `scratch`, which
  // has room for a square matrix.
  PYHYBRID_DEVICE BlockModes(const BlockGraph& graph, ModeRequest request, double* shared,
                             double* scratch)
      : size_(graph.size),
        stride_(stride_for(size_)),
        matrix_(size_, shared),
        values_(shared + BlockTridiagonal::doubles_for(size_)),
        pivots_(values_ + size_),
        vectors_(pivots_ + kTeams * stride_),
        more_vectors_(scratch) {
    fill_laplacian(graph, pivots_);
    matrix_.reduce(pivots_, pivots_ + stride_);
    find_values(request);
    for (int first = 0; first < count_; first += kTeams) find_vectors(first);
    for (int rank = team(); rank < count_; rank += kTeams) matrix_.undo_reflections(vector(rank));
    sync_block();
  }

  PYHYBRID_DEVICE int count() const { return count_; }
  PYHYBRID_DEVICE const double* values() const { return values_; }
  PYHYBRID_DEVICE double* vector(int rank) const {
    return rank < kTeams ? vectors_ + rank * stride_ : more_vectors_ + rank * size_;
  }

 private:
  // Odd, so that the teams' vectors start in different banks of shared memory.
  static constexpr int stride_for(int nodes) { return nodes | 1; }
  PYHYBRID_DEVICE static int team() { return thread_index() / kTeamLanes; }
  PYHYBRID_DEVICE static int member() { return thread_index() % kTeamLanes; }

  // A lone node's row is zero, so that it has a zero mode like any other component.
  PYHYBRID_DEVICE void fill_laplacian(const BlockGraph& graph, double* scales) const {
    const int node = thread_index(), degree = node < size_ ? graph.degree(node) : 0;
    if (degree > 0) scales[node] = 1 / std::sqrt(static_cast<double>(degree));
    for (int row = 0; node < size_ && row < size_; ++row) matrix_.at(row)[node] = 0;
    sync_block();
    if (degree > 0) {
      matrix_.at(node)[node] = 1;
      graph.for_neighbours(node,
                           [&](int row) { matrix_.at(row)[node] = -scales[row] * scales[node]; });
    }
    sync_block();
  }

  PYHYBRID_DEVICE void find_values(ModeRequest request) {
    // No other eigenvalue is below 1 / nodes^3.
    const int zero_modes = matrix_.count_below(kSameEigenvalue), modes = size_ - zero_modes;
    // Until one is found that is not taken, or there are no more.
    for (int found = 0; count_ == found && found < modes;) {
      const int rank = vmin(found + team(), modes - 1);
      const double value = eigenvalue(zero_modes + rank);
      if (member() == 0 && found + team() < modes) values_[rank] = value;
      sync_block();
      found = vmin(found + kTeams, modes);
      count_ = request.taken_from(values_, found);
      if (count_ == request.count && !request.whole_eigenspaces) break;
    }
  }

  // By a team. Each round cuts the interval, at first a little more than [0, 2], into nine.
  PYHYBRID_DEVICE double eigenvalue(int index) const {
    constexpr int kRounds = 16;  // leave 1e-15
    double low = 0, width = 2.01;
    for (int round = 0; round < kRounds; ++round) {
      width *= 1.0 / (kTeamLanes + 1);
      const int is_below = matrix_.count_below(low + (member() + 1) * width) <= index;
      low += group_sum(is_below, kTeamLanes) * width;
    }
    return low + width / 2;
  }

  // The eigenvectors of T from `first` on, one to a team.
  PYHYBRID_DEVICE void find_vectors(int first) const {
    // The shift keeps clear of rounding error, so that all vectors of a repeated eigenvalue grow
    // alike. A round then leaves at most kClearance / kSameEigenvalue of any other eigenspace.
    constexpr double kClearance = 1e-13;
    constexpr int kRounds = 3;
    const int rank = first + team(), end = vmin(first + kTeams, count_);
    const bool works = rank < end, leads = works && member() == 0;
    double *const own = vector(works ? rank : 0), *const pivots = pivots_ + team() * stride_;
    if (works) for_team_entries(size_, [&](int index) { own[index] = scattered(rank, index); });
    if (leads) matrix_.factor(values_[rank] - kClearance, pivots);
    sync_block();
    for (int round = 0; round < kRounds; ++round) {
      if (leads) matrix_.solve(pivots, own);
      sync_block();
      if (works) normalise(own);
      for (int turn = vmax(first, 1); turn < end; ++turn) {
        if (!are_near(turn - 1, turn)) continue;
        sync_block();
        if (turn == rank) orthogonalise(rank);
      }
      sync_block();
    }
  }

  // In [-1/2, 1/2), and without a pattern that an eigenvector could be orthogonal to.
  PYHYBRID_DEVICE static double scattered(int rank, int index) {
    unsigned bits = rank * kThreads + index + 1;
    for (int round = 0; round < 3; ++round) bits *= 0x9e3779b1u, bits ^= bits >> 15;
    return bits * 0x1p-32 - 0.5;
  }

  // Vectors of eigenvalues that are further apart come out orthogonal by themselves.
  PYHYBRID_DEVICE bool are_near(int lower, int higher) const {
    return values_[higher] - values_[lower] < 1e-6;
  }

  PYHYBRID_DEVICE void normalise(double* own) const {
    const double scale = 1 / std::sqrt(team_dot(own, own, size_));
    for_team_entries(size_, [&](int index) { own[index] *= scale; });
  }

  PYHYBRID_DEVICE void orthogonalise(int rank) const {
    double* const own = vector(rank);
    for (int lower = rank - 1; lower >= 0 && are_near(lower, rank); --lower) {
      const double* const other = vector(lower);
      const double overlap = team_dot(own, other, size_);
      for_team_entries(size_, [&](int index) { own[index] -= overlap * other[index]; });
    }
    normalise(own);
  }

  const int size_, stride_;
  const BlockTridiagonal matrix_;
  double *const values_, *const pivots_, *const vectors_, *const more_vectors_;
  int count_ = 0;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid
