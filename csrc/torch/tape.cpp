// A list of calls of operators on the CPU, which runs again without Python and without autograd.
//
// It is to the CPU what a CUDA graph is to a GPU: shapes are fixed, and tensors that no recorded
// call made are read and written where they lie. Views cost nothing, since each argument is kept as
// a layout over a storage. A result's storage holds memory only from its call to its last reader.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <torch/custom_class.h>

#include <map>
#include <set>

#include "torch/duals.h"

namespace pyhybrid {
namespace {

using torch::jit::Stack;

template <class Body>
void for_tensors(c10::ArrayRef<c10::IValue> values, Body body) {
  for (const auto& value : values) {
    if (value.isList()) for_tensors(value.toListRef(), body);
    if (value.isTensor() && value.toTensor().defined()) body(value.toTensor());
  }
}

c10::StorageImpl* storage_of(const Tensor& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

class Tape : public torch::CustomClassHolder {
 public:
  // Adds the next operator that this thread calls. Torch's profiler hooks hand over its arguments
  // as the dispatcher takes them, which Python cannot.
  void record_next() {
    hooked_ = this;
    hook_ = at::addThreadLocalCallback(
        at::RecordFunctionCallback(&started, &ended).needsInputs(true).needsOutputs(true));
  }

  // Ends a recording, also one whose last call failed. Returns whether it can be replayed.
  bool finish() {
    unhook();
    made_.clear();
    std::set<c10::StorageImpl*> read_later;
    std::vector<Step> needed;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const auto is_read = [&](const Made& made) {
        return read_later.contains(made.storage.get());
      };
      if (!step->has_effects && std::ranges::none_of(step->results, is_read)) continue;
      for (Made& made : step->results) {
        if (!is_read(made)) made.storage.reset();
      }
      for (const Storage& storage : std::exchange(step->spent, {})) {
        if (read_later.insert(storage.get()).second) step->spent.push_back(storage);
      }
      add_in_place(*step);
      needed.push_back(std::move(*step));
    }
    steps_.assign(needed.rbegin(), needed.rend());
    return plain_;
  }

  void replay() const {
    const c10::InferenceMode no_autograd;
    const c10::impl::ExcludeDispatchKeyGuard as_recorded(c10::autocast_dispatch_keyset);
    Stack stack;
    for (const Step& step : steps_) {
      stack = step.arguments;
      const DualMode dual_mode(step.on_duals);
      step.op.callBoxed(stack);
      auto made = step.results.begin();
      for_tensors(stack, [&](const Tensor& result) {
        if (const auto& [storage, strides] = *made++; storage) {
          TORCH_CHECK(result.strides() == strides && result.storage().nbytes() == storage->nbytes(),
                      step.op.operator_name(), " gave another layout than when it was recorded");
          storage->set_data_ptr_noswap(storage_of(result)->set_data_ptr({}));
        }
      });
      for (const Storage& storage : step.spent) storage->set_data_ptr_noswap({});
    }
  }

 private:
  using Storage = c10::intrusive_ptr<c10::StorageImpl>;

  struct Made {
    Storage storage;  // null if the result is an argument's memory, or is never read
    std::vector<Index> strides;
  };

  struct Step {
    c10::OperatorHandle op;
    Stack arguments;
    bool on_duals, has_effects;
    std::vector<Made> results;
    std::vector<Storage> spent;  // until `finish`: all results that it reads
  };

  struct Pending : at::ObserverContext {
    Step step;
    std::set<c10::StorageImpl*> given;

    explicit Pending(Step step) : step(std::move(step)) {}
  };

  static std::unique_ptr<at::ObserverContext> started(const at::RecordFunction& call) {
    Tape& tape = *hooked_;
    tape.unhook();
    const auto op = c10::Dispatcher::singleton().findOp(call.operator_name().value()).value();
    const bool effects = op.schema().is_mutable() || op.hasTag(at::Tag::nondeterministic_seeded);
    auto pending = std::make_unique<Pending>(Step{op, {}, DualMode::active, effects, {}, {}});
    for_tensors(call.inputs(), [&](const Tensor& x) { pending->given.insert(storage_of(x)); });
    for (const auto& value : call.inputs())
      pending->step.arguments.push_back(tape.kept(value, pending->step));
    return pending;
  }

  static void ended(const at::RecordFunction& call, at::ObserverContext* context) {
    Tape& tape = *hooked_;
    Step& step = static_cast<Pending*>(context)->step;
    auto& given = static_cast<Pending*>(context)->given;
    for_tensors(call.outputs(), [&](const Tensor& result) {
      Made& made = step.results.emplace_back(Made{{}, result.strides().vec()});
      if (!given.insert(storage_of(result)).second) return;
      made.storage = c10::make_intrusive<c10::StorageImpl>(c10::StorageImpl::use_byte_size_t(),
                                                           result.storage().nbytes(),
                                                           c10::DataPtr(), nullptr, false);
      tape.made_.insert_or_assign(storage_of(result),
                                  std::pair(result.storage().getWeakStorageImpl(), made.storage));
    });
    if (!step.op.hasTag(at::Tag::inplace_view)) tape.steps_.push_back(std::move(step));
  }

  // Autograd adds gradients into a new tensor while it is recorded. One term is often done with.
  static void add_in_place(Step& step) {
    if (step.op.operator_name() != c10::OperatorName("aten::add", "Tensor")) return;
    const Tensor first = step.arguments[0].toTensor(), second = step.arguments[1].toTensor();
    const Made& sum = step.results[0];
    const auto is_first = [&](const Storage& x) { return x.get() == storage_of(first); };
    if (std::ranges::any_of(step.spent, is_first) && storage_of(first) != storage_of(second) &&
        first.sizes() == second.sizes() && first.dtype() == second.dtype() &&
        first.strides() == sum.strides && first.storage_offset() == 0 &&
        first.storage().nbytes() == sum.storage->nbytes()) {
      step.op = c10::Dispatcher::singleton().findSchemaOrThrow("aten::add_", "Tensor");
    }
  }

  void unhook() {
    if (hook_) at::removeCallback(*std::exchange(hook_, {}));
  }

  // The value with its tensors' present layouts, over the tape's storages for those that it made.
  c10::IValue kept(const c10::IValue& value, Step& step) {
    if (value.isList()) {
      c10::impl::GenericList list(value.toList().elementType());
      for (const auto& item : value.toListRef()) list.push_back(kept(item, step));
      return list;
    }
    if (!value.isTensor() || !value.toTensor().defined()) return value;
    const Tensor& tensor = value.toTensor();
    plain_ &= tensor.is_cpu() && !tensor.is_conj() && !tensor.is_neg() && !tensor._is_zerotensor();
    c10::Storage storage = tensor.storage();
    if (const auto found = made_.find(storage_of(tensor)); found != made_.end())
      storage = step.spent.emplace_back(found->second.second);
    const c10::InferenceMode no_autograd;
    auto copy = c10::make_intrusive<c10::TensorImpl>(
        std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
    copy->set_sizes_and_strides(tensor.sizes(), tensor.strides(), tensor.storage_offset());
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) copy->set_wrapped_number(true);
    return Tensor(std::move(copy));
  }

  static inline thread_local Tape* hooked_ = nullptr;
  std::optional<at::CallbackHandle> hook_;
  std::vector<Step> steps_;
  // From the storage of each result to the tape's own. The weak pointer keeps its address unique.
  std::map<c10::StorageImpl*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, Storage>> made_;
  bool plain_ = true;
};

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.class_<Tape>("Tape")
      .def(torch::init())
      .def("record_next", &Tape::record_next)
      .def("finish", &Tape::finish)
      .def("replay", &Tape::replay);
}

}  // namespace
}  // namespace pyhybrid
