#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "flow/code.h"
#include "flow/conditions.h"
#include "flow/streams.h"
#include "isa/block.h"

namespace takt {

// A loop of any depth, by its header, or a function, by its entry.
struct Nest {
  CodeAddress entry;
  bool is_loop = true;

  auto operator<=>(const Nest&) const = default;
};

// The traced loop or function itself, a loop within it, or a callee at one place of call.
struct TracePart {
  enum class Kind : std::uint8_t { loop, call };

  Kind kind = Kind::loop;
  CodeAddress entry;
  std::uint32_t parent = 0;  // An earlier part. The first is the root.
  std::string symbol;        // Of the function that holds it; not demangled.
  std::uint64_t offset = 0;  // Of the entry, in that function.

  // Both are for one iteration of the root.
  double entries = 0;
  double iterations = 0;                              // Of a callee, as many as its entries.
  ConditionOrigin origin = ConditionOrigin::assumed;  // Of a loop's trips.
  bool exit_is_mispredicted = false;

  double trips() const { return entries > 0 ? iterations / entries : 0; }
};

struct TraceStep {
  CodeAddress place;
  // The executions that it stands for. A few trips of a long loop stand for the rest.
  double weight = 1;
  std::uint32_t part = 0;
  bool mispredicted = false;
};

// A call whose time is not in the trace.
struct OmittedCall {
  enum class Reason : std::uint8_t { unseen, recursive, too_large, has_loops };

  CodeAddress place;
  std::string symbol;  // Not demangled; empty if unknown.
  Reason reason = Reason::unseen;
};

// What some iterations of a loop, or some calls of a function, execute.
struct Trace {
  Block block;                   // As a loop: its end leads to its start.
  std::vector<TraceStep> steps;  // One for each of block.instructions.
  int iterations = 1;
  std::vector<TracePart> parts;
  std::vector<OmittedCall> omitted_calls;

  // The branches met that depend on loaded data, but for a loop's exits, and the exits of inner
  // loops that do.
  std::vector<CodeAddress> data_branches;
  // Those of the root's function that the code left open. Only there can an assumed way count.
  std::vector<CodeAddress> open_branches;
  // The mispredictions to expect of an iteration. Those that are marked are a sample.
  double mispredictions = 0;
  bool follows_counter = false;  // A counter sends some branch now one way and now the other.
};

struct TraceOptions {
  // Each data branch of which the conditions know nothing goes either way, and is guessed wrongly
  // half of the time.
  bool coin_flips = false;
  // Where iterations differ, they are traced up to about this many instructions.
  std::size_t instructions = 4096;
  // A loop is traced for this many instructions, and half as many more that stand for the rest of
  // its trips. If the trace would be too long, fewer are.
  std::size_t settling_instructions = 256;
  // Of more, only some typical iterations are kept, with this many or a few more. Their weights
  // make up for what they run more or less than the mean.
  std::size_t kept_instructions = SIZE_MAX;
  bool enters_looping_callees = true;
  bool runs_stubs = true;  // Those of the linker, between a call and its callee.
  // A loop's exit is mispredicted if it takes more branches than this before it. 0 is never.
  int branch_history = 0;
};

// Expands loops at their trips and callees in their places. Where the code fixes a branch it is
// evaluated; others go by the conditions, or else the likeliest way. The result is the same each
// time, and its size is bounded. It keeps what it has decoded, and serves one thread.
class TraceMaker {
 public:
  TraceMaker(Code& code, Isa isa);
  TraceMaker(TraceMaker&& other) noexcept;
  ~TraceMaker();

  Trace trace(Nest nest, const Conditions& conditions, const TraceOptions& options = {});

  // As flow/nest_streams.h does.
  void add_outer_loops(CodeAddress header, const Block& path, const Conditions& conditions,
                       StreamSet& set);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Sends each jump of a path, such as Region::block, the way that it goes there. What is only
// `assumed` yields to what the code proves, and to coin flips.
void follow_path(const Block& path, CodeAddress section, ConditionOrigin origin,
                 Conditions& conditions);

}  // namespace takt
