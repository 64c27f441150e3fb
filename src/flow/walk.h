#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "flow/dice.h"
#include "flow/evaluator.h"
#include "flow/outline.h"
#include "flow/trace.h"

namespace takt {

// The outlines of an input's functions. Each stays where it is until the next trim(), which drops
// those that were not used lately.
class Outlines {
 public:
  Outlines(Code& code, Isa isa) : code(code), isa(isa) {}

  Outline& at(CodeAddress place);
  void trim();

  Code& code;
  Isa isa;

 private:
  struct Kept {
    Outline outline;
    std::size_t last_use = 0;
  };
  std::map<CodeAddress, Kept> by_entry_;
  std::size_t trims_ = 0;
};

// Runs a nest for TraceMaker. trace.cpp starts and ends it, walk.cpp follows its calls and
// branches, and walk_loops.cpp counts its trips.
class Walk {
 public:
  Walk(Outlines& outlines, Nest nest, const Conditions& conditions, const TraceOptions& options);

  // Gives false if it outgrew its room, so that some loops or callees were cut short.
  bool run();
  Trace finish();

 private:
  struct Step : TraceStep {
    const Instruction* instruction = nullptr;
    double miss_rate = 0;
    bool enters_callee = false;
  };
  // The start of a trip or a call.
  struct Start {
    std::uint32_t part = 0;
    bool is_entry = false;
    double weight = 1;
  };
  // The last comparison of one of a loop's exits.
  struct ExitTest {
    const Instruction* jump = nullptr;
    std::int64_t difference = 0;
    std::int64_t trip = 0;
  };
  // The trips that are to stand for the rest.
  struct Sample {
    Interpreter before;
    std::size_t step = 0;
    std::size_t start = 0;
    std::int64_t trip = 0;
  };

  // A loop that has been entered and not yet left.
  struct Run {
    enum class Rule : std::uint8_t {
      endless,   // The root.
      assumed,   // It makes `wanted` trips, unless the code fixes another count.
      given,     // It makes `wanted` trips.
      by_edges,  // The frequencies of its exits decide.
    };
    LoopIndex loop = no_loop;
    std::uint32_t part = 0;
    Rule rule = Rule::assumed;
    std::int64_t wanted = 1;
    // If above 1, its edges take over at its last trips, with the exits this much likelier.
    double exit_bias = 1;
    std::int64_t trip = 1;
    std::optional<std::int64_t> count;  // That the code fixes.
    bool has_fixed_exit = false;
    bool has_open_exit = false;  // A plain one that the code does not decide.
    SmallVector<ExitTest, 2> tests;

    std::size_t first_step = 0;
    std::size_t last_start = 0;
    double branches_before = 0;
    double sample_branches = 0;
    std::optional<Sample> sample;
    std::int64_t skipped = 0;  // Trips for which no sample stands yet.
    bool inner_counts_vary = false;
  };

  // A function that has been entered and not yet left.
  struct Frame {
    Outline& outline;
    BlockIndex entry = 0;
    std::uint32_t part = 0;
    const Frame* jumped_from = nullptr;  // To which a cold part goes back.
    std::vector<Run> runs;               // The outermost first.
    int vector_elements = 1;             // Of the loop that was left last.

    std::uint32_t inner_part() const { return runs.empty() ? part : runs.back().part; }
  };

  // How a frame ends: at a return, unless it says otherwise.
  struct Ending {
    std::optional<CodeAddress> resumes;
    bool lacks_return = false;  // A function that is not followed does the returning.
  };

  // The last instruction of a block.
  struct Branch {
    BlockIndex from = 0;
    const Instruction* jump = nullptr;
    std::size_t step = 0;
    CodeAddress place;
    const Condition<Destinations>* given = nullptr;
    std::optional<Comparison> comparison;
    BlockIndex decided = no_block;
    bool is_data = false;

    bool is_given() const {
      return given->origin >= ConditionOrigin::option && !given->value.shares.empty();
    }
  };

  // trace.cpp
  bool runs_one_loop() const;
  bool has_no_choice();
  void survey();
  void begin_survey();
  void lead_in();
  void leap(LoopIndex loop, const Interpreter& before, const std::vector<bool>& skip);
  void iterate();
  void keep_typical_iterations();

  // walk.cpp
  Ending run_frame(Frame& frame);
  Branch run_block(Frame& frame, BlockIndex index);
  void call(Frame& frame, const Instruction& instruction);
  std::optional<CodeAddress> callee_of(Frame& frame, const Instruction& instruction);
  void run_stub(const Frame& frame, CodeAddress stub);
  bool may_enter(CodeAddress place, CodeAddress callee);
  Ending run_callee(Frame& from, CodeAddress place, CodeAddress callee, bool is_jump);
  std::optional<CodeAddress> jump_away(Frame& frame, const Branch& branch);
  BlockIndex choose(Frame& frame, const Branch& branch);
  static bool is_given_table(const Frame& frame, const Branch& branch);
  bool may_go(const Frame& frame, const Branch& branch, BlockIndex to) const;
  std::size_t draw(CodeAddress place, int purpose, std::span<const double> weights);
  void mispredict(std::size_t step, double rate);
  std::uint32_t part_for(std::uint32_t parent, TracePart::Kind kind, CodeAddress from,
                         const Outline& outline, CodeAddress entry);

  // walk_loops.cpp
  void move_to(Frame& frame, const Branch* branch, BlockIndex to);
  void enter_loop(Frame& frame, LoopIndex loop);
  void leave_loop(Frame& frame, const Branch& branch);
  void next_trip(Run& run);
  void observe_exit(Frame& frame, const Branch& branch);
  std::optional<BlockIndex> due_exit(Frame& frame, const Branch& branch);
  double miss_rate_of(const Frame& frame, const Branch& branch, BlockIndex to);
  bool is_full() const { return steps_.size() > room_; }

  Outlines& outlines_;
  Nest nest_;
  const Conditions& conditions_;
  TraceOptions options_;
  std::size_t room_;
  Outline& root_;
  BlockIndex entry_;
  Evaluator evaluator_;
  Dice dice_;

  bool surveys_ = false;
  bool found_count_ = false;
  bool has_drawn_ = false;
  bool is_periodic_ = false;
  bool is_cut_short_ = false;
  double taken_branches_ = 0;
  std::vector<CodeAddress> callers_;
  std::vector<bool> visited_;  // The root's blocks, in a survey.
  std::vector<Step> steps_;
  std::vector<Start> starts_;
  std::vector<std::size_t> iteration_ends_;  // In steps_.
  std::map<std::tuple<std::uint32_t, CodeAddress, CodeAddress, TracePart::Kind>, std::uint32_t>
      part_numbers_;
  std::map<std::uint32_t, std::int64_t> last_counts_;  // By part: of those that the code fixed.
  std::set<std::uint32_t> stepping_parts_;             // Loops with an exit that tests a counter.
  std::set<CodeAddress> data_branches_;
  std::map<CodeAddress, BlockIndex> periodic_ways_;
  Trace trace_;
};

}  // namespace takt
