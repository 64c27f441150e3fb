#include "report/wording/nest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/core.h>

#include "report/wording/phrases.h"

namespace takt {
namespace {

constexpr std::string_view trip_letters = "nmkpqr";

bool has_open_count(const NestTime& nest, std::size_t index) {
  const TracePart& part = nest.parts[index];
  return index != 0 && part.kind == TracePart::Kind::loop && part.origin != ConditionOrigin::proved;
}

std::string coefficient_text(double value) {
  return fmt::format("{:.{}f}", value, std::abs(value) < 10 ? 2 : 1);
}

// The cycles of one iteration of part `index`. Callees and fixed loops count as its own code.
std::string formula_of(const NestTime& nest, std::size_t index) {
  const double iterations = nest.parts[index].iterations;
  std::vector<bool> is_own(nest.parts.size());
  is_own[index] = true;
  double own = nest.parts[index].cycles;
  std::string terms;
  for (std::size_t i = index + 1; i < nest.parts.size(); ++i) {
    const NestTime::Part& part = nest.parts[i];
    if (!is_own[part.parent]) continue;
    if (!has_open_count(nest, i)) {
      is_own[i] = true;
      own += part.cycles;
      continue;
    }
    const std::string times = short_number(part.entries / iterations);
    const std::string inner = formula_of(nest, i);
    const std::string letter = trips_letter(nest, i);
    terms +=
        fmt::format(" + {}{}", times == "1" ? "" : times + "·",
                    inner.find('+') == std::string::npos ? fmt::format("{}·{}", inner, letter)
                                                         : fmt::format("{}·({})", letter, inner));
  }
  return coefficient_text(own / iterations) + terms;
}

std::size_t open_counts_before(const NestTime& nest, std::size_t end) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < end; ++i) count += has_open_count(nest, i) ? 1 : 0;
  return count;
}

}  // namespace

std::string_view name_of(TracePart::Kind kind) {
  return kind == TracePart::Kind::loop ? "loop" : "call";
}

std::string_view name_of(ConditionOrigin origin) {
  constexpr std::array<std::string_view, 4> names{"assumed", "code", "option", "profile"};
  return names.at(static_cast<std::size_t>(origin));
}

std::string_view name_of(OmittedCall::Reason reason) {
  constexpr std::array<std::string_view, 4> names{"unseen", "recursive", "too_large", "has_loops"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string part_name(const TracePart& part) {
  if (part.symbol.empty()) return fmt::format("{:#x}", part.entry.address);
  if (part.kind == TracePart::Kind::call && part.offset == 0) return part.symbol;
  return fmt::format("{}+{:#x}", part.symbol, part.offset);
}

std::string trips_letter(const NestTime& nest, std::size_t part) {
  if (!has_open_count(nest, part) ||
      open_counts_before(nest, nest.parts.size()) > trip_letters.size()) {
    return {};
  }
  return {trip_letters[open_counts_before(nest, part)]};
}

std::string formula_text(const NestTime& nest) {
  const std::size_t count = open_counts_before(nest, nest.parts.size());
  return count == 0 || count > trip_letters.size() ? "" : formula_of(nest, 0);
}

std::string omitted_text(std::span<const OmittedCall> calls) {
  constexpr std::array reasons{"unseen", "recursive", "past the limit", "it loops"};
  std::vector<std::string> names;
  for (const OmittedCall& call : calls) {
    const std::string name = fmt::format(
        "{} ({})",
        call.symbol.empty() ? fmt::format("the callee at {:#x}", call.place.address) : call.symbol,
        reasons.at(static_cast<std::size_t>(call.reason)));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return listed(names, 6);
}

}  // namespace takt
