// Errors, and the arithmetic of vectors in space.
#pragma once

#include <sstream>

#include "pyhybrid/pyhybrid.h"

namespace pyhybrid {

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

inline Vector operator+(Vector a, Vector b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Vector operator-(Vector a, Vector b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Vector operator*(double x, Vector a) { return {x * a[0], x * a[1], x * a[2]}; }
inline double dot(Vector a, Vector b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

inline Vector cross(Vector a, Vector b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// "the element Si", or for a number that has none, "the atomic number 200".
std::string element_name(int number);

}  // namespace pyhybrid
