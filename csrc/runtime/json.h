// Reads the JSON that `pyhybrid export` writes. Torch exposes no parser, and a library for this one
// record would be one more thing to install before a build.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pyhybrid {

struct Json {
  std::string key;          // its name, in an object
  std::string text;         // a string, or a number or truth value as written; empty for null
  std::vector<Json> items;  // of an array or an object, in order

  static Json parse(std::string_view source);

  // A member that is absent reads as null.
  const Json& operator[](std::string_view name) const;
  double number(double if_null = 0) const;
  std::vector<int> integers() const;
  std::vector<std::string> texts() const;
};

}  // namespace pyhybrid
