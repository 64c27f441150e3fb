#pragma once

#include <cstdint>

namespace takt {

constexpr std::uint64_t combined_hash(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value ^ (value >> 32)) * 0x9e3779b97f4a7c15 + 0x632be59bd9b4e019;
  return hash ^ (hash >> 29);
}

}  // namespace takt
