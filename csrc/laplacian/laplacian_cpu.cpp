#include "laplacian/laplacian.h"
#include "laplacian/modes.h"
#include "laplacian/subspace_iteration.h"

namespace pyhybrid {
namespace {

// An eigenvector of a graph, which is zero outside one component.
struct Mode {
  double value;
  const Component* component;
  const double* vector;
};

// The lowest non-zero modes of a graph, merged from those of its components.
class Spectrum {
 public:
  Spectrum(const GraphBatch& batch, Index graph, Index count, bool whole_eigenspaces)
      : graph_(batch, graph) {
    const ModeRequest request{static_cast<int>(std::min<Index>(count, graph_.size())),
                              whole_eigenspaces};
    solved_.reserve(graph_.components().size());
    for (const Component& component : graph_.components()) {
      if (component.size() == 1 || count == 0) continue;
      auto sparse = sparse_modes(component, request);
      const Modes& found =
          solved_.emplace_back(sparse ? std::move(*sparse) : dense_modes(component, request));
      for (size_t rank = 0; rank < found.values.size(); ++rank) {
        modes_.push_back({found.values[rank], &component, &found.vectors[rank * component.size()]});
      }
    }
    std::ranges::stable_sort(modes_, {}, &Mode::value);
    for (const Mode& mode : modes_) values_.push_back(mode.value);
    columns_ = std::min(request.count, static_cast<int>(modes_.size()));
  }

  // Fewer than were asked for if the graph has no more.
  int columns() const { return columns_; }
  const Mode& mode(int rank) const { return modes_[rank]; }

  // The modes from `first` on that share its eigenvalue.
  std::vector<Mode> eigenspace(int first) const {
    const int end = eigenspace_end(values_.data(), values_.size(), first);
    return {modes_.begin() + first, modes_.begin() + end};
  }

 private:
  SimpleGraph graph_;
  std::vector<Modes> solved_;
  std::vector<Mode> modes_;
  std::vector<double> values_;
  int columns_;
};

// Writes the root mean squares over an eigenspace to all columns of `node` and `edge`, in the rows
// of one component. `modes` are those of the eigenspace that lie in it.
void write_magnitudes(std::span<const Mode> modes, double dimension, Matrix<float> node,
                      Matrix<float> edge) {
  const Component& component = *modes.front().component;
  std::vector<double> on_nodes(component.size()), on_links(component.links.size());
  for (const Mode& mode : modes) {
    const double* vector = mode.vector;
    for (int index = 0; index < component.size(); ++index) {
      on_nodes[index] += vector[index] * vector[index];
    }
    for (size_t link = 0; link < on_links.size(); ++link) {
      const double step = vector[component.links[link].low] - vector[component.links[link].high];
      on_links[link] += step * step;
    }
  }
  for (double& squares : on_nodes) squares = std::sqrt(squares / dimension);
  for (double& squares : on_links) squares = std::sqrt(squares / dimension);
  for (Index column = 0; column < node.columns; ++column) {
    for (int index = 0; index < component.size(); ++index) {
      node[component.rows[index]][column] = on_nodes[index];
    }
    for (const auto [row, link] : component.listed) edge[row][column] = on_links[link];
  }
}

}  // namespace

template <Isa isa>
void LaplacianEigenvectors<isa>::run(const GraphBatch& batch, Index graph, Matrix<float> values,
                                     Matrix<float> vectors) {
  const Spectrum spectrum(batch, graph, values.columns, /*whole_eigenspaces=*/false);
  for (int column = 0; column < spectrum.columns(); ++column) {
    const auto [value, component, vector] = spectrum.mode(column);
    values[graph][column] = value;
    for (int index = 0; index < component->size(); ++index) {
      vectors[component->rows[index]][column] = vector[index];
    }
  }
}

template <Isa isa>
void LaplacianEncodings<isa>::run(const GraphBatch& batch, Index graph, Matrix<float> node,
                                  Matrix<float> edge) {
  const Spectrum spectrum(batch, graph, node.columns, /*whole_eigenspaces=*/true);
  for (int column = 0; column < spectrum.columns();) {
    std::vector<Mode> modes = spectrum.eigenspace(column);
    const int dimension = static_cast<int>(modes.size());
    const int count = std::min(dimension, spectrum.columns() - column);
    std::ranges::sort(modes, {}, &Mode::component);
    for (auto begin = modes.begin(); begin != modes.end();) {
      const auto end =
          std::ranges::upper_bound(begin, modes.end(), begin->component, {}, &Mode::component);
      write_magnitudes({begin, end}, dimension, node.column_range(column, count),
                       edge.column_range(column, count));
      begin = end;
    }
    column += count;
  }
}

template struct LaplacianEigenvectors<Isa::PYHYBRID_ISA>;
template struct LaplacianEncodings<Isa::PYHYBRID_ISA>;

}  // namespace pyhybrid
