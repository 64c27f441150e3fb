#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "flow/addresses.h"
#include "flow/call_graph.h"
#include "flow/loop_tree.h"
#include "flow/paths.h"
#include "helpers/regions.h"
#include "input/input.h"

namespace takt {
namespace {

using testing::ElementsAre;

// Whether `to` can be reached from `from`, in no steps too, without passing through `avoided`.
bool reaches(const FlowGraph& graph, BlockIndex from, BlockIndex to, BlockIndex avoided) {
  std::set<BlockIndex> seen{avoided};
  std::vector<BlockIndex> pending{from};
  while (!pending.empty()) {
    const BlockIndex block = pending.back();
    pending.pop_back();
    if (!seen.insert(block).second) continue;
    if (block == to) return true;
    pending.insert(pending.end(), graph[block].successors.begin(), graph[block].successors.end());
  }
  return false;
}

using BlockSets = std::set<std::set<std::uint64_t>>;

// Straight from the definition, by dominators. Nothing if the graph is irreducible.
std::optional<BlockSets> natural_loops(const FlowGraph& graph) {
  std::vector<std::set<std::uint64_t>> loops(graph.size());
  FlowGraph forward(graph.size());
  for (BlockIndex latch = 0; latch < graph.size(); ++latch) {
    for (const BlockIndex header : graph[latch].successors) {
      if (reaches(graph, 0, latch, header)) {
        if (reaches(forward, header, latch, no_block)) return std::nullopt;
        forward[latch].successors.push_back(header);
        continue;
      }
      for (BlockIndex block = 0; block < graph.size(); ++block) {
        if (block == header || reaches(graph, block, latch, header)) loops[header].insert(block);
      }
    }
  }
  std::erase_if(loops, [](const auto& loop) { return loop.empty(); });
  return BlockSets(loops.begin(), loops.end());
}

RC_GTEST_PROP(LoopFinder, AgreesWithDominators, ()) {
  const auto count = *rc::gen::inRange<BlockIndex>(1, 10);
  const auto any_below = [](BlockIndex end) {
    return *rc::gen::resize(100, rc::gen::inRange<BlockIndex>(0, end));
  };
  FlowGraph graph(count);
  for (BlockIndex block = 0; block < count; ++block) {
    graph[block].address = block;
    if (block > 0) graph[any_below(block)].successors.push_back(block);
    if (any_below(2) == 0) graph[block].successors.push_back(any_below(count));
  }
  const std::optional<BlockSets> expected = natural_loops(graph);
  const LoopTree tree(graph);
  BlockSets found;
  for (LoopIndex index = 0; index < tree.loops().size(); ++index) {
    const std::vector<BlockIndex> blocks = tree.blocks_of(index);
    found.emplace(blocks.begin(), blocks.end());
    const Loop& loop = tree.loops()[index];
    RC_ASSERT(tree.body_of(index).entry == tree.place_of(index));
    RC_ASSERT(loop.depth == (loop.parent == no_loop ? 1 : tree.loops()[loop.parent].depth + 1));
  }
  RC_ASSERT(found == expected.value_or(found));
  // With several entries too, a block is in a loop exactly if it is on a cycle.
  for (BlockIndex block = 0; block < count; ++block) {
    const bool on_cycle = std::ranges::any_of(graph[block].successors, [&](BlockIndex next) {
      return reaches(graph, next, block, no_block);
    });
    RC_ASSERT(on_cycle == (tree.loop_of(block) != no_loop));
  }
}

// Sums the positive elements of each row, and passes the sum to a function that stores it.
const std::string row_sums = R"(
rows: xor %r8d, %r8d
.Lrow: xor %ecx, %ecx
.Lcell: mov (%rdi), %eax; test %eax, %eax; js .Lskip
  add %eax, %edx
.Lskip: add $4, %rdi; inc %ecx; cmp $2, %ecx; jne .Lcell
  call keep; dec %r9; jnz .Lrow
  ret
keep: mov %edx, (%rsi); add $4, %rsi; ret
)";

class LoopsInLoops : public testing::Test {
 protected:
  Input input = Input::from_contents("t.s", row_sums, {});
  std::unique_ptr<Code> code = input.code();
  mc::Decoder decoder{input.isa()};
  Region region = input.region(0, decoder);
  std::shared_ptr<const FunctionFlow> function = code->function_at(region.entry);
  const LoopTree& tree = *function->tree;
  LoopIndex inner = tree.loop_at(region.entry.address);
  LoopIndex outer = tree.loops()[inner].parent;
};

TEST_F(LoopsInLoops, ARegionHasItsPlaceInTheTree) {
  ASSERT_EQ(tree.loops().size(), 2U);
  EXPECT_EQ(tree.place_of(inner), region.entry);
  EXPECT_EQ(tree.loops()[inner].depth, 2);
  EXPECT_THAT(tree.loops()[outer].children, ElementsAre(inner));
  EXPECT_THAT(tree.loops()[outer].own_blocks, ElementsAre(1, 5));
  EXPECT_THAT(tree.exits_of(inner), ElementsAre(LoopExitEdge{4, 5}));
  EXPECT_THAT(tree.exits_of(outer), ElementsAre(LoopExitEdge{5, 6}));
  EXPECT_EQ(input.region(tree.body_of(outer), {}, decoder).name, "rows+0x3");
  EXPECT_EQ(input.region(tree.body_from(0), {}, decoder).block.instructions.size(), 2U);
}

TEST_F(LoopsInLoops, AnOuterIterationCanBeTracedThroughItsCallee) {
  Block trace{.isa = input.isa(), .is_loop = true};
  const auto append = [&](BlockIndex index) {
    const BasicBlock& block = tree.graph()[index];
    code->decode(region.entry.at(block.address), block.end, trace.instructions);
  };
  for (const BlockIndex block : {1, 2, 3, 4, 2, 3, 4}) append(block);
  const auto callee = code->function_at(function->calls.at(0).callee.entry.value());
  const BasicBlock& latch = tree.graph()[5];
  code->decode(region.entry.at(latch.address), latch.address + 5, trace.instructions);
  enter_callee(trace.instructions.back());
  code->decode(callee->entry, callee->end, trace.instructions);
  code->decode(region.entry.at(latch.address + 5), latch.end, trace.instructions);
  code->finish(trace);
  std::vector<std::optional<std::int64_t>> strides;
  AddressTracer tracer;
  for (const TracedAccess& traced : tracer.trace(trace)) strides.push_back(traced.stride());
  EXPECT_THAT(strides, ElementsAre(8, 8, 0, 4, 0));
}

TEST_F(LoopsInLoops, ConditionsChooseThePath) {
  const Body body = tree.body_of(inner);
  const BasicBlock& test = body.blocks[0];
  EXPECT_THAT(odds_of(body, test, {}).frequencies.value, ElementsAre(0.8, 0.2));
  EXPECT_EQ(region.block.instructions.size(), 8U);

  Conditions conditions;
  const Destinations mostly_negative{{{region.entry.at(body.blocks[1].address), 0.1},
                                      {region.entry.at(body.blocks[2].address), 0.9}}};
  conditions.branches.offer(region.entry.at(test.last),
                            {mostly_negative, ConditionOrigin::profile});
  const Region observed = input.region(body, conditions, decoder);
  EXPECT_EQ(observed.block.instructions.size(), 7U);
  EXPECT_EQ(observed.choices.at(0).reason, BranchChoice::Reason::given);
}

TEST(Conditions, OfALaterOriginOverride) {
  const CodeAddress fixed{.address = 1};
  const CodeAddress sampled{.address = 2};
  Conditions proved;
  proved.trips.offer(fixed, {6, ConditionOrigin::proved});
  proved.trips.offer(sampled, {8, ConditionOrigin::proved});
  Conditions later = conditions_with_alias(true);
  later.trips.elsewhere = {50, ConditionOrigin::option};
  later.trips.offer(sampled, {3, ConditionOrigin::profile});
  later.data.elsewhere = {{MemoryLevel::l3}, ConditionOrigin::option};

  Conditions merged = later;
  merged.merge(proved);
  EXPECT_EQ(merged.trips.at(fixed).value, 6);
  EXPECT_EQ(merged.trips.at(sampled).value, 3);
  EXPECT_EQ(merged.trips.at({}).value, 50);
  EXPECT_EQ(merged.data.at(fixed).value.level, MemoryLevel::l3);
  EXPECT_TRUE(merged.bases_alias.value);
  proved.merge(later);
  EXPECT_EQ(proved, merged);
}

}  // namespace
}  // namespace takt
