// The checksums of a zip archive, which torch's reader does not look at.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace pyhybrid {

inline uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table;
    for (uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    return table;
  }();
  uint32_t crc = ~0u;
  for (const unsigned char byte : bytes) crc = crc >> 8 ^ kTable[(crc ^ byte) & 0xff];
  return ~crc;
}

// By the name of each record, without the archive's top folder. Throws if there is no directory.
inline std::map<std::string, uint32_t> stored_checksums(std::string_view archive) {
  const auto number = [&](size_t start, size_t bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < bytes; ++i)
      value |= uint32_t{static_cast<unsigned char>(archive.at(start + i))} << 8 * i;
    return value;
  };
  const std::string_view end = archive.substr(archive.rfind("PK\5\6"));
  const size_t end_start = archive.size() - end.size();
  std::map<std::string, uint32_t> checksums;
  size_t entry = number(end_start + 16, 4);
  for (size_t left = number(end_start + 10, 2); left > 0; --left) {
    const std::string_view name = archive.substr(entry + 46, number(entry + 28, 2));
    checksums.emplace(name.substr(name.find('/') + 1), number(entry + 16, 4));
    entry += 46 + name.size() + number(entry + 30, 2) + number(entry + 32, 2);
  }
  return checksums;
}

}  // namespace pyhybrid
