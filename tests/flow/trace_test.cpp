#include "flow/trace.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "input/input.h"

namespace takt {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

// The function at the start of a listing, and its first loop that no other holds.
struct Traced {
  explicit Traced(const std::string& text, Isa isa = Isa::x86_64)
      : input(Input::from_contents("t.s", text + '\n', {.listing = {.isa = isa}})) {}

  const LoopTree& tree() const { return *function->tree; }
  CodeAddress start_of(BlockIndex block) const {
    return function->entry.at(tree().graph()[block].address);
  }
  CodeAddress end_of(BlockIndex block) const {
    return function->entry.at(tree().graph()[block].last);
  }

  Trace loop(const TraceOptions& options = {}) {
    const auto outermost = std::ranges::find(tree().loops(), no_loop, &Loop::parent);
    return maker.trace({start_of(outermost->header)}, conditions, options);
  }
  Trace with_trips(double trips) {
    conditions.trips.elsewhere = {trips, ConditionOrigin::option};
    return loop();
  }
  void observe(BlockIndex from, const std::vector<std::pair<BlockIndex, double>>& ways,
               double mispredicted = 0) {
    Destinations given{.mispredicted = mispredicted};
    for (const auto& [to, frequency] : ways) given.shares.push_back({start_of(to), frequency});
    conditions.branches.offer(end_of(from), {given, ConditionOrigin::profile});
  }
  // How often an iteration runs a block.
  double runs(const Trace& trace, BlockIndex block) const {
    double sum = 0;
    for (const TraceStep& step : trace.steps) sum += step.place == end_of(block) ? step.weight : 0;
    return sum / trace.iterations;
  }

  Input input;
  std::unique_ptr<Code> code = input.code();
  std::shared_ptr<const FunctionFlow> function = code->function_at({});
  TraceMaker maker{*code, input.isa()};
  Conditions conditions;
};

std::vector<double> inner_trips(const Trace& trace) {
  std::vector<double> trips;
  for (std::size_t i = 1; i < trace.parts.size(); ++i) trips.push_back(trace.parts[i].trips());
  return trips;
}

const std::string vectorised_rows = R"(
f: mov %rdx, %r8; and $-8, %r8
.Lrow: xor %eax, %eax; cmp $7, %rdx; jbe .Lrest
.Lwide: vpaddd (%rdi,%rax,4), %ymm0, %ymm0; add $8, %rax; cmp %r8, %rax; jne .Lwide
  cmp %rdx, %rax; je .Lnext
.Lrest: add (%rdi,%rax,4), %ecx; inc %rax; cmp %rdx, %rax; jne .Lrest
.Lnext: lea (%rdi,%rdx,4), %rdi; dec %rsi; jne .Lrow
  ret)";

TEST(Trace, AnOuterCounterDecidesNoBranchAndAConstantDoes) {
  const auto instructions = [](std::string_view step) {
    Traced nest(fmt::format(R"(
f: xor %ebx, %ebx
1: mov %rsi, %rcx
2: test %rbx, %rbx; je 3f; imul %rax, %rax
3: dec %rcx; jne 2b
  {}; dec %rdx; jne 1b
  ret)",
                            step));
    const Nest inner{nest.start_of(nest.tree().loops().back().header)};
    return nest.maker.trace(inner, {}, {.enters_looping_callees = false}).steps.size();
  };
  EXPECT_EQ(instructions("add $4096, %rbx"), 5U);
  EXPECT_EQ(instructions("nop"), 4U);
}

TEST(Trace, ASearchWithAFarLimitMakesTheAssumedTrips) {
  Traced search(R"(
f: xor %eax, %eax
1: inc %rax; cmp $5000, %rax; je 2f; cmpb $0, (%rdi,%rax); jne 1b
2: add %rax, %rdi; dec %rsi; jne f
  ret)");
  EXPECT_THAT(inner_trips(search.loop()), ElementsAre(DoubleNear(100, 1e-6)));
}

TEST(Trace, TripsAreTheSourcesSoTheGuardsAndTheRemainderFollow) {
  Traced rows(vectorised_rows);
  EXPECT_THAT(inner_trips(rows.with_trips(43)), ElementsAre(5, 3));
  EXPECT_THAT(inner_trips(rows.with_trips(16)), ElementsAre(2));
  EXPECT_THAT(inner_trips(rows.with_trips(6)), ElementsAre(6));
  const Trace huge = rows.with_trips(8'000'005);
  EXPECT_THAT(inner_trips(huge), ElementsAre(DoubleNear(1e6, 1e-3), 5));
  EXPECT_LT(huge.steps.size(), 1000U);
}

TEST(Trace, FindsCountsInMemoryAndBetweenPointers) {
  for (const std::string row : {
           "movq $0, -8(%rbp); jmp 2f; 1: addq $1, -8(%rbp);"
           "2: mov -8(%rbp), %rax; cmp -16(%rbp), %rax; jl 1b",
           "mov (%rdi), %rax; mov 8(%rdi), %rdx; 1: add $4, %rax; cmp %rdx, %rax; jne 1b",
           "mov %rdx, %rax; mov (%rdi), %rdx; 1: inc %rax; cmp %rdx, %rax; jl 1b",
           "call strlen; 1: sub $1, %rax; jne 1b",
       }) {
    Traced rows(fmt::format("f: nop; .Lrow: {}; add $16, %rdi; dec %rbx; jne .Lrow; ret", row));
    EXPECT_THAT(inner_trips(rows.with_trips(37)), ElementsAre(37)) << row;
  }
}

TEST(Trace, EachRowOfASparseMatrixStartsWhereTheLastEnded) {
  Traced rows(R"(
f: mov (%rdi), %edx
.Lrow: mov %edx, %eax; mov 4(%rdi), %edx; mov %edx, %ecx; sub %eax, %ecx; and $3, %ecx; je .Lfour
.Lone: inc %eax; dec %ecx; jne .Lone
.Lfour: add $4, %eax; cmp %edx, %eax; jne .Lfour
  add $4, %rdi; dec %rsi; jne .Lrow
  ret)");
  EXPECT_THAT(inner_trips(rows.with_trips(43)), ElementsAre(3, 10));
}

TEST(Trace, ACountThatTheCodeFixesBeatsTheOption) {
  Traced x86("f: nop; 1: mov $1000, %ecx; 2: dec %ecx; jne 2b; dec %rsi; jne 1b; ret");
  Traced arm(
      "f: nop\n1: mov x2, #0\n2: add x2, x2, #1\ncmp x2, #1000\nb.lt 2b\n"
      "subs x1, x1, #1\nb.ne 1b\nret",
      Isa::aarch64);
  for (Traced* rows : {&x86, &arm}) {
    const Trace trace = rows->with_trips(3);
    EXPECT_THAT(inner_trips(trace), ElementsAre(DoubleNear(1000, 1e-6)));
    EXPECT_EQ(trace.parts[1].origin, ConditionOrigin::proved);
  }
}

TEST(Trace, ACountThatFollowsTheOuterCounterIsNotFixed) {
  Traced triangle(
      "f: xor %edx, %edx; 1: xor %ecx, %ecx; 2: inc %rcx; cmp %rdx, %rcx; jle 2b;"
      "inc %rdx; cmp %rsi, %rdx; jne 1b; ret");
  const Trace trace = triangle.with_trips(20);
  EXPECT_THAT(inner_trips(trace), ElementsAre(20));
  EXPECT_EQ(trace.mispredictions, 1);
}

TEST(Trace, TellsBranchesOnDataFromThoseOnCounters) {
  Traced loop(
      "f: xor %ecx, %ecx; 1: test $3, %cl; jne 2f; nop; 2: cmpb $0, (%rdi,%rcx); js 3f; nop;"
      "3: cmpb $0, (%rdx); js 4f; nop; 4: inc %rcx; cmp %rsi, %rcx; jne 1b; ret");
  const Trace trace = loop.loop({.coin_flips = true});
  EXPECT_THAT(trace.data_branches, ElementsAre(loop.end_of(3)));
  EXPECT_NEAR(loop.runs(trace, 2), 0.25, 0.01);
  EXPECT_NEAR(loop.runs(trace, 4), 0.5, 0.02);
  EXPECT_NEAR(trace.mispredictions, 0.5, 1e-9);
}

TEST(Trace, AFewTypicalIterationsWeighAsMuchAsAll) {
  Traced loop(
      "f: nop; 1: cmpb $0, (%rdi); js 2f; .fill 40, 1, 0x90; 2: cmpb $0, 1(%rdi); js 3f;"
      ".fill 7, 1, 0x90; 3: add $2, %rdi; cmp %rsi, %rdi; jne 1b; ret");
  const auto length = [](const Trace& trace) {
    double sum = 0;
    for (const TraceStep& step : trace.steps) sum += step.weight;
    return sum / trace.iterations;
  };
  const Trace all = loop.loop({.coin_flips = true});
  const Trace few = loop.loop({.coin_flips = true, .kept_instructions = 100});
  EXPECT_GE(few.steps.size(), 100U);
  EXPECT_LT(few.steps.size(), 160U);
  EXPECT_NEAR(length(few), length(all), 1e-9);
  EXPECT_NEAR(length(few), 7 + 47 / 2.0, 1);
  EXPECT_EQ(few.mispredictions, all.mispredictions);
}

TEST(Trace, FollowsAProfilesTripsEdgesAndExits) {
  Traced rows(
      "f: nop; .Lrow: nop; .Lcell: cmpb $0, (%rdi); je .Lfound; inc %rdi; dec %rcx;"
      "jne .Lcell; jmp .Lnext; .Lfound: nop; .Lnext: dec %rsi; jne .Lrow; ret");
  for (const double trips : {2.5, 500.0}) {
    const double found = 0.25 / trips;
    const double ended = 0.75 / (trips - 0.25);
    rows.conditions.trips.offer(rows.start_of(2), {trips, ConditionOrigin::profile});
    rows.observe(2, {{3, 1 - found}, {5, found}}, found);
    rows.observe(3, {{2, 1 - ended}, {4, ended}});
    const Trace trace = rows.loop({.instructions = 40'000});
    EXPECT_NEAR(trace.parts.at(1).trips() / trips, 1, 0.05) << trips;
    EXPECT_NEAR(rows.runs(trace, 5), 0.25, 0.08) << trips;
    EXPECT_NEAR(trace.mispredictions, 0.25, 0.08) << trips;
  }
}

TEST(Trace, NamesTheCallsThatItLeavesOut) {
  Traced loop(
      "f: nop; 1: call g; dec %rbx; jne 1b; ret\n"
      ".type g, @function; g: call g; jmp memcpy@PLT");
  const Trace trace = loop.loop();
  ASSERT_EQ(trace.omitted_calls.size(), 2U);
  EXPECT_EQ(trace.omitted_calls[0].reason, OmittedCall::Reason::recursive);
  EXPECT_EQ(trace.omitted_calls[1].symbol, "memcpy");
}

RC_GTEST_PROP(TraceProperty, AnyGraphGivesABoundedTraceThatFollowsItsEdges, ()) {
  const int count = *rc::gen::inRange(2, 24);
  const std::vector<std::string> work{"mov $5, %ecx", "dec %ecx",      "cmp (%rdi), %ecx",
                                      "add $8, %rdi", "test $1, %dil", "cmp %rsi, %rdi"};
  std::string text = "f:";
  for (int i = 0; i < count; ++i) {
    text += fmt::format(".L{}: {}; jne .L{}\n", i, *rc::gen::elementOf(work),
                        *rc::gen::resize(100, rc::gen::inRange(0, count)));
  }
  Traced traced(text + "ret");
  const Trace trace =
      traced.maker.trace({traced.function->entry, false}, {},
                         {.coin_flips = *rc::gen::arbitrary<bool>(), .instructions = 256});
  RC_ASSERT(trace.steps.size() < 4096U);
  const std::vector<Instruction>& code = trace.block.instructions;
  for (std::size_t i = 1; i < code.size(); ++i) {
    const std::uint64_t here = code[i].address;
    RC_ASSERT(here == code[i - 1].end() || here == code[i - 1].target || here == 0);
  }
}

}  // namespace
}  // namespace takt
