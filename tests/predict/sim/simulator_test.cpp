#include "predict/sim/simulator.h"

#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "helpers/loop.h"
#include "mc/cpu_catalog.h"
#include "predict/sim/statistics.h"
#include "predict/sim/timeline.h"
#include "report/simulation_text.h"
#include "support/error.h"

namespace takt {
namespace {

using testing::HasSubstr;

// A core that is simple enough to work out on paper.
constexpr const char* paper_core = R"(
format = 1
table = "none"
features = "skylake"
source = "placeholder"
fusion = []
[ports]
names = ["p0", "p1", "p2", "p3", "ld", "st"]
units = ["div"]
[[instruction]]
uops = "p0123"
latency = 1
[[instruction]]
opcodes = "IMUL64rr IMUL64rri8"
uops = "p1"
latency = 3
[[instruction]]
opcodes = "VDIVSDrr*"
uops = "p0 + div:4.5"
latency = 13
[[instruction]]
opcodes = "VADDSDrr*"
latency = 2.5
[[instruction]]
when = ["transfer"]
uops = ""
latency = 0
load_uops = "ld"
load_latency = 4
store_address_uops = "st"
store_data_uops = ""
slots = 1
[[instruction]]
opcodes = "NOOP MOV64rr"
unless = ["transfer"]
eliminated = true
[back_end]
issue_width = 4
)";

// Some x86 code on the paper core, with more lines for its [back_end] table.
class PaperRun {
 public:
  explicit PaperRun(const std::string& code, const std::string& back_end = "")
      : region_(test::region_of(code)),
        predictor_(mc::parse_model(paper_core + back_end, "paper.toml"), Engine::simulate),
        lowered(predictor_.lower(region_.block)),
        prediction(predictor_.predict(lowered)) {}

  std::string timeline(TimelineLimits limits) const {
    Predictor predictor = predictor_.clone();
    return timeline_text(explain(region_, predictor, {.what_ifs = false, .timeline = limits}),
                         predictor.cpu());
  }

 private:
  Region region_;
  Predictor predictor_;

 public:
  const LoweredBlock& lowered;
  Prediction prediction;
};

constexpr const char* three_multiplies =
    "imul $3, %rdi, %rax; imul $3, %rax, %rax; imul $3, %rax, %rax";

TEST(Simulator, ReportsABoundThatTheCoreReaches) {
  const PaperRun chain("imul %rax, %rax");
  EXPECT_DOUBLE_EQ(chain.prediction.cycles, 3);
  EXPECT_EQ(chain.prediction.bottleneck, Bottleneck::dependence);
  EXPECT_DOUBLE_EQ(PaperRun("nop; nop; nop").prediction.cycles, 0.75);
}

TEST(Simulator, AStoreYieldsTheBusThatItSharesWithAChain) {
  const std::string loop =
      "1: vfmadd231sd (%rsi), %xmm1, %xmm0; vmovsd %xmm0, (%rdi); dec %ecx; jnz 1b";
  EXPECT_EQ(test::predict("znver3", loop, Engine::simulate).cycles, 4);
}

TEST(Simulator, KeepsFractionsOfCycles) {
  EXPECT_NEAR(summarize_run(PaperRun("vdivsd %xmm0, %xmm1, %xmm2").lowered, 1000).cycles, 4500, 15);
  EXPECT_NEAR(summarize_run(PaperRun("vaddsd %xmm0, %xmm0, %xmm0").lowered, 1000).cycles, 2500, 5);
}

TEST(Simulator, StopsWhenTheStateRepeats) {
  const PaperRun run("inc %rax; inc %rbx; nop; nop; nop");
  const SteadyState steady = Simulator().steady_state(run.lowered, run.prediction.bounds);
  EXPECT_EQ(steady.period, 4);  // Twenty slots fill five groups.
  EXPECT_LT(steady.iterations, 12);
}

TEST(Simulator, NeedsNoRunWherePortsAndChainsHaveTimeToSpare) {
  const PaperRun run("inc %rax; nop; nop; nop; nop; nop; nop");
  const SteadyState steady = Simulator().steady_state(run.lowered, run.prediction.bounds);
  EXPECT_EQ(steady.cycles, 1.75);
  EXPECT_EQ(steady.iterations, 0);
}

TEST(Simulator, IsSlowedByAFullLoadBuffer) {
  const PaperRun run("mov (%rdi), %rax", "load_buffer = 5\nload_buffer_delay = 9");
  const SteadyState steady = Simulator().steady_state(run.lowered, run.prediction.bounds);
  EXPECT_EQ(steady.cycles, 3);  // Fifteen cycles for each of five entries.
  EXPECT_EQ(steady.bottleneck, Bottleneck::window);
}

// A full buffer lets loads through in bursts, each of which keeps the pace of the cache.
TEST(Simulator, TakesNoBurstForTheSteadyPace) {
  const char* const chase = "mov (%rbp), %rax; movzbl (%rax), %eax";
  EXPECT_NEAR(test::predict("znver3", chase, Engine::simulate).cycles, 0.78, 0.02);
}

// A load holds each buffer for 7 cycles: rename, 4 to load, completion and retirement.
TEST(Simulator, EachBufferLimitsTheOverlap) {
  for (const char* buffer : {"reorder_buffer = 2", "load_queue = 2", "integer_registers = 18"}) {
    const PaperRun run("mov (%rdi), %rax", buffer);
    EXPECT_DOUBLE_EQ(run.prediction.cycles, 3.5) << buffer;
    EXPECT_EQ(run.prediction.bottleneck, Bottleneck::window) << buffer;
  }
  EXPECT_DOUBLE_EQ(PaperRun("mov %rax, (%rdi)", "store_queue = 1").prediction.cycles, 4);
  EXPECT_DOUBLE_EQ(PaperRun(three_multiplies, "scheduler = 1").prediction.cycles, 8);
  EXPECT_DOUBLE_EQ(PaperRun(three_multiplies).prediction.cycles, 3);
}

TEST(Simulator, TwoResultsDoNotLeaveOnePortTogether) {
  // The last lea is ready two cycles after the multiplication began, and bound to its port.
  const std::string code =
      "lea 1(%rdi), %rbx; imul $3, %rdi, %rax; lea 1(%rbx), %rbx; nop; nop; nop; nop; nop;"
      "lea 1(%rdi), %rcx; lea 1(%rdi), %rcx; lea 1(%rbx), %rbx";
  const auto last_row = [&](const std::string& more) {
    const PaperRun run(code, "port_binding = \"rotating\"\n" + more);
    return record_timeline(run.lowered, {1, 0}).rows.back();
  };
  EXPECT_EQ(last_row("").executed, 4);
  EXPECT_EQ(last_row("one_result_per_port = true").executed, 5);
}

TEST(Simulator, RetirementHasAWidth) {
  EXPECT_DOUBLE_EQ(PaperRun("nop; nop", "retire_width = 1\nreorder_buffer = 32").prediction.cycles,
                   2);
}

TEST(Simulator, BindingPortsBlindlyCostsCycles) {
  const std::string code = "add $1, %r15; lea 1(%r15), %rax; cmp %rax, %r12";
  EXPECT_DOUBLE_EQ(PaperRun(code, "scheduler = 40").prediction.cycles, 1);
  // Each add is four uops after the cmp that is ready with it, and so has the same port.
  const PaperRun blind(code, "scheduler = 40\nport_binding = \"rotating\"");
  EXPECT_NEAR(blind.prediction.cycles, 1.5, 0.01);
  EXPECT_EQ(blind.prediction.bottleneck, Bottleneck::scheduling);
}

TEST(Simulator, AnInOrderCoreWaitsForEachOperand) {
  const PaperRun run(three_multiplies, "in_order = true");
  EXPECT_DOUBLE_EQ(run.prediction.cycles, 7);
  EXPECT_EQ(run.prediction.bottleneck, Bottleneck::in_order);
}

TEST(Simulator, NamesTheBottleneckOfRealInOrderCores) {
  const std::string arm = "ldr d0, [x1]; fmul d0, d0, d1; fadd d0, d0, d2; str d0, [x2]";
  const std::string riscv = "fld fa0, 0(a1); fmul.d fa0, fa0, fa1; fadd.d fa0, fa0, fa2";
  for (const auto& [cpu, code] : {std::pair{"cortex-a55", arm},
                                  {"cortex-a510", arm},
                                  {"sifive-u74", riscv},
                                  {"sifive-x280", riscv}}) {
    const Prediction prediction = test::predict(cpu, code, Engine::simulate);
    EXPECT_EQ(prediction.bottleneck, Bottleneck::in_order) << cpu;
    EXPECT_GT(prediction.cycles, 2 * prediction.bounds.cycles()) << cpu;
  }
}

TEST(Simulator, SurvivesAnEnormousLatency) {
  const PaperRun run("# LLVM-MCA-LATENCY 50000\nadd %rax, %rax");
  EXPECT_DOUBLE_EQ(run.prediction.cycles, 50'000);
  EXPECT_NEAR(summarize_run(run.lowered, 100).cycles, 5e6, 5);
  EXPECT_THROW(record_timeline(run.lowered, {0, 0}), Error);
}

TEST(Timeline, ShowsEachStepAndWhatItWaitedFor) {
  const PaperRun run("imul %rax, %rax; imul $3, %rdi, %rbx; mov %rax, %rcx");
  EXPECT_THAT(run.timeline({2, 0}), HasSubstr(R"(
[0,0]     DeeeER  .   imul %rax, %rax
[0,1]     D=eeeER .   imul $3, %rdi, %rbx   <- port p1
[0,2]     D-----R .   mov %rax, %rcx
[1,0]     D===eeeER   imul %rax, %rax       <- %rax from [0,0]
)"));
  const Timeline timeline = record_timeline(run.lowered, {2, 0});
  EXPECT_DOUBLE_EQ(timeline.waits[0].in_scheduler, 2.5);
  EXPECT_DOUBLE_EQ(timeline.waits[0].while_ready, 0);
  EXPECT_DOUBLE_EQ(timeline.waits[1].while_ready, 1);
  EXPECT_EQ(timeline.rows[2].issued, std::nullopt);
}

TEST(Timeline, NamesTheStoreAndTheBuffer) {
  const PaperRun run("imul %rax, %rax; mov %rax, (%rdi); mov (%rdi), %rbx", "reorder_buffer = 3");
  const std::string text = run.timeline({2, 0});
  EXPECT_THAT(text, HasSubstr("<- store [0,1]"));
  EXPECT_THAT(text, HasSubstr("<- reorder buffer full"));
}

TEST(Timeline, ShowsARowThatRetiresInCycleZeroAndCutsOnlyThosePastTheLimit) {
  const PaperRun run("nop; add %rbx, %rbx; imul %rax, %rax", "in_order = true");
  const Timeline timeline = record_timeline(run.lowered, {.iterations = 3, .cycles = 6});
  std::vector<Cycle> retired;
  for (const Execution& row : timeline.rows) retired.push_back(row.retired);
  EXPECT_THAT(retired, testing::ElementsAre(0, 1, 3, 3, 3));
  EXPECT_EQ(timeline.rows_cut, 4U);
  EXPECT_EQ(timeline.waits[2].executions, 3U);

  const std::string text = run.timeline({.iterations = 3, .cycles = 6});
  EXPECT_THAT(text, HasSubstr("[0,0]     D  .   nop\n[0,1]     DE .   add"));
  EXPECT_THAT(text, HasSubstr("leaves out 4 rows"));
  EXPECT_THAT(run.timeline({.iterations = 3, .cycles = 0}), testing::Not(HasSubstr("limit")));
}

TEST(Timeline, ZeroLiftsALimit) {
  const PaperRun run("imul %rax, %rax");
  EXPECT_EQ(record_timeline(run.lowered, {0, 0}).rows.size(), 100U);
  EXPECT_EQ(record_timeline(run.lowered, {0, 12}).rows.size(), 3U);
  EXPECT_TRUE(record_timeline(run.lowered, {1, 1}).rows.empty());
  EXPECT_THROW(record_timeline(run.lowered, {-1, 0}), Error);
}

TEST(SimulationStatistics, CountStallsAndBuffers) {
  const PaperRun run("imul %rax, %rax", "reorder_buffer = 8\nscheduler = 20");
  const Statistics statistics = gather_statistics(run.lowered, 100);
  EXPECT_EQ(statistics.run.cycles, 303);
  EXPECT_THAT(statistics.issued, testing::ElementsAre(203, 100));
  EXPECT_THAT(statistics.dispatched, testing::ElementsAre(209, 92, 0, 0, 2));
  EXPECT_EQ(statistics.reorder_buffer.most, 8);
  EXPECT_EQ(statistics.integer_registers.allocations, 100U);
  // The last instruction enters when the 92nd has retired, and two cycles went to full groups.
  EXPECT_EQ(statistics.stalled(Stall::reorder_buffer), 3 * 92 + 3 - 2);
  EXPECT_EQ(statistics.pressure.registers, statistics.pressure.cycles);
  EXPECT_THAT(statistics_text(statistics), testing::ContainsRegex("reorder buffer full +277"));
}

}  // namespace
}  // namespace takt
