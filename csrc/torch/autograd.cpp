// First and second derivatives of every operator. They are registered in C++ because autograd
// that is registered in Python does not travel with an exported model.
//
// For y = f(x), the backward pass computes b(x, g) = Jᵀg. Given a cotangent u of b, the gradient
// of u·b is Ju for g, and for x, since Hessians are symmetric, the derivative of b along u. Both
// are tangents of the two passes run on the dual number x + uε, so no kernel needs a third pass.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/custom_function.h>

#include <map>

#include "torch/operator.h"

namespace pyhybrid {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
using torch::jit::Stack;

constexpr std::string_view kNamespace = "pyhybrid::";

std::map<std::string, decltype(Operator::composed_gradient)>& composed_gradients() {
  static std::map<std::string, decltype(Operator::composed_gradient)> by_name;
  return by_name;
}

variable_list call_backward(const std::string& name, const Tensor& grad, Stack arguments,
                            const std::vector<Index>& wanted) {
  arguments.insert(arguments.begin(), {grad, wanted});
  return call_operator(name, std::move(arguments)).toTensorVector();
}

// A call as autograd saved it.
struct Saved {
  std::string name;
  Stack arguments;
  std::vector<Index> positions;  // of the tensors among the arguments

  // Tensors go through `save_for_backward`, which frees them in time and notices changes in place.
  static void store(AutogradContext* context, const std::string& name, Stack arguments) {
    variable_list tensors;
    std::vector<Index> positions;
    for (size_t position = 0; position < arguments.size(); ++position) {
      if (!arguments[position].isTensor()) continue;
      tensors.push_back(std::exchange(arguments[position], {}).toTensor());
      positions.push_back(position);
    }
    context->save_for_backward(tensors);
    context->saved_data["call"] =
        std::tuple(name, c10::IValue(c10::ivalue::Tuple::create(arguments)), positions);
  }

  explicit Saved(AutogradContext* context) {
    const auto& parts = context->saved_data["call"].toTupleRef().elements();
    name = parts[0].toStringRef();
    arguments = parts[1].toTupleRef().elements().vec();
    positions = parts[2].toIntVector();
    const variable_list tensors = context->get_saved_variables();
    for (size_t i = 0; i < tensors.size(); ++i) arguments[positions[i]] = tensors[i];
  }

  // What `backward` returns, from `compute(positions that need a gradient)`.
  template <class Compute>
  variable_list gradients(AutogradContext* context, Compute compute) const {
    std::vector<Index> needed, slots;
    for (size_t slot = 0; slot < positions.size(); ++slot) {
      if (!context->needs_input_grad(slot)) continue;
      needed.push_back(positions[slot]);
      slots.push_back(slot);
    }
    const variable_list computed = compute(needed);
    variable_list all(positions.size() + 2);  // the name and the stack are inputs too
    for (size_t i = 0; i < slots.size(); ++i) all[slots[i]] = computed[i];
    return all;
  }
};

// Applies `Derivative` to a boxed call.
template <class Derivative>
struct Recorded : torch::autograd::Function<Derivative> {
  static variable_list forward(AutogradContext* context, at::TensorList, const std::string& name,
                               const Stack& arguments) {
    Saved::store(context, name, arguments);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    const c10::IValue result = call_operator(name, arguments);
    return result.isTensor() ? variable_list{result.toTensor()} : result.toTensorVector();
  }

  static void kernel(const c10::OperatorHandle& op, Stack* stack) {
    const Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
    variable_list tensors;
    for (const auto& argument : arguments) {
      if (argument.isTensor()) tensors.push_back(argument.toTensor());
    }
    const variable_list results = Derivative::apply(
        at::TensorList(tensors), op.schema().name().substr(kNamespace.size()), arguments);
    Derivative::kReturnsList ? stack->emplace_back(results) : stack->emplace_back(results[0]);
  }
};

struct FirstDerivative : Recorded<FirstDerivative> {
  static constexpr bool kReturnsList = false;

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const Saved saved(context);
    return saved.gradients(context, [&](const std::vector<Index>& needed) {
      const auto& composed = composed_gradients().at(saved.name);
      if (!composed || !at::GradMode::is_enabled()) {
        return call_backward(saved.name + "_backward", grads[0], saved.arguments, needed);
      }
      variable_list results;
      for (const Index position : needed)
        results.push_back(composed({saved.arguments, {}, grads[0], true}, position));
      return results;
    });
  }
};

struct SecondDerivative : Recorded<SecondDerivative> {
  static constexpr bool kReturnsList = true;

  static variable_list backward(AutogradContext* context, const variable_list& cotangents) {
    TORCH_CHECK_NOT_IMPLEMENTED(!at::GradMode::is_enabled(), "pyhybrid has no third derivatives");
    const Saved saved(context);
    enum { kGrad, kWanted, kX };
    Stack duals = saved.arguments;
    const auto wanted = duals[kWanted].toIntVector();
    variable_list tangents(duals.size());
    for (size_t i = 0; i < wanted.size(); ++i) tangents[wanted[i] + kX] = cotangents[i];
    for (const Index position : saved.positions) {
      const Tensor value = duals[position].toTensor();
      if (value.is_floating_point()) duals[position] = as_duals(value, tangents[position]);
    }
    const Stack x(duals.begin() + kX, duals.end());

    return saved.gradients(context, [&](const std::vector<Index>& needed) {
      const DualMode dual_mode;
      variable_list results;
      std::vector<Index> needed_of_x;
      for (const Index position : needed) {
        if (position >= kX) {
          needed_of_x.push_back(position - kX);
        } else {
          results.push_back(
              call_operator(saved.name.substr(0, saved.name.rfind('_')), x).toTensor());
        }
      }
      for (auto& result : call_backward(saved.name, duals[kGrad].toTensor(), x, needed_of_x)) {
        results.push_back(result);
      }
      for (auto& result : results) result = tangents_of(result);
      return results;
    });
  }
};

template <class Derivative>
torch::CppFunction autograd_kernel() {
  return torch::dispatch(c10::DispatchKey::Autograd,
                         torch::CppFunction::makeFromBoxedFunction<&Derivative::kernel>());
}

}  // namespace

c10::IValue call_operator(const std::string& name, Stack arguments) {
  const std::string qualified = std::string(kNamespace) + name;
  c10::Dispatcher::singleton().findSchemaOrThrow(qualified.c_str(), "").callBoxed(arguments);
  return arguments.front();
}

void define_autograd(torch::Library& library, const Operator& op) {
  library.impl(op.name.c_str(), autograd_kernel<FirstDerivative>());
  library.impl((op.name + "_backward").c_str(), autograd_kernel<SecondDerivative>());
  composed_gradients()[op.name] = op.composed_gradient;
}

}  // namespace pyhybrid
