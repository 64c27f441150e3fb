#include "input/flow_graph.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "support/hash.h"

namespace takt {
namespace {

bool falls_through(Flow flow) {
  return flow == Flow::next || flow == Flow::conditional_jump || is_call(flow);
}

bool jumps_within(const ScannedInstruction& step, const Extent& extent) {
  return step.jumps_directly() && step.target >= extent.begin && step.target < extent.end;
}

bool is_large(const Extent& extent) {
  constexpr std::uint64_t most_usual_bytes = 256 << 10;
  return extent.end - extent.begin > most_usual_bytes;
}

void tell_loops(const Extent& extent, bool has_loops) {
  const Function& function = extent.program->function_at(extent.section, extent.begin);
  if (function.end == extent.end &&
      extent == extent_around(*extent.program, extent.section, extent.begin)) {
    function.has_loops.set(has_loops);
  }
}

}  // namespace

Extent extent_around(const Program& program, std::size_t section, std::uint64_t address) {
  const std::vector<Function>& functions = program.functions[section];
  const Function* first = &program.function_at(section, address);
  const Function* last = first;
  while (first->doubtful && first != &functions.front()) --first;
  while (last != &functions.back() && (last + 1)->doubtful) ++last;
  return {&program, section, first->address, last->end};
}

std::shared_ptr<const LoopTree> FlowGraphBuilder::build(const Extent& extent) {
  const auto make = [&] {
    auto tree = std::make_shared<const LoopTree>(connect(extent), extent.start());
    tell_loops(extent, !tree->loops().empty());
    return tree;
  };
  if (!is_large(extent)) return make();
  Program::LargeTrees& large = *extent.program->large;
  const std::lock_guard lock(large.mutex);
  std::shared_ptr<const LoopTree>& tree = large.trees[{extent.section, extent.begin, extent.end}];
  return tree ? tree : tree = make();
}

bool FlowGraphBuilder::may_loop(const Extent& extent) {
  scan(extent);
  const Function& function = extent.program->function_at(extent.section, extent.begin);
  bool goes_back = false;
  bool ends_plainly = false;
  for (Flow before = Flow::next; const std::uint32_t index : transfers_) {
    const ScannedInstruction& step = steps_[index];
    goes_back |= step.flow == Flow::indirect_jump ||
                 (jumps_within(step, extent) && step.target <= step.address);
    ends_plainly |= step.flow == Flow::ret && !is_call(before);
    before = step.flow;
  }
  if (ends_plainly && function.end == extent.end) function.ends_plainly.set(true);
  if (!goes_back) tell_loops(extent, false);
  return goes_back;
}

FunctionFlow FlowGraphBuilder::flow_of(const Extent& function, std::shared_ptr<const LoopTree> tree,
                                       bool with_calls) {
  const Program& program = *function.program;
  std::vector<Call> calls = with_calls ? calls_in(function, tree->graph()) : std::vector<Call>();
  return {function.start(), function.end,
          program.symbol_of(program.function_at(function.section, function.begin)), std::move(tree),
          std::move(calls)};
}

std::vector<Call> FlowGraphBuilder::calls_in(const Extent& function, const FlowGraph& graph) {
  JumpTargets targets(function.code(), graph, *decoder_, function.begin, function.end);
  std::vector<Call> calls;
  const auto add = [&](const ScannedInstruction& step) {
    const bool jumps = step.flow == Flow::jump || step.flow == Flow::conditional_jump;
    const bool leaves = step.flow == Flow::indirect_jump
                            ? graph[block_at(graph, step.address)].successors.empty()
                            : jumps && !jumps_within(step, function);
    if (leaves || (step.calls() && !(step.reads_pc() && step.target < function.end))) {
      calls.push_back({step.address, leaves, callees_.callee_of(function.start(), step, &targets)});
    }
  };
  if (function == scanned_) {
    calls.reserve(transfers_.size() / 2);
    for (const std::uint32_t index : transfers_) add(steps_[index]);
  } else {
    Scanner scanner(function.code(), function.begin, function.end, *decoder_);
    for (ScannedInstruction step; scanner.next(step);) add(step);
  }
  return calls;
}

CodeDigest FlowGraphBuilder::digest_of(const Extent& function) {
  scan(function);
  const ByteView bytes = function.code().view(function.begin, function.end);
  std::string masked(bytes.begin(), bytes.end());
  CodeDigest digest;
  for (const ScannedInstruction& step : steps_) {
    digest.instructions += step.padding ? 0 : 1;
    if (step.relocated) digest.bytes = combined_hash(digest.bytes, digest.instructions);
    if (step.distance_bits == 0 || jumps_within(step, function)) continue;
    char* const distance = &masked[step.address - function.begin + step.distance_at];
    for (int i = 0; i < 4; ++i) {
      distance[i] = static_cast<char>(distance[i] & ~(step.distance_bits >> (8 * i)));
    }
  }
  digest.bytes = combined_hash(digest.bytes, std::hash<std::string>()(masked));
  digest.outline = digest.instructions;
  for (const std::uint32_t index : transfers_) {
    const ScannedInstruction& step = steps_[index];
    if (step.padding) continue;
    digest.outline = combined_hash(
        digest.outline, 256 * static_cast<int>(step.flow) + static_cast<int>(step.condition));
  }
  return digest;
}

// Fills steps_ and transfers_.
void FlowGraphBuilder::scan(const Extent& extent) {
  if (std::exchange(scanned_, extent) == extent) return;
  steps_.clear();
  steps_.reserve(room_for_instructions(extent.end - extent.begin));
  Scanner scanner(extent.code(), extent.begin, extent.end, *decoder_);
  while (scanner.next(steps_.emplace_back())) {
  }
  steps_.pop_back();
  // Without a branch, which would often be guessed wrongly.
  transfers_.resize(steps_.size());
  std::size_t count = 0;
  for (std::uint32_t index = 0; const ScannedInstruction& step : steps_) {
    transfers_[count] = index++;
    count += step.flow != Flow::next ? 1 : 0;
  }
  transfers_.resize(count);
}

// Also fills starts_ and ends_.
FlowGraph FlowGraphBuilder::make_blocks(const Extent& extent) {
  constexpr BlockIndex jumped_to = no_block - 1;
  starts_.assign(extent.end - extent.begin + 1, no_block);
  for (const std::uint32_t index : transfers_) {
    ScannedInstruction& step = steps_[index];
    if (jumps_within(step, extent)) starts_[step.target - extent.begin] = jumped_to;
    // What follows a call that never returns is other code, which a jump or a table leads to.
    if (step.flow == Flow::call && !step.reads_pc()) {
      step.never_returns = !callees_.callee_of(extent.start(), step, nullptr).returns;
    }
  }

  FlowGraph graph;
  graph.reserve(transfers_.size() + transfers_.size() / 4 + 1);
  ends_.clear();
  const auto start_at = [&](const ScannedInstruction& step) -> BlockIndex& {
    return starts_[step.address - extent.begin];
  };
  const ScannedInstruction* const end = steps_.data() + steps_.size();
  bool reached = true;
  for (const ScannedInstruction* first = steps_.data(); first != end; ++first) {
    if (!reached && first->padding && start_at(*first) != jumped_to) continue;  // Nothing runs it.
    start_at(*first) = static_cast<BlockIndex>(graph.size());
    BasicBlock& block = graph.emplace_back();
    const ScannedInstruction* last = first;
    for (;; ++last) {
      if (last->flow != Flow::next) {
        if (!last->calls()) break;
        block.has_call = true;
        if (last->never_returns) break;
      }
      if (last + 1 == end || start_at(last[1]) == jumped_to) break;
    }
    block.address = first->address;
    block.end = last->end();
    block.last = last->address;
    block.instructions = static_cast<std::uint32_t>(last + 1 - first);
    block.flow = last->never_returns ? Flow::trap : last->flow;
    block.tests_unequal = last->condition == ConditionCode::not_equal;
    reached = falls_through(block.flow);
    const ScannedInstruction* worker = last;
    while (worker != first && worker->padding) --worker;
    ends_.push_back(worker);
    first = last;
  }
  return graph;
}

FlowGraph FlowGraphBuilder::connect(const Extent& extent) {
  scan(extent);
  FlowGraph graph = make_blocks(extent);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    auto& successors = graph[i].successors;
    const auto add_edge = [&](std::uint64_t address) {
      const BlockIndex to = starts_[address - extent.begin];
      // A jump into the middle of an instruction, as over a lock prefix, has no block to go to.
      if (to < graph.size() && (successors.empty() || successors[0] != to)) {
        successors.push_back(to);
      }
    };
    if (falls_through(graph[i].flow)) add_edge(graph[i].end);
    if (jumps_within(*ends_[i], extent)) add_edge(ends_[i]->target);
  }
  // Following a register is slow, so it is done only where a jump leads to the code after the call.
  JumpTargets targets(extent.code(), graph, *decoder_);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const ScannedInstruction& last = *ends_[i];
    if (last.flow == Flow::indirect_call &&
        !callees_.callee_of(extent.start(), last, &targets).returns) {
      graph[i].flow = Flow::trap;
      graph[i].successors.clear();
    }
  }
  if (is_large(extent)) {
    steps_ = std::vector<ScannedInstruction>();
    transfers_ = std::vector<std::uint32_t>();
    starts_ = std::vector<BlockIndex>();
    scanned_ = {};
  }
  connect_jump_tables(extent, graph, *decoder_);
  return graph;
}

}  // namespace takt
