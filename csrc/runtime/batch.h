// From a user's structure or graph to the model's batch. All checks of the input are made here.
#pragma once

#include "runtime/engine.h"

namespace pyhybrid {

Batch batch_of(const Structure& structure, const Manifest& manifest);
Batch batch_of(const Graph& graph, const Manifest& manifest);

}  // namespace pyhybrid
