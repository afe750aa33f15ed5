// DimeNet's directional messages, with no tensor that has a row per triplet. For the edge j→i:
//
//   out_ji = Σ_k x_kj * Σ_l P_l(u_kj · u_ji) radial_kj[l] weight[l]
//
// over the edges k→j but the reverse of j→i. P_l is Legendre's polynomial and u a direction.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct TripletArguments {
  Operand<T> x;       // [edges, width]
  Operand<T> radial;  // [edges, orders * functions]
  Operand<T> weight;  // [orders * functions, width]
  // The same [edges, 3] directions twice, so that each row of a gradient has one writer.
  Operand<T> incoming, outgoing;
  Input<T> lengths;  // they tell an edge's reverse from a further periodic image
  const Index *senders, *offsets;
  const Index* by_sender;  // on a GPU: see graph/edge_lists.h
  Index nodes, orders;
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(Triplets, TripletArguments);

}  // namespace pyhybrid
