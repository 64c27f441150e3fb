#include "input/image_code.h"

#include <algorithm>
#include <unordered_map>

#include "input/flow_graph.h"

namespace takt {
namespace {

class ImageCode final : public Code {
 public:
  ImageCode(std::span<const Program> programs, std::span<const Instruments> instruments,
            mc::Decoder* decoder)
      : programs_(programs), instruments_(instruments), builder_(programs, decoder) {}

  std::shared_ptr<const FunctionFlow> function_at(CodeAddress place) override {
    return flow_at(place, true);
  }

  std::shared_ptr<const FunctionFlow> graph_at(CodeAddress place) override {
    return flow_at(place, false);
  }

  bool has_loops(CodeAddress place) override {
    const std::optional<bool> known = holder_of(place).has_loops.get();
    if (known) return *known;
    const auto function = graph_at(place);
    if (const auto told = holder_of(place).has_loops.get()) return *told;
    // Its tree covers its neighbours too.
    const BlockIndex entry = block_at(function->tree->graph(), function->entry.address);
    const bool found = entry != no_block && function->tree->body_from(entry).has_inner_loops;
    holder_of(place).has_loops.set(found);
    return found;
  }

  std::string symbol_at(CodeAddress place) override {
    return programs_[place.image].symbol_of(holder_of(place));
  }

  CodeDigest digest_at(CodeAddress place) override {
    const Function& function = holder_of(place);
    return builder_.digest_of(
        {&programs_[place.image], place.section, function.address, function.end});
  }

  Callees callees_in(CodeAddress begin, std::uint64_t end) override {
    const CodeSection& section = programs_[begin.image].image->sections[begin.section];
    Callees callees;
    Scanner scanner(section, begin.address, end, builder_.decoder());
    for (ScannedInstruction step; scanner.next(step);) {
      if (!step.calls() || (step.reads_pc() && step.target < holder_of(begin).end)) continue;
      FlowGraph run;
      if (step.flow == Flow::indirect_call) run = {{.address = begin.address, .end = step.end()}};
      JumpTargets targets(section, run, builder_.decoder());
      callees.push_back(builder_.callees().callee_of(begin, step, &targets));
      if (targets.met_start()) return Code::callees_in(begin, end);
    }
    return callees;
  }

  void decode(CodeAddress begin, std::uint64_t end, std::vector<Instruction>& code) override {
    const std::size_t first = code.size();
    decode_all(programs_[begin.image].image->sections[begin.section], begin.address, end,
               builder_.decoder(), code);
    mc::VectorType unused;
    for (std::size_t i = first; i < code.size(); ++i) {
      instruments_[begin.image].apply(begin.section, i, code[i], unused);
    }
  }

  void finish(Block& block) override { builder_.decoder().finish(block); }

 private:
  struct Known {
    std::shared_ptr<const FunctionFlow> flow;
    bool has_calls = false;
  };

  std::shared_ptr<const FunctionFlow> flow_at(CodeAddress place, bool with_calls) {
    constexpr std::size_t most_kept = 256;  // So that a walk over a library stays small.
    const Program& program = programs_[place.image];
    const Function& function = holder_of(place);
    if (functions_.size() == most_kept && !functions_.contains(&function)) functions_.clear();
    Known& known = functions_[&function];
    if (known.flow && (known.has_calls || !with_calls)) return known.flow;

    const bool is_covered = tree_ && extent_.program == &program &&
                            extent_.section == place.section && extent_.begin <= function.address &&
                            function.end <= extent_.end;
    if (!is_covered && !known.flow) {
      extent_ = extent_around(program, place.section, place.address);
      tree_ = builder_.build(extent_);
    }
    const Extent own{&program, place.section, function.address, function.end};
    known = {std::make_shared<const FunctionFlow>(
                 builder_.flow_of(own, known.flow ? known.flow->tree : tree_, with_calls)),
             with_calls};
    return known.flow;
  }

  const Function& holder_of(CodeAddress place) const {
    return programs_[place.image].function_at(place.section, place.address);
  }

  std::span<const Program> programs_;
  std::span<const Instruments> instruments_;
  FlowGraphBuilder builder_;
  std::unordered_map<const Function*, Known> functions_;
  Extent extent_;  // The latest, and its tree.
  std::shared_ptr<const LoopTree> tree_;
};

}  // namespace

std::unique_ptr<Code> code_of_programs(std::span<const Program> programs,
                                       std::span<const Instruments> instruments,
                                       mc::Decoder* decoder) {
  return std::make_unique<ImageCode>(programs, instruments, decoder);
}

}  // namespace takt
