#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "flow/code.h"
#include "flow/loop_tree.h"
#include "input/callees.h"
#include "input/functions.h"
#include "mc/decoder.h"

namespace takt {

// A stretch of one section that control enters only as a function: [begin, end).
struct Extent {
  const Program* program = nullptr;
  std::size_t section = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  const CodeSection& code() const { return program->image->sections[section]; }
  CodeAddress start() const { return program->start_of(section).at(begin); }
  bool operator==(const Extent&) const = default;
};

// A function, with the neighbours from which only a doubtful label parts it.
Extent extent_around(const Program& program, std::size_t section, std::uint64_t address);

// Serves one thread, and reuses its buffers.
class FlowGraphBuilder {
 public:
  explicit FlowGraphBuilder(std::span<const Program> programs, mc::Decoder* decoder = nullptr)
      : own_decoder_(decoder ? nullptr : std::make_unique<mc::Decoder>(programs[0].image->isa)),
        decoder_(decoder ? decoder : own_decoder_.get()),
        callees_(programs, *decoder_) {}

  std::shared_ptr<const LoopTree> build(const Extent& extent);
  // Tells quickly of most code without loops that no jump could close a cycle.
  bool may_loop(const Extent& extent);

  // `tree` is of the extent that holds the function.
  FunctionFlow flow_of(const Extent& function, std::shared_ptr<const LoopTree> tree,
                       bool with_calls = true);
  CodeDigest digest_of(const Extent& function);

  mc::Decoder& decoder() { return *decoder_; }
  CalleeFinder& callees() { return callees_; }

 private:
  std::vector<Call> calls_in(const Extent& function, const FlowGraph& graph);
  void scan(const Extent& extent);
  FlowGraph connect(const Extent& extent);
  FlowGraph make_blocks(const Extent& extent);

  std::unique_ptr<mc::Decoder> own_decoder_;  // It stays in place when the builder moves.
  mc::Decoder* decoder_;
  CalleeFinder callees_;
  Extent scanned_;
  std::vector<ScannedInstruction> steps_;
  std::vector<std::uint32_t> transfers_;         // The steps after which control may go elsewhere.
  std::vector<BlockIndex> starts_;               // By byte, the block that starts there.
  std::vector<const ScannedInstruction*> ends_;  // By block, its last step but for padding.
};

// Gives jumps through tables the edges that close loops. The tables are not read: their targets
// are the blocks that nothing else leads to.
void connect_jump_tables(const Extent& extent, FlowGraph& graph, mc::Decoder& decoder);

}  // namespace takt
