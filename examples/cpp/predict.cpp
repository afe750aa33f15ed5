// Runs an exported model without Python, and prints a line per graph and target:
// the record's number, the target's name, and its value or its values per atom, separated by tabs.
//
//   pyhybrid export RUN --out model.pt --data molecules.csv
//   predict model.pt model.pt.graphs

#include <ATen/ops/empty.h>
#include <torch/csrc/jit/serialization/import.h>

#include <fstream>
#include <iostream>
#include <span>

using Batch = c10::Dict<std::string, at::Tensor>;

template <class T>
at::Tensor read_values(std::istream& text, const std::vector<int64_t>& shape) {
  at::Tensor tensor = at::empty(shape, c10::CppTypeToScalarType<T>::value);
  for (T& value : std::span(tensor.data_ptr<T>(), tensor.numel())) text >> value;
  return tensor;
}

// A simulation would wrap its own arrays with at::from_blob instead.
Batch read_batch(std::istream& text, int fields) {
  Batch batch;
  while (fields-- > 0 && text) {
    std::string name, kind;
    size_t dimensions = 0;
    text >> name >> kind >> dimensions;
    std::vector<int64_t> shape(dimensions);
    for (int64_t& size : shape) text >> size;
    batch.insert(name, kind == "real" ? read_values<double>(text, shape)
                                      : read_values<int64_t>(text, shape));
  }
  if (!text) throw std::runtime_error("the file of graphs is damaged");
  return batch;
}

void predict(torch::jit::Module& model, const Batch& batch) {
  const auto predictions = model.forward({batch}).toGenericDict();
  const at::Tensor ptr_tensor = batch.at("ptr"), records_tensor = batch.at("records");
  const auto ptr = ptr_tensor.accessor<int64_t, 1>();
  const auto records = records_tensor.accessor<int64_t, 1>();
  for (const bool per_atom : {false, true}) {
    const c10::IValue targets = model.attr(per_atom ? "atom_targets" : "graph_targets");
    for (const c10::IValue& target : targets.toListRef()) {
      const at::Tensor tensor = predictions.at(target).toTensor();
      // Forces, stress and the probabilities of classes have several columns.
      const at::Tensor matrix = tensor.reshape({tensor.size(0), -1});
      const auto values = matrix.accessor<double, 2>();
      for (int64_t graph = 0; graph < records.size(0); ++graph) {
        std::cout << records[graph] << '\t' << target.toStringRef();
        const int64_t end = per_atom ? ptr[graph + 1] : graph + 1;
        for (int64_t i = per_atom ? ptr[graph] : graph; i < end; ++i)
          for (int64_t j = 0; j < values.size(1); ++j) std::cout << '\t' << values[i][j];
        std::cout << '\n';
      }
    }
  }
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: predict MODEL GRAPHS");
  torch::jit::Module model = torch::jit::load(argv[1]);
  std::ifstream text(argv[2]);
  std::cout.precision(17);
  for (int fields; text >> fields;) predict(model, read_batch(text, fields));
  if (!text.eof()) throw std::runtime_error(std::string(argv[2]) + " is not a file of graphs");
} catch (const c10::Error& error) {
  std::cerr << "error: " << error.what_without_backtrace() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
