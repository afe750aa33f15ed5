// Distances and betweenness: Brandes's algorithm, from as many sources at once as a pack has lanes.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>
#include <utility>

#include "graph/components.h"
#include "graph/vectors.h"
#include "topology/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

struct PathTotals {
  std::vector<Distances> distances;  // from each node to all others
  std::vector<double> link_pairs;    // unordered pairs, each by its share of paths over the link
};

// A node is visited once for each distinct distance that it has from the sources of a pass. Those
// are consecutive in breadth-first order, so the distances are few.
template <class Part>
class PathSearch {
 public:
  explicit PathSearch(const Component& graph)
      : graph_(graph),
        totals_{std::vector<Distances>(graph.size()), std::vector<double>(graph.links.size())},
        staged_(graph.size()),
        arriving_(graph.size()),
        touched_(graph.size() + 1),
        visits_(graph.size() * Lanes::kWidth + 1) {}

  // Empty if a count of paths overflows.
  std::optional<PathTotals> run() && {
    for (int first = 0; first < graph_.size(); first += Lanes::kWidth) {
      find_levels(first);
      count_paths(first);
      if (overflowed()) return std::nullopt;
      share_back();
      add_link_pairs();
    }
    return std::move(totals_);
  }

 private:
  static constexpr int kParts = 4;
  using Lanes = Pack<Part, kParts>;

  struct Visit {
    int node;
    unsigned sources;  // a bit for each lane that arrives at this level
  };

  int level_count() const { return static_cast<int>(level_offsets_.size()) - 1; }
  std::span<const Visit> visits_at(int level) const {
    return {&visits_[level_offsets_[level]], &visits_[level_offsets_[level + 1]]};
  }

  void find_levels(int first) {
    reached_.assign(graph_.size(), 0);
    int visit_count = std::min(Lanes::kWidth, graph_.size() - first);
    for (int lane = 0; lane < visit_count; ++lane) {
      visits_[lane] = {first + lane, 1u << lane};
      reached_[first + lane] = 1u << lane;
    }
    level_offsets_.assign(1, 0);
    for (int level = 1; visit_count > level_offsets_.back(); ++level) {
      level_offsets_.push_back(visit_count);
      // Both lists are written always and advanced on a condition: a branch would be mispredicted.
      int touched_count = 0;
      for (const auto [node, sources] : visits_at(level - 1)) {
        for (const int neighbour : graph_.neighbours(node)) {
          const unsigned before = arriving_[neighbour];
          arriving_[neighbour] = before | sources;
          touched_[touched_count] = neighbour;
          touched_count += before == 0;
        }
      }
      for (const int node : std::span(touched_).first(touched_count)) {
        const unsigned fresh = std::exchange(arriving_[node], 0) & ~reached_[node];
        reached_[node] |= fresh;
        visits_[visit_count] = {node, fresh};
        visit_count += fresh != 0;
      }
    }
  }

  // Calls update(visit, sums of `values` around its node) for a level. All sums are taken first,
  // so they hold nothing of the level itself, and need no mask.
  template <class Update>
  PYHYBRID_INLINE void sweep(int level, const std::vector<Lanes>& values, Update update) {
    Lanes* sums = staged_.data();
    for (const Visit visit : visits_at(level)) *sums++ = graph_.sum_around(visit.node, values);
    sums = staged_.data();
    for (const Visit visit : visits_at(level)) update(visit, *sums++);
  }

  void count_paths(int first) {
    paths_.assign(graph_.size(), {});
    depths_.assign(graph_.size(), {});
    for (const Visit source : visits_at(0)) paths_[source.node].set(source.node - first, 1);
    for (int level = 1; level < level_count(); ++level) {
      const Part depth = Part{} + static_cast<double>(level);
      const double inverse_level = 1.0 / level;
      sweep(level, paths_, [&](Visit visit, const Lanes& sums) PYHYBRID_INLINE {
        for (int part = 0; part < kParts; ++part) {
          Part &paths = paths_[visit.node].parts[part], &depths = depths_[visit.node].parts[part];
          const Part arriving = paths == 0 ? sums.parts[part] : Part{};
          paths += arriving;
          depths += arriving > 0 ? depth : Part{};
        }
        // Distance is symmetric, so it may be booked on the node reached instead of the source.
        Distances& distances = totals_.distances[visit.node];
        const int arrivals = std::popcount(visit.sources);
        distances.sum += arrivals * level;
        distances.inverse_sum += arrivals * inverse_level;
        distances.largest = std::max(distances.largest, level);
      });
    }
  }

  static auto total(const Lanes& lanes) {
    Part sum{};
    for (const Part& part : lanes.parts) sum += part;
    if constexpr (Lanes::kPartLanes == 1) {
      return sum;
    } else {
      return lane_sum(sum);
    }
  }

  bool overflowed() const {
    return !std::isfinite(total(std::accumulate(paths_.begin(), paths_.end(), Lanes{})));
  }

  // A node's share is Brandes's (1 + dependency) / paths.
  void share_back() {
    shares_.assign(graph_.size(), {});
    for (int level = level_count() - 1; level > 0; --level) {
      const Part depth = Part{} + static_cast<double>(level);
      sweep(level, shares_, [&](Visit visit, const Lanes& sums) PYHYBRID_INLINE {
        for (int part = 0; part < kParts; ++part) {
          const Part share = 1 / paths_[visit.node].parts[part] + sums.parts[part];
          shares_[visit.node].parts[part] +=
              depths_[visit.node].parts[part] == depth ? share : Part{};
        }
      });
    }
  }

  // Paths that cross from low to high: over all sources, that meets each unordered pair once.
  void add_link_pairs() {
    double* pairs = totals_.link_pairs.data();
    for (const auto [low, high] : graph_.links) {
      Lanes crossing;
      for (int part = 0; part < kParts; ++part) {
        crossing.parts[part] = depths_[low].parts[part] < depths_[high].parts[part]
                                   ? paths_[low].parts[part] * shares_[high].parts[part]
                                   : Part{};
      }
      *pairs++ += total(crossing);
    }
  }

  const Component& graph_;
  PathTotals totals_;
  std::vector<Lanes> paths_, depths_, shares_, staged_;
  std::vector<unsigned> reached_, arriving_;
  std::vector<int> touched_, level_offsets_;
  std::vector<Visit> visits_;
};

inline PathTotals shortest_paths(const Component& graph) {
  if (auto totals = PathSearch<DoubleVec>(graph).run()) return std::move(*totals);
  // Each ring of a long chain of rings doubles the paths, and 1,024 of them exceed a double.
  if (auto totals = PathSearch<long double>(graph).run()) return std::move(*totals);
  throw std::overflow_error("a graph has too many shortest paths to count");
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid
