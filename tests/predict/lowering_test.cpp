#include "predict/lowering.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "helpers/loop.h"
#include "mc/cpu_catalog.h"
#include "predict/chains.h"
#include "predict/port_pressure.h"

namespace takt {
namespace {

std::string x86_loop(std::string_view body) { return fmt::format("1: {}; dec %r15; jne 1b", body); }

Bounds bounds_of(std::string_view cpu, std::string_view body, const Assumptions& assumptions = {}) {
  return test::predict(cpu, x86_loop(body), Engine::bounds, assumptions).bounds;
}

double chain_of(std::string_view cpu, std::string_view body) {
  return bounds_of(cpu, body).dependence;
}

// Keeps alive what a LoweredBlock points to.
struct Lowered {
  Lowered(const std::string& cpu, const std::string& text, const Assumptions& assumptions = {})
      : region(test::region_of(text)),
        predictor(mc::load_model({.cpu = cpu}, Isa::x86_64), Engine::bounds, assumptions),
        block(predictor.lower(region.block)) {}

  int slots() const {
    int slots = 0;
    for (const Op& op : block.ops) slots += op.slots;
    return slots;
  }

  Region region;
  Predictor predictor;
  const LoweredBlock& block;
};

TEST(Renaming, FusesACompareWithItsJump) {
  EXPECT_EQ(Lowered("skylake", "1: cmp %rax, %rbx; jb 1b").slots(), 1);
  EXPECT_EQ(Lowered("skylake", "1: cmp %rax, %rbx; js 1b").slots(), 2);
  EXPECT_EQ(Lowered("skylake", "1: cmp %rax, %rbx; nop; jb 1b").slots(), 3);
}

TEST(Renaming, DoesNotFuseAJumpThatStartsALine) {
  EXPECT_EQ(Lowered("haswell", ".fill 61, 1, 0x90; 1: cmp %rax, %rbx; jb 1b").slots(), 2);
}

TEST(Renaming, SplitsAnIndexedLoadFromAThreeOperandInstruction) {
  EXPECT_EQ(Lowered("skylake", "vaddps (%rsi), %ymm1, %ymm0").slots(), 1);
  EXPECT_EQ(Lowered("skylake", "vaddps (%rsi,%rax), %ymm1, %ymm0").slots(), 2);
  EXPECT_EQ(Lowered("znver3", "vaddps (%rsi,%rax), %ymm1, %ymm0").slots(), 1);
}

TEST(Renaming, IdiomsBreakChains) {
  EXPECT_EQ(chain_of("skylake", "imul %rax, %rax; xor %ebx, %eax"), 4);
  EXPECT_EQ(chain_of("skylake", "imul %rax, %rax; xor %eax, %eax"), 1);
  EXPECT_EQ(chain_of("skylake", "imul %rax, %rax; xor %al, %al"), 4);
  EXPECT_EQ(chain_of("skylake", "pmullw %xmm1, %xmm0; pcmpeqd %xmm0, %xmm0"), 1);
}

TEST(Renaming, EliminatedMovesTakeNoTime) {
  EXPECT_EQ(chain_of("znver3", "mov %rax, %rbx; imul %rbx, %rbx; mov %rbx, %rax"), 3);
  EXPECT_EQ(chain_of("sandybridge", "mov %rax, %rbx; imul %rbx, %rbx; mov %rbx, %rax"), 5);
}

TEST(Renaming, FalseDependencesBelongToTheCpu) {
  EXPECT_EQ(chain_of("skylake", "popcnt %rsi, %rax"), 3);
  EXPECT_EQ(chain_of("znver3", "popcnt %rsi, %rax; imul %rax, %rax"), 1);
}

TEST(Renaming, PartialWritesWaitForTheRegister) {
  EXPECT_EQ(chain_of("znver3", "imul %rax, %rax; mov %bl, %al"), 4);
  EXPECT_EQ(chain_of("znver3", "imul %rax, %rax; movzbl %bl, %eax"), 1);
}

TEST(Renaming, HighBytesAreApartUntilMerged) {
  EXPECT_EQ(chain_of("haswell", "add %bl, %al; add %cl, %ah"), 1);
  EXPECT_EQ(chain_of("znver3", "add %bl, %al; add %cl, %ah"), 2);
  EXPECT_GT(Lowered("haswell", "add %cl, %ah; mov %eax, %ebx").slots(), 2);
}

TEST(Renaming, TheCarryFlagPassesAnIncrement) {
  EXPECT_EQ(chain_of("znver3", "adc %rsi, %r8; inc %rax; adc %rsi, %r9"), 2);
  EXPECT_EQ(chain_of("znver3", "adc %rsi, %r8; add $1, %rax; adc %rsi, %r9; add $1, %rbx"), 1);
}

TEST(StackEngine, PopsFormNoChain) {
  const std::string pops = "pop %rsi; pop %rdi; pop %r8; pop %r9; pop %r13";
  EXPECT_NEAR(test::predict("skylake-avx512", pops).cycles, 2.5, 0.01);
  EXPECT_NEAR(test::predict("znver3", pops).cycles, 1.67, 0.01);
}

TEST(StackEngine, AnExplicitUseTakesOneSync) {
  EXPECT_EQ(Lowered("skylake", "push %rax; lea 8(%rbp), %rbx; lea 8(%rbp), %rcx").slots(), 3);
  EXPECT_EQ(Lowered("skylake", "push %rax; lea 8(%rsp), %rbx; lea 8(%rsp), %rcx").slots(), 4);
  EXPECT_EQ(Lowered("skylake", "push %rax; mov %rbp, %rsp").slots(), 2);
}

std::string scale_element(int distance) {
  return fmt::format("vmulsd {}(%rdi,%rax,8), %xmm1, %xmm0; vmovsd %xmm0, (%rdi,%rax,8); inc %rax",
                     -8 * distance);
}

TEST(MemoryDependences, FollowMovingAddresses) {
  EXPECT_EQ(chain_of("znver3", scale_element(1)), 12);
  EXPECT_EQ(chain_of("znver3", scale_element(2)), 6);
  EXPECT_EQ(chain_of("znver3", scale_element(4)), 3);
  EXPECT_EQ(chain_of("znver3", scale_element(0)), 1);
  EXPECT_EQ(chain_of("znver3", scale_element(-1)), 1);
}

TEST(MemoryDependences, FollowFallingAddresses) {
  EXPECT_EQ(chain_of("znver3", "vmulsd 24(%rdi), %xmm1, %xmm0; vmovsd %xmm0, (%rdi); sub $8, %rdi"),
            4);
}

TEST(MemoryDependences, FollowAStrideInARegister) {
  EXPECT_EQ(chain_of("znver3", "vmulsd (%rdi), %xmm1, %xmm0; add %rsi, %rdi; vmovsd %xmm0, (%rdi)"),
            12);
}

TEST(MemoryDependences, FollowCopiedAndReloadedPointers) {
  const std::string_view update = "vmulsd (%rax), %xmm1, %xmm0; vmovsd %xmm0, (%rbx)";
  EXPECT_EQ(chain_of("znver3", fmt::format("mov %rbx, %rax; add $8, %rbx; {}", update)), 12);
  EXPECT_EQ(chain_of("znver3", fmt::format("mov (%rdi), %rax; mov (%rdi), %rbx; {}", update)), 12);
  EXPECT_EQ(chain_of("znver3", fmt::format("mov (%rdi), %rax; mov 8(%rdi), %rbx; {}", update)), 1);
}

TEST(MemoryDependences, FollowACounterInMemory) {
  EXPECT_EQ(chain_of("znver3",
                     "mov -8(%rbp), %rax; vmulsd -16(%rdi,%rax,8), %xmm1, %xmm0;"
                     "vmovsd %xmm0, (%rdi,%rax,8); addq $1, -8(%rbp)"),
            6);
}

TEST(MemoryDependences, UseThePreamble) {
  const std::string loop =
      x86_loop("vmulsd (%rdi,%rax,8), %xmm1, %xmm0; vmovsd %xmm0, (%rsi,%rax,8); inc %rax");
  EXPECT_EQ(test::predict("znver3", "lea 8(%rdi), %rsi;" + loop).bounds.dependence, 12);
  EXPECT_EQ(test::predict("znver3", "lea 8(%rdx), %rsi;" + loop).bounds.dependence, 1);
}

TEST(MemoryDependences, ADataDependentAddressDoesNotRepeat) {
  EXPECT_EQ(chain_of("skylake", "movzbl (%rsi), %eax; incl (%rdi,%rax,4); inc %rsi"), 1);
  EXPECT_GT(chain_of("skylake", "movzbl (%rsi), %eax; incl (%rdi,%rax,4)"), 5);
}

TEST(MemoryDependences, UnrelatedBasesAliasOnlyOnRequest) {
  const std::string_view body = "vmulsd (%rsi), %xmm1, %xmm0; vmovsd %xmm0, (%rdi)";
  EXPECT_EQ(bounds_of("znver3", body).dependence, 1);
  EXPECT_EQ(bounds_of("znver3", body, {.conditions = conditions_with_alias(true)}).dependence, 12);
}

TEST(MemoryDependences, SymbolsAreDistinctObjects) {
  EXPECT_EQ(chain_of("znver3", "vmulsd a(%rip), %xmm1, %xmm0; vmovsd %xmm0, a(%rip)"), 12);
  EXPECT_EQ(chain_of("znver3", "vmulsd a(%rip), %xmm1, %xmm0; vmovsd %xmm0, b(%rip)"), 1);
}

TEST(MemoryDependences, ALaterStoreHidesAnEarlierOne) {
  EXPECT_EQ(
      chain_of("znver3", "vmulsd (%rdi), %xmm1, %xmm0; vmovsd %xmm0, (%rdi); vmovsd %xmm2, (%rdi)"),
      1);
}

TEST(MemoryDependences, TellForwardsApart) {
  const auto kind_of = [](std::string_view body) {
    const Lowered lowered("znver3", x86_loop(body));
    const auto edge = std::ranges::find_if(lowered.block.edges, through_memory, &Edge::kind);
    return edge == lowered.block.edges.end() ? DependenceKind::value : edge->kind;
  };
  EXPECT_EQ(kind_of("mov %rax, (%rdi); mov (%rdi), %rax"), DependenceKind::renamed);
  EXPECT_EQ(kind_of("mov %rax, (%rdi); mov 4(%rdi), %eax"), DependenceKind::forwarded);
  EXPECT_EQ(kind_of("mov %rax, (%rdi); add (%rdi), %rax"), DependenceKind::forwarded);
  EXPECT_EQ(kind_of("mov %rax, (%rsp); add (%rsp), %rax"), DependenceKind::renamed);
  EXPECT_EQ(kind_of("mov %eax, (%rdi); mov (%rdi), %rax"), DependenceKind::failed_forward);
  EXPECT_EQ(kind_of("mov %rax, (%rdi); mov %bl, 1(%rdi); mov (%rdi), %rax"),
            DependenceKind::failed_forward);
  EXPECT_EQ(kind_of("mov %eax, (%rdi); mov 4(%rdi), %eax"), DependenceKind::value);
}

TEST(MemoryDependences, AFailedForwardBlocksWithoutAChain) {
  EXPECT_EQ(chain_of("znver3", "mov %ebx, (%rdi); mov (%rdi), %rax"), 18);
  EXPECT_EQ(chain_of("znver3", "mov (%rdi), %rax; mov %ebx, (%rdi)"), 18);
}

TEST(MemoryDependences, AFailedForwardWaitsForAllBeforeTheStoreToRetire) {
  const std::string reload = "mov %eax, (%rdi); mov (%rdi), %rax";
  EXPECT_EQ(chain_of("znver5", reload), 14);
  EXPECT_EQ(chain_of("znver5", "imul $3, %rax, %rcx; imul %rcx, %rcx;" + reload), 19);
  EXPECT_EQ(chain_of("znver5", "mov %eax, 4(%rdi); .rept 32; nopl 1(%rax); .endr;" + reload), 18);
}

TEST(Dependences, AnExchangeOfX87RegistersJoinsNoChains) {
  // Each sum is added to in every other iteration.
  EXPECT_EQ(chain_of("znver5", "fadd %st(2), %st; fxch %st(1)"), 3);
  EXPECT_EQ(chain_of("znver5", "fadd %st(2), %st; fxch %st(1); fxch %st(1)"), 6);
}

TEST(Dependences, AnEliminatedMoveHidesNoBypass) {
  EXPECT_EQ(
      chain_of("znver5",
               "mulsd %xmm2, %xmm0; movapd %xmm0, %xmm1; addsd %xmm2, %xmm1; movapd %xmm1, %xmm0"),
      6);
}

TEST(Dependences, AMoveFusesOnlyWithWhatOverwritesItsCopy) {
  const auto slots = [](const std::string& text) {
    return 8 * test::predict("znver5", text).bounds.issue;
  };
  EXPECT_EQ(slots("mov %esi, %eax; add %edx, %eax"), 1);
  EXPECT_EQ(slots("mov %esi, %eax; add %eax, %edx"), 2);
  EXPECT_EQ(slots("mov %esi, %eax; add %rdx, %rax"), 2);
}

TEST(MemoryDependences, ARenamedStoreCostsNoWakeUp) {
  const auto ports = [](const std::string& store) {
    return test::predict("znver5", "not %r8; not %r9; mov 8(%rbx), %eax; add $1, %eax;" + store)
        .bounds.ports;
  };
  EXPECT_LT(ports("mov %eax, 8(%rbx)"), ports("mov %eax, 16(%rbx)"));
}

TEST(StoreCommit, GathersStoresToOneBlock) {
  const auto cycles = [](const std::string& text) {
    return test::predict("znver3", text).bounds.memory;
  };
  EXPECT_EQ(cycles("mov %rax, 16(%rdi); mov %rax, 24(%rdi)"), 1);
  EXPECT_EQ(cycles("mov %rax, 24(%rdi); mov %rax, 32(%rdi)"), 2);
  EXPECT_EQ(
      cycles("mov %rax, 24(%rdi); mov %rax, 32(%rdi); mov %rax, 40(%rdi); mov %rax, 48(%rdi)"), 2);
}

TEST(StoreCommit, StallsOnANarrowStoreBetweenOtherBlocks) {
  EXPECT_EQ(test::predict("znver3", "mov %rax, (%rdi); mov %al, 8(%rdi)").bounds.memory, 1);
  EXPECT_EQ(test::predict("znver3", "mov %rax, (%rdi); mov %al, (%rsi)").bounds.memory, 5);
}

TEST(StoreCommit, GoesSinglyBesideARenamedLoad) {
  const std::string stores = "mov %rax, (%rdi); mov %rax, 8(%rdi); mov %al, 16(%rdi);";
  EXPECT_EQ(bounds_of("znver3", stores + "mov (%rsi), %rbx").memory, 1.5);
  EXPECT_EQ(bounds_of("znver3", stores + "mov (%rdi), %rbx").memory, 3);
}

TEST(SplitLoads, CountTwice) {
  EXPECT_EQ(bounds_of("znver3", "vmovups (%rdi), %ymm0; add $32, %rdi").memory, 0.5);
  EXPECT_EQ(bounds_of("znver3", "vmovups 8(%rdi), %ymm0; add $32, %rdi").memory, 0.75);
}

TEST(MemoryDependences, APairOfLoadsReadsTwoStores) {
  const auto chain = [](const std::string& load) {
    const std::string loop =
        "1: str x1, [x0]; str x2, [x0, 8];" + load + "; subs x9, x9, 1; b.ne 1b";
    return test::predict("neoverse-v2", loop).bounds.dependence;
  };
  EXPECT_EQ(chain("ldp x1, x2, [x0]"), chain("ldr x1, [x0]"));
  EXPECT_GT(chain("ldr x1, [x0, 4]"), chain("ldr x1, [x0]"));
}

TEST(Chains, CountThoseThatCloseAfterSeveralIterations) {
  const Lowered lowered(
      "znver3", x86_loop("mov %rax, %rdx; imul $3, %rbx, %rax; mov %rcx, %rbx; imul $5, %rdx, %rcx;"
                         "vaddsd %xmm1, %xmm0, %xmm0"));
  const std::vector<Chain> chains = loop_carried_chains(lowered.block);
  ASSERT_EQ(chains.size(), 3U);
  EXPECT_EQ(chains[0].cycles_per_iteration(), 3);
  EXPECT_EQ(chains[1].latency, 6);
  EXPECT_EQ(chains[1].iterations, 3U);
  EXPECT_EQ(chains[2].cycles_per_iteration(), 1);
}

TEST(Chains, TheCriticalPathRunsThroughTheLoad) {
  const CriticalPath path =
      critical_path(Lowered("znver3", "mov (%rdi), %rax; add %rsi, %rdx; imul %rbx, %rax").block);
  EXPECT_EQ(path.latency, 7);
  EXPECT_EQ(path.latency_by_op, (std::vector<double>{4, 0, 3}));
}

TEST(PortPressure, MakesRoomForUopsWithOnePort) {
  const std::string text = "imul %rsi, %rax; add %rsi, %rbx; add %rsi, %rcx; add %rsi, %rdx";
  EXPECT_NEAR(std::ranges::max(port_pressure(Lowered("skylake", text).block).total), 1, 1e-6);
  const Lowered even("skylake", text, {.even_ports = true});
  EXPECT_NEAR(std::ranges::max(port_pressure(even.block).total), 1.75, 1e-6);
}

TEST(PortPressure, TheEvenSplitSharesAnEitherOrInstruction) {
  const std::string smlal = "smlal v0.4s, v1.4h, v2.4h";
  EXPECT_EQ(test::predict("a64fx", smlal, Engine::bounds, {.even_ports = true}).bounds.ports, 4);
}

TEST(PortPressure, AnEitherOrInstructionTakesTheIdlerPipeWhole) {
  const auto ports = [](const std::string& text) {
    return test::predict("a64fx", text).bounds.ports;
  };
  const std::string smlal = "smlal v0.4s, v1.4h, v2.4h;";
  EXPECT_EQ(ports(smlal), 8);
  EXPECT_EQ(ports(smlal + smlal), 8);
  EXPECT_EQ(ports(smlal + smlal + smlal), 16);
  EXPECT_EQ(ports(smlal + "fdiv d3, d4, d5"), ports("fdiv d3, d4, d5"));
}

// Forms are lowered once, and these share theirs but for one detail.
TEST(Lowering, GivesTheSameWhateverWasLoweredBefore) {
  const auto facts = [](const LoweredBlock& block) {
    std::string text;
    for (const Node& node : block.nodes)
      text += fmt::format("{},{} ", node.latency, node.uop_count);
    for (const Edge& edge : block.edges) {
      text += fmt::format("{}>{},{},{} ", edge.from, edge.to, edge.latency, edge.distance);
    }
    return text;
  };
  Predictor used(mc::load_model({.cpu = "skylake"}, Isa::x86_64), Engine::bounds);
  for (const char* body :
       {"add (%rdi), %rax", "add 8, %rax", "add (%rdi), %rax; mov %rax, (%rdi)",
        "mov %eax, (%rdi); add (%rdi), %rax", "mov (%rax), %rax", "mov (%rax), %rax; inc %ah",
        "popcnt %rax, %rax", "popcnt %rbx, %rax", "cmp %rax, %rbx; jb 2f; 2:", "cmp %rax, %rbx",
        "push %rax; mov %rsp, %rax", "fxch; fadd %st(2)", "fadd %st(2)"}) {
    const Lowered fresh("skylake", x86_loop(body));
    EXPECT_EQ(facts(used.lower(fresh.region.block)), facts(fresh.block)) << body;
  }
}

TEST(Lowering, FollowsAPointerThroughMemory) {
  const char* const body = "mov %rdi, (%rsp); mov (%rsp), %rax; addq $1, (%rdi); addq $1, (%rax)";
  EXPECT_EQ(chain_of("skylake", body), 2 * chain_of("skylake", "addq $1, (%rdi)"));
}

}  // namespace
}  // namespace takt
