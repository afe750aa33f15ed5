// Debian's LAMMPS headers include a copy of {fmt} that it does not install. These declarations let
// them compile; the pair style calls nothing that uses them. A LAMMPS with its copy finds that
// first.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace fmt {
struct string_view {};
struct format_args {};
template <class... Arguments, class... Given>
format_args make_args_checked(Given&&...);
}  // namespace fmt
