// Converts the cells of a table of coordinates to numbers, as Python's `float` does but faster.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace pyhybrid::decimals {

namespace py = pybind11;

// Of a text such as -12.345. With so few digits, both sides of the division are exact, so the
// quotient is rounded correctly.
inline std::optional<double> short_decimal(std::string_view text) {
  constexpr int kMostDigits = 15;
  const bool negative = text.starts_with('-');
  int64_t mantissa = 0, divisor = 1;
  int digits = 0;
  bool after_point = false;
  for (const char character : text.substr(negative)) {
    if (character == '.' && !after_point) {
      after_point = true;
      continue;
    }
    if (character < '0' || character > '9' || ++digits > kMostDigits) return {};
    mantissa = 10 * mantissa + (character - '0');
    if (after_point) divisor *= 10;
  }
  if (!digits) return {};
  const double value = static_cast<double>(mantissa) / static_cast<double>(divisor);
  return negative ? -value : value;
}

// Raises `float`'s ValueError for a cell that is no number.
inline py::array_t<double> to_floats(const py::list& cells) {
  py::array_t<double> values(cells.size());
  double* value = values.mutable_data();
  for (const py::handle cell : cells) {
    py::ssize_t size;
    const char* text = PyUnicode_AsUTF8AndSize(cell.ptr(), &size);
    if (!text) throw py::error_already_set();
    const auto quick = short_decimal({text, static_cast<size_t>(size)});
    *value++ = quick ? *quick : double{py::float_(py::reinterpret_borrow<py::object>(cell))};
  }
  return values;
}

}  // namespace pyhybrid::decimals
