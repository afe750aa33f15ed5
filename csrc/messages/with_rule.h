// From a `Rule` to its class. Include one device's rules before this.
#pragma once

#include "messages/messages.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Calls body(the rule, made from `arguments`).
template <class T, class Body, class... Arguments>
void with_rule(Rule rule, Body body, const Arguments&... arguments) {
  // clang-format off
  switch (rule) {
    case Rule::gat: return body(Gat<T>{arguments...});
    case Rule::gine: return body(Gine<T>{arguments...});
    case Rule::pna: return body(Pna<T>{arguments...});
    case Rule::cgcnn: return body(Cgcnn<T>{arguments...});
    case Rule::schnet: return body(Schnet<T>{arguments...});
    case Rule::egnn: return body(Egnn<T>{arguments...});
    case Rule::painn: return body(Painn<T>{arguments...});
  }
  // clang-format on
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid
