#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/advice.h"
#include "explain/cause.h"
#include "explain/levels.h"
#include "explain/limit.h"
#include "isa/diagnostic.h"
#include "isa/region.h"
#include "model/spread.h"
#include "model/timing.h"
#include "predict/nest.h"
#include "predict/predictor.h"
#include "predict/sim/statistics.h"
#include "predict/sim/timeline.h"

// What takt has to say about a region, as plain data that outlives the engines, and which
// report/wording/ words. Every string may hold the user's text, and is not yet made printable.
// Instructions are named by their index.
namespace takt {

// The cycles of the fastest and the slowest way through a loop with branches.
struct PathRange {
  std::vector<BranchChoice> choices;  // Of the path that the report follows.
  double fewest_cycles = 0;
  double most_cycles = 0;
  std::size_t count = 0;
  bool more = false;  // There are paths beyond those counted.
  // Not counted, since a callee's time is unknown. 0 if the path that is followed calls too.
  std::size_t with_calls = 0;
};

// The answer for a region: all that a table of many regions needs.
struct RegionSummary {
  Region::Kind kind = Region::Kind::whole;
  std::string name;
  std::string file;
  std::string function;
  std::string label;
  std::uint64_t address = 0;
  std::uint32_t line = 0;  // Where it starts in the input, if that is text.
  SourceLine source;       // Of a loop's closing branch, which is the loop statement.
  std::size_t instruction_count = 0;
  CodeAddress entry;                      // As in Region.
  std::optional<CodeAddress> outer_loop;  // The header of the loop around it, if asked for.
  std::uint64_t lowest_address = 0;       // The span of the instructions on its path.
  std::uint64_t end_address = 0;
  std::uint32_t opcodes = 0;  // A hash of them, which a rebuild of unchanged code keeps.

  Prediction prediction;  // Of its own instructions alone.
  Limit limit;
  std::optional<PathRange> paths;

  // With its inner loops and its callees, if it has any.
  std::optional<NestTime> nest;
  Limit nest_limit;
  bool has_inner_loops = false;
  std::vector<OmittedCall> omitted_calls;  // If there are any, its cycles are a lower bound.
  // If its branches that depend on data are coin flips.
  std::optional<double> unpredictable_cycles;
  std::vector<CodeAddress> data_branches;
  bool has_profiled_branches = false;  // A profile says how often those are mispredicted.

  const Prediction& whole() const { return nest ? nest->prediction : prediction; }
  const Limit& whole_limit() const { return nest ? nest_limit : limit; }
  double cycles() const { return whole().cycles; }
  bool is_lower_bound() const { return has_call || !omitted_calls.empty(); }
  Interval interval;  // Of cycles(). Its high end is infinite where some time is left out.
  double low_cycles() const { return interval.low * cycles(); }
  std::optional<double> high_cycles() const {
    return std::isinf(interval.high) ? std::nullopt : std::optional(interval.high * cycles());
  }
  std::optional<Levels> levels;  // If it has a stream or a chase.

  // What was guessed. The CPU's own warnings are not repeated here.
  Diagnostics warnings;
  bool has_placeholder = false;  // Some instruction has no timing on this CPU.
  bool lacks_feature = false;    // The CPU cannot run some instruction.
  bool has_call = false;         // Of a callee that is unseen.

  // "sin.o" of "libm.a(sin.o)"; empty if the file is not a member of an archive.
  std::string member() const;
};

// What the core does with an instruction, beyond running it.
enum class Note : std::uint8_t {
  fused,  // With the one before.
  zero_idiom,
  eliminated,
  microcoded,
  stack_sync,
  taken,
  false_dependence,
  forwarded,
  renamed_load,
  failed_forward,
  split_load,
  placeholder_timing,
};

// The cycles that an instruction needs of a set of ports, which the CPU file names.
struct PortUse {
  std::string ports;
  double cycles = 0;
};

// What all the instructions with one timing and the same uops share.
struct InstructionCost {
  std::vector<PortUse> ports;
  std::vector<double> pressure;  // Cycles per iteration, by port of Cpu::ports.
  Source timing_source;
};

struct ExplainedInstruction {
  ListedInstruction listed;
  std::uint64_t address = 0;
  std::string_view opcode;  // LLVM's name. Static storage.
  bool accesses_memory = false;

  int uops = 0;        // Issue slots; 0 for the second instruction of a fused pair.
  double latency = 0;  // From its first input to its last result, its own load included.
  std::shared_ptr<const InstructionCost> cost;

  bool on_critical_path = false;
  double critical_latency = 0;  // What it adds to the critical path.
  bool blamed = false;          // It is part of the bottleneck.

  std::vector<Note> notes;
};

// Ports that a region uses alike, so that each has the same pressure.
struct PortGroup {
  std::string name;
  PortMask ports = 0;
};

// Instruction `to` waits for instruction `from` of `distance` iterations earlier.
struct Dependence {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  double latency = 0;
  std::uint32_t distance = 0;
  DependenceKind kind = DependenceKind::value;  // Never `internal`.
  Register reg;                                 // What carries it, unless that is memory.
};

// A loop-carried chain.
struct ExplainedChain {
  // The most telling thing that it passes through. `address` is that of a load.
  enum class Route : std::uint8_t { registers, failed_forward, false_dependence, memory, address };

  // Each ends where the next starts. A link's latency is all that its `from` adds to the chain.
  std::vector<Dependence> links;
  double latency = 0;
  std::uint32_t iterations = 1;  // That it takes to close.
  Route route = Route::registers;

  double cycles() const { return latency / iterations; }
};

// The cycles that one part of the core needs on its own.
struct NamedBound {
  Limit limit;
  double cycles = 0;
};

// The prediction if one limit, or several that bind together, were not there.
struct WhatIf {
  struct Lift {
    Limit limit;
    // Of a dependence: how many of the slowest chains were cut, and where the first was.
    int chains = 0;
    Dependence cut;
    bool all_through_memory = false;  // Instead, each dependence through memory was.
  };
  enum class Chain : std::uint8_t { untold, loop_counter, another };

  std::vector<Lift> lifted;
  double cycles = 0;
  double speedup = 1;
  Limit next;
  Chain next_chain = Chain::untold;  // Where the next limit is a dependence.
};

struct Explanation {
  RegionSummary summary;
  Isa isa;
  Syntax syntax = Syntax::standard;
  Cause cause;
  std::vector<NamedBound> bounds;  // The largest first; none that is 0.

  std::vector<ExplainedInstruction> instructions;
  int uops = 0;
  std::int64_t bytes = 0;  // That an iteration advances by in its main array; 0 if there is none.
  std::vector<double> pressure;        // By port of Cpu::ports.
  std::vector<PortGroup> port_groups;  // Of the ports that it can use.
  double critical_path = 0;            // The latency of one iteration on its own.

  std::vector<ExplainedChain> chains;   // The slowest first.
  std::vector<Dependence> dependences;  // The whole graph, sorted by `to`. Only if asked for.

  DataDetails data;

  std::vector<WhatIf> what_ifs;  // The bottleneck's first.
  std::vector<Advice> advice;    // The greatest gain first.

  std::optional<Timeline> timeline;
  std::optional<Statistics> statistics;

  std::string name_of(Register reg) const { return register_name(isa, reg, syntax); }
  Mention mention(std::uint32_t index) const;
  std::vector<Mention> mentions(std::span<const std::uint32_t> indices) const;
};

// The parts of an Explanation that take time, and that not every report shows.
struct ExplainOptions {
  bool what_ifs = true;  // And advice.
  bool graph = false;
  std::optional<TimelineLimits> timeline;
  bool short_timeline = false;  // Instead: a few whole iterations, unless the region is large.
  bool statistics = false;
  bool size_curve = false;
  std::size_t threads = 1;  // That a large region may use.
};

RegionSummary identify(const Region& region);  // With nothing that is predicted.
RegionSummary summarize(const Region& region, Predictor& predictor, bool levels = true);

// Without `aids`, no advice changes the source or its flags. `add_nest` completes the summary
// before any advice rests on it, and may use the predictor.
class AdviceAids;
Explanation explain(const Region& region, Predictor& predictor, const ExplainOptions& options = {},
                    AdviceAids* aids = nullptr,
                    const std::function<void(RegionSummary&)>& add_nest = {});

}  // namespace takt
