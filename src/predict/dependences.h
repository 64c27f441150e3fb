#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "predict/blueprint.h"
#include "predict/lowered_block.h"
#include "predict/memory_dependences.h"
#include "predict/renaming.h"

namespace takt {

// Joins the blueprints of a block's ops into its nodes, uops and edges: between the stages of each
// op, through registers and flags, and through memory. Keeps its buffers between blocks.
//
// Short lists are taken whole, padding and all, and only their real entries are counted. That costs
// less than the mispredicted ends of loops would.
class GraphMaker {
 public:
  void make(std::span<const MemoryDependence> dependences, const Contents& contents,
            LoweredBlock& lowered);

 private:
  // The latest value of a register.
  struct Source {
    static constexpr std::uint8_t sync = UINT8_MAX;  // As Tag::write.
    std::uint32_t node = 0;
    float latency = 0;
    std::uint32_t pass = 0;  // Over the block, in which it was written.
    Blueprint::Tag tag;
  };

  // Where `is_regular`, no input looks at the tags of values, and no write is odd.
  template <bool is_regular>
  void make_as(int passes);
  template <bool is_regular>
  void add_nodes();
  template <bool is_regular>
  void record_writes(const Op& op, std::uint32_t first, std::uint32_t pass);
  template <bool is_regular>
  void visit_results(const Op& op, std::uint32_t first, std::uint32_t pass, auto visit);
  template <bool is_regular>
  void connect_ops();
  void record_sync(const Op& op);
  void record_odd_writes(const Op& op);
  bool record_swap(const Instruction& instruction);
  void connect_sync(const Op& op);
  void connect_irregular(const Op& op, const Blueprint::Input& input);
  void connect_stores(const Op& op, const Blueprint::Input& input);
  void connect_older_ops(const Op& op, std::uint32_t node);
  void connect_register(const Op& op, const Blueprint::Input& input, const Read& read);
  void connect(const Op& op, const Blueprint::Input& input, const Source& source, const Read& read,
               float delay);
  float pair_adjustment(const Op& op, const Blueprint::Input& input, const Source& source,
                        const Read& read) const;
  float pointer_chase_gain(const Op& op, const Blueprint::Input& input) const;
  void add(const Edge& edge);

  bool is_written(const Source& source) const { return source.pass >= first_pass_; }
  bool has_high_byte(Register reg) const;
  Source& high_byte_source(Register reg) { return sources_[Register::id_count + reg.number]; }
  const Op& op_of(const Source& source) const;
  std::uint32_t index_of(const Op& op) const;

  // Where ah to bh are renamed apart, each has an entry after those of the registers. That of the
  // absent register stands for the first node of the op in hand.
  static constexpr int high_byte_count = 4;
  std::array<Source, Register::id_count + high_byte_count> sources_{};
  std::uint32_t pass_ = 0;
  std::uint32_t first_pass_ = 0;

  LoweredBlock* lowered_ = nullptr;
  std::span<const MemoryDependence> dependences_;  // Those not connected yet.
  bool high_bytes_apart_ = false;
  bool has_odd_writes_ = false;  // Those, or exchanges.
  std::size_t room_ = 0;         // For all the entries of any list, with padding.
};

}  // namespace takt
