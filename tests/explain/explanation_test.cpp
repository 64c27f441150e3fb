#include "explain/explanation.h"

#include <algorithm>
#include <numeric>

#include <gmock/gmock.h>

#include "explain/alignment.h"
#include "helpers/explained.h"
#include "helpers/loop.h"
#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "report/wording/phrases.h"

namespace takt {
namespace {

using test::explained;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* dot_product =
    "1: vmovupd (%rdi,%rax), %ymm1\n"
    "vfmadd231pd (%rsi,%rax), %ymm1, %ymm0\n"
    "add $32, %rax\n"
    "cmp %rax, %rdx\n"
    "jne 1b\n";

std::vector<std::size_t> blamed(const Explanation& explanation) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < explanation.instructions.size(); ++index) {
    if (explanation.instructions[index].blamed) indices.push_back(index);
  }
  return indices;
}

TEST(Explanation, BlamesTheChainOfAReduction) {
  const Explanation explanation = explained("znver3", dot_product);
  EXPECT_EQ(explanation.summary.prediction.cycles, 4);
  EXPECT_EQ(cause_text(explanation),
            "bound by a dependence: vfmadd231pd carries %ymm0 to the next iteration (4 cycles)");
  EXPECT_THAT(blamed(explanation), ElementsAre(1));
  EXPECT_EQ(explanation.bounds.front().limit.kind, Bottleneck::dependence);
  ASSERT_EQ(explanation.chains.size(), 2);
  EXPECT_EQ(chain_text(explanation, explanation.chains[1]),
            "add carries %rax to the next iteration");
  EXPECT_THAT(explanation.summary.warnings, IsEmpty());
}

TEST(Explanation, CutsEveryUseOfACarriedValue) {
  const Explanation shifts =
      explained("znver3", "mov %rax, %rdx; shl $13, %rdx; xor %rdx, %rax; imul %rcx, %rax");
  EXPECT_EQ(chain_text(shifts, shifts.chains.at(0)),
            "shl → xor → imul carries %rax to the next iteration");
  EXPECT_EQ(shifts.what_ifs.at(0).cycles, 1);
}

TEST(Explanation, SaysWhenLoadsCountTwice) {
  const auto loads_from = [](int offset) {
    const std::string text = "vmovups " + std::to_string(offset) + "(%rdi), %ymm0";
    return cause_text(explained("skylake", text));
  };
  EXPECT_THAT(loads_from(48), HasSubstr("counts twice, which adds 1"));
  EXPECT_THAT(loads_from(32), testing::Not(HasSubstr("twice")));
}

TEST(Explanation, NamesFirstWhatWeighsMost) {
  EXPECT_THAT(
      cause_text(explained("neoverse-v2", "msub x0, x1, x2, x3; udiv x4, x5, x6", Isa::aarch64)),
      HasSubstr("udiv and msub keep"));
}

TEST(Explanation, DescribesEachInstruction) {
  const Explanation explanation = explained("skylake", dot_product);
  const ExplainedInstruction& multiply_add = explanation.instructions[1];
  EXPECT_EQ(multiply_add.listed.line, 2);
  EXPECT_EQ(multiply_add.uops, 2);  // Un-laminated, for its index.
  EXPECT_EQ(multiply_add.latency, 7 + 4);
  EXPECT_EQ(ports_text(multiply_add), "p23 p01");
  EXPECT_TRUE(multiply_add.on_critical_path);
  EXPECT_NEAR(std::reduce(multiply_add.cost->pressure.begin(), multiply_add.cost->pressure.end()),
              2, 1e-6);
  EXPECT_THAT(explanation.instructions[4].notes, ElementsAre(Note::fused));
  EXPECT_EQ(explanation.uops, 5);
}

TEST(Explanation, GroupsThePortsThatAreUsedAlike) {
  std::vector<std::string> names;
  for (const PortGroup& group : explained("skylake", dot_product).port_groups) {
    names.push_back(group.name);
  }
  EXPECT_THAT(names, ElementsAre("p0", "p1", "p23", "p5", "p6"));
}

TEST(Explanation, BlamesOnlyTheInstructionsThatNeedTheBusiestPort) {
  const Explanation explanation =
      explained("skylake",
                "vpermps %ymm0,%ymm1,%ymm2; vaddps %ymm0,%ymm1,%ymm5; vpermps %ymm0,%ymm1,%ymm3;"
                "vshufps $1,%ymm0,%ymm1,%ymm4");
  EXPECT_EQ(cause_text(explanation),
            "bound by port p5: 2 x vpermps and vshufps keep it busy for 3 cycles");
  EXPECT_THAT(blamed(explanation), ElementsAre(0, 2, 3));
  EXPECT_EQ(lifted_text(explanation, explanation.what_ifs.front()), "the limit of port p5");
  EXPECT_EQ(explanation.what_ifs.front().cycles, 1);
  EXPECT_EQ(next_limit_text(explanation.what_ifs.front()), "issue");
}

TEST(Explanation, ChargesEveryCycleOfAChainThroughMemoryToALink) {
  const Explanation explanation = explained(
      "znver3",
      "1: vmulsd -16(%rdi), %xmm1, %xmm0; vmovsd %xmm0, (%rdi); add $8, %rdi; dec %ecx; jnz 1b");
  const ExplainedChain& chain = explanation.chains.front();
  EXPECT_EQ(chain_text(explanation, chain),
            "vmulsd → vmovsd carries a value through memory over 2 iterations");
  ASSERT_EQ(chain.links.size(), 2);
  EXPECT_EQ(chain.links[0].latency, 3);
  EXPECT_EQ(chain.links[0].latency + chain.links[1].latency, chain.latency);
  EXPECT_EQ(chain.cycles(), explanation.summary.prediction.cycles);
  EXPECT_EQ(lifted_text(explanation, explanation.what_ifs.back()),
            "the dependences through memory");
  EXPECT_GT(explanation.what_ifs.back().speedup, 4);
}

TEST(WhatIf, LiftsLimitsThatTieTogether) {
  const Explanation explanation =
      explained("skylake", "imul %rax, %rax; imul %rbx, %rbx; imul %rcx, %rcx");
  EXPECT_THAT(cause_text(explanation), HasSubstr("2 more chains are as slow"));
  EXPECT_EQ(lifted_text(explanation, explanation.what_ifs.front()),
            "the 3 slowest chains and the limit of port p1");
  EXPECT_EQ(explanation.what_ifs.front().cycles, 0.75);
}

TEST(WhatIf, GetsPastManyLimitsThatTie) {
  const Explanation explanation =
      explained("neoverse-v2",
                "1: add x0, x0, #1; add x3, x3, #1; str x0, [x25]; cmp x26, x0; "
                "ccmp x3, #3, #2, hi; ldurb w4, [x0, #-1]; strb w4, [x9, x3]; b.ls 1b",
                Isa::aarch64);
  EXPECT_GT(explanation.what_ifs.front().speedup, 1.05);
}

TEST(WhatIf, FindsNoGainInALimitThatDoesNotBind) {
  const Explanation explanation = explained("znver3", dot_product);
  ASSERT_EQ(explanation.what_ifs.size(), 5);
  EXPECT_EQ(explanation.what_ifs.front().speedup, 4);
  for (const WhatIf& other : std::span(explanation.what_ifs).subspan(1)) {
    EXPECT_EQ(other.speedup, 1) << lifted_text(explanation, other);
  }
}

TEST(WhatIf, LiftsTheIssueWidthAndTheFrontEndUnderBothEngines) {
  for (const Engine engine : {Engine::bounds, Engine::simulate}) {
    const Explanation nops = explained("skylake", ".rept 12; nop; .endr", Isa::x86_64, engine);
    EXPECT_EQ(cause_text(nops), "bound by the issue width: 12 uops, at 4 a cycle");
    EXPECT_NEAR(nops.what_ifs.front().cycles, 2, 0.05);
    EXPECT_EQ(next_limit_text(nops.what_ifs.front()), "uop cache");

    const Explanation jumps = explained(
        "skylake", "1: jmp 2f; nop; 2: jmp 3f; nop; 3: dec %eax; jnz 1b", Isa::x86_64, engine);
    EXPECT_THAT(cause_text(jumps), HasSubstr("taken branches"));
    EXPECT_EQ(lifted_text(jumps, jumps.what_ifs.front()), "the front-end limit");
    EXPECT_GT(jumps.what_ifs.front().speedup, 1.5);
  }
}

TEST(Explanation, NamesTheInstructionThatStallsAnInOrderCore) {
  const Explanation explanation =
      explained("sifive-u74", "1: ld a1, 0(a0)\nadd a2, a2, a1\naddi a0, a0, 8\nbne a0, a3, 1b",
                Isa::riscv64, Engine::simulate);
  EXPECT_THAT(cause_text(explanation), AllOf(HasSubstr("in-order stalls: add (line 2) holds up"),
                                             HasSubstr("a1 from ld (line 1)")));
  EXPECT_THAT(blamed(explanation), Contains(1));
  EXPECT_NEAR(explanation.what_ifs.front().cycles, 2, 0.05);
}

TEST(Explanation, NamesTheBufferThatEndsTheWindow) {
  const Explanation explanation =
      explained("skylake", "vmovaps (%rdi), %xmm0; .rept 100; vmulps %xmm1, %xmm0, %xmm0; .endr",
                Isa::x86_64, Engine::simulate);
  EXPECT_THAT(
      cause_text(explanation),
      testing::ContainsRegex("out-of-order window \\((scheduler full|no vector register free)"));
  EXPECT_NEAR(explanation.what_ifs.front().cycles, 50, 5);
}

TEST(Explanation, NamesWhatItGuessed) {
  const auto warnings = [](const char* cpu, const char* text) {
    return sentences(explained(cpu, text).summary.warnings);
  };
  EXPECT_THAT(warnings("znver3", "1: call f\ndec %ebx\njnz 1b"),
              Contains(AllOf(HasSubstr("call"), HasSubstr("unseen"))));
  EXPECT_THAT(warnings("znver3", "nop\nrep movsb"),
              Contains(HasSubstr("rep movsb (line 2): the time")));
  EXPECT_THAT(warnings("znver3", "div %rcx"), Contains(HasSubstr("depends on its operands")));
  EXPECT_THAT(sentences(explained("cortex-a72", "fdiv d0, d1, d2", Isa::aarch64).summary.warnings),
              Contains(HasSubstr("values of its")));
  EXPECT_THAT(warnings("znver3", "divsd %xmm1, %xmm0"), IsEmpty());
  EXPECT_THAT(warnings("haswell", "vaddps %zmm0, %zmm1, %zmm2"),
              Contains(AllOf(HasSubstr("vaddps"), HasSubstr("which haswell lacks"))));
}

TEST(Explanation, GivesTheRangeOverALoopsPaths) {
  const Explanation explanation = explained("znver3",
                                            "1: cmp %esi, (%rdi); jle 2f; imul %rax, %rax; imul "
                                            "%rax, %rax; 2: add $4, %rdi; dec %ecx; jnz 1b");
  ASSERT_TRUE(explanation.summary.paths);
  EXPECT_EQ(explanation.summary.paths->count, 2);
  EXPECT_EQ(explanation.summary.paths->most_cycles, 6);
  EXPECT_LT(explanation.summary.paths->fewest_cycles, 3);
}

TEST(Explanation, LeavesAPathWithACallOutOfTheRange) {
  const Explanation explanation = explained(
      "znver3",
      "1: test %eax, %eax; js 2f; imul %rax, %rax; jmp 3f; 2: call f; 3: dec %ecx; jnz 1b");
  const PathRange paths = explanation.summary.paths.value_or(PathRange{});
  EXPECT_EQ(paths.count, 1);
  EXPECT_EQ(paths.with_calls, 1);
  EXPECT_EQ(paths.fewest_cycles, explanation.summary.prediction.cycles);
}

TEST(Explanation, AdmitsThatAHistogramsBinsMayRepeat) {
  const auto warnings = [](const std::string& body) {
    return sentences(explained("znver3", "1:" + body + "; inc %rdi; jnz 1b").summary.warnings);
  };
  EXPECT_THAT(warnings("movzbl (%rdi), %eax; incl (%rsi,%rax,4)"),
              ElementsAre(HasSubstr("taken never to repeat")));
  EXPECT_THAT(warnings("movzbl (%rdi), %eax; mov %ecx, (%rsi,%rax,4)"), IsEmpty());
  EXPECT_THAT(warnings("incl (%rsi,%rdi,4)"), IsEmpty());
  EXPECT_THAT(warnings("incl (%rsi); add %rdi, %rsi"), IsEmpty());
  EXPECT_THAT(warnings("mov (%rax), %rax; incl 8(%rax)"), IsEmpty());
}

TEST(Explanation, GivesTheBytesThatAnIterationAdvancesBy) {
  EXPECT_EQ(explained("znver3", dot_product).bytes, 32);
  EXPECT_EQ(explained("znver3", "1: add (%rdi), %eax; add $4096, %rdi; jnz 1b").bytes, 0);
}

TEST(WhatIf, TellsTheLoopCounterFromAnotherChain) {
  const auto next = [](const std::string& body) {
    return next_limit_text(
        explained("znver3", "1:" + body + "; dec %ecx; jnz 1b").what_ifs.front());
  };
  EXPECT_EQ(next("mulsd %xmm0, %xmm0"), "loop counter");
  EXPECT_EQ(next("sqrtsd %xmm0, %xmm0; .rept 4; imul %rax, %rax; .endr"), "another chain");
}

TEST(Alignment, MovesEveryPathAndKeepsItsJumps) {
  Region region = test::region_of("nop; 1: test %eax, %eax; jz 2f; inc %ebx; 2: dec %ecx; jnz 1b");
  for (const int offset : {37, 0, 63}) {
    align(region, offset);
    EXPECT_EQ(region.block.instructions.front().address % alignment_period, offset);
    EXPECT_EQ(region.block.instructions.back().target, region.block.instructions.front().address);
    EXPECT_EQ(region.other_paths.at(0).instructions.front().address % alignment_period, offset);
  }
}

TEST(Phrases, ReadAsEnglish) {
  EXPECT_EQ(counted(1, "cycle"), "1 cycle");
  EXPECT_EQ(counted(100, "cycle"), "100 cycles");
  EXPECT_EQ(counted(4.0 / 3, "cycle"), "1.33 cycles");
  const std::vector<std::string> names{"a", "b", "c", "d", "e"};
  EXPECT_EQ(listed(std::span(names).first(3)), "a, b and c");
  EXPECT_EQ(listed(names), "a, b, c and 2 others");
}

}  // namespace
}  // namespace takt
