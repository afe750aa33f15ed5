#include "runtime/engine.h"

#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>
#include <caffe2/serialize/inline_container.h>
#include <dlfcn.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/checksums.h"
#include "runtime/support.h"

namespace pyhybrid {
namespace {

// Torch's exceptions become ours, without their tracebacks.
template <class Body>
auto translated(Body body) {
  try {
    return body();
  } catch (const Error&) {
    throw;
  } catch (const c10::Error& error) {
    fail(error.what_without_backtrace());
  } catch (const std::exception& error) {
    std::string_view text = error.what();
    while (text.ends_with('\n')) text.remove_suffix(1);
    const size_t cause = text.rfind("Error: ");
    fail(cause == text.npos ? text : text.substr(cause + std::size("Error:")));
  }
}

at::Tensor view_of(Field& field) {
  const auto view = [&]<class T>(std::vector<T>& values) {
    return at::from_blob(values.data(), field.shape, c10::CppTypeToScalarType<T>::value);
  };
  return std::visit(view, field.values);
}

std::vector<double> values_of(const at::Tensor& tensor) {
  const at::Tensor values = tensor.to(at::kDouble).contiguous();
  return {values.const_data_ptr<double>(), values.const_data_ptr<double>() + values.numel()};
}

class Script final : public Program {
 public:
  // The first exports have only `forward`, which checks and sorts the batch again.
  explicit Script(const std::string& path)
      : module_(load(path)),
        method_(module_.find_method("evaluate").value_or(module_.get_method("forward"))) {}

  Arrays run(Batch& batch) override {
    return translated([&] {
      const c10::InferenceMode inference;
      // The optimiser specialises to sizes, which change at every step of a simulation.
      const torch::jit::GraphOptimizerEnabledGuard optimise(false);
      c10::Dict<std::string, at::Tensor> tensors;
      for (Field& field : batch) tensors.insert(field.name, view_of(field));
      Arrays results;
      for (const auto& result : method_({tensors}).toGenericDict())
        results[result.key().toStringRef()] = values_of(result.value().toTensor());
      return results;
    });
  }

 private:
  static torch::jit::Module load(const std::string& path) {
    const c10::InferenceMode inference(false);  // `forward` may need autograd to keep the weights
    return torch::jit::load(path);
  }

  torch::jit::Module module_;
  torch::jit::Method method_;
};

class Package final : public Program {
 public:
  Package(const std::string& path, const Manifest& manifest)
      : arguments_(manifest.argument_names),
        results_(manifest.result_names),
        loader_(path, "model", false, std::max(std::thread::hardware_concurrency(), 1u)) {}

  Arrays run(Batch& batch) override {
    return translated([&] {
      const c10::InferenceMode inference;
      std::vector<at::Tensor> tensors;
      for (const auto& name : arguments_) {
        const auto field = std::ranges::find(batch, name, &Field::name);
        if (field == batch.end()) fail("the input '", name, "' is missing");
        tensors.push_back(view_of(*field));
      }
      tensors = loader_.boxed_run(std::move(tensors));
      Arrays results;
      for (size_t i = 0; i < results_.size(); ++i) results[results_[i]] = values_of(tensors.at(i));
      return results;
    });
  }

 private:
  std::vector<std::string> arguments_, results_;
  torch::inductor::AOTIModelPackageLoader loader_;
};

std::string read_manifest(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(std::strerror(errno));
  try {
    caffe2::serialize::PyTorchStreamReader reader(path);
    const std::string archive(std::istreambuf_iterator<char>(file), {});
    std::optional<std::string> manifest;
    for (const auto& [name, checksum] : stored_checksums(archive)) {
      const auto [data, size] = reader.getRecord(name);
      const std::string_view record(static_cast<const char*>(data.get()), size);
      if (crc32(record) != checksum) fail("a wrong checksum");
      if (name == "extra/pyhybrid.json") manifest = record;
    }
    return manifest.value();
  } catch (const std::exception&) {
    fail("it is damaged, or is not from `pyhybrid export`");
  }
}

// A package that a GPU build of torch compiled names libtorch.so, but not where it is.
void load_all_of_torch() {
  Dl_info torch;
  dladdr(reinterpret_cast<void*>(&at::get_cpu_capability), &torch);
  // If this fails and is needed, loading the package says so.
  dlopen(std::filesystem::path(torch.dli_fname).replace_filename("libtorch.so").c_str(), RTLD_LAZY);
}

std::unique_ptr<Program> load(const std::string& path, const Manifest& manifest) {
  return translated([&]() -> std::unique_ptr<Program> {
    if (manifest.torch_version.empty()) return std::make_unique<Script>(path);
    if (manifest.torch_version != PYHYBRID_TORCH_VERSION) {
      fail("it was compiled with torch ", manifest.torch_version, ", and this is torch ",
           PYHYBRID_TORCH_VERSION, "; export it again");
    }
    if (manifest.cpu_capability != at::get_cpu_capability()) {
      fail("it was compiled for a processor with ", manifest.cpu_capability, ", and this one has ",
           at::get_cpu_capability(), "; export it again here");
    }
    load_all_of_torch();
    return std::make_unique<Package>(path, manifest);
  });
}

void set_thread_count(int count) {
  translated([&] { at::set_num_threads(count); });
}

}  // namespace
}  // namespace pyhybrid

extern "C" __attribute__((visibility("default"))) const pyhybrid::Engine pyhybrid_engine = {
    pyhybrid::read_manifest, pyhybrid::load, pyhybrid::set_thread_count};
