#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "model/model.h"
#include "predict/lowered_block.h"
#include "support/enum_set.h"
#include "support/inline_list.h"

namespace takt {

// What an instruction's neighbours and the assumptions decide about its nodes.
struct Context {
  static constexpr std::uint16_t undecided = UINT16_MAX;
  enum class Pair : std::uint8_t { none, leads, after_first, after_second, after_both };

  std::uint16_t alternative = undecided;
  Pair pair = Pair::none;  // The later ones name its Fusion::Executes.
  bool reads_a_store = false;
  bool blocks_a_load = false;  // A forward from it fails, and waits for it to commit.
  bool even_ports = false;
  bool tracks_flags = true;
  bool is_irregular = false;  // So are all its inputs, for what other instructions do.

  bool operator==(const Context&) const = default;
};

// What all instructions of one form lower to, whichever registers and numbers they name. Its nodes
// and uops count from 0.
struct Blueprint {
  static constexpr std::uint8_t absent = UINT8_MAX;
  static constexpr std::uint32_t whole_register = UINT32_MAX;

  // The kinds of value that may reach an input later or sooner than their latency says.
  using Marks = std::uint16_t;
  static constexpr Marks any_value = 1;
  static constexpr Marks loaded_value = 2;  // Straight from the cache. Further bits are domains.

  // What a node waits for. The default is padding, which gives no edge.
  struct Input {
    enum class From : std::uint8_t {
      read,        // Or with no register, an own node.
      old_result,  // The register that a write replaces.
      stores,      // Those that it reads. Without renaming, it also waits for its own load.
      older_ops,
    };

    std::uint32_t register_mask = 0;  // Of the bits of Read::reg: all or none.
    float latency = 0;                // From an own node.
    Marks irregular = 0;
    From from = From::read;
    std::uint8_t read = 0;
    std::uint8_t write = 0;
    std::uint8_t own_node = 0;  // That it comes from.
    std::uint8_t node = 0;
    DependenceKind kind = DependenceKind::internal;
    std::uint32_t exists = 0;
  };

  struct Tag {
    std::uint8_t write = 0;  // Its place among its instruction's.
    std::uint8_t domain = 0;
    Marks marks = any_value;
  };

  // When one write's value is ready. The default is for one that the front end makes.
  struct Result {
    std::uint32_t node = 0;
    float latency = 0;
    std::uint32_t register_mask = 0;
    Tag tag;
  };

  // What few instructions have, so that a block without can skip the work.
  enum class Rarity : std::uint8_t {
    alternatives,
    forced_latency,
    situation,
    swap,
    irregular_input
  };

  Op op;
  EnumSet<Rarity> rarities;
  std::uint32_t longest_list = 0;  // Of the nodes, the uops and the inputs.
  InlineList<Node, 3> nodes;
  InlineList<Uop, 2> uops;
  InlineList<Input, 4> inputs;    // In the order of their nodes.
  InlineList<Result, 3> results;  // By write.
  std::uint8_t load = absent;     // Among the nodes.
  std::uint8_t store_address = absent;
  std::uint8_t store_data = absent;
  // An eliminated move hands on the very register that it reads, and these bits of its Tag.
  std::uint32_t copied = 0;
};

// The blueprints that have been needed on one Model.
class Blueprints {
 public:
  static Blueprints& of(Model& model);

  // `operation` has the compute uops, which for a fused pair may be the second instruction's.
  const Blueprint& find(const Cpu& cpu, const Instruction& instruction, const Timing& timing,
                        const Timing& operation, Context context);

  // Frees the blueprints of instructions that have too many operands to be looked up.
  void drop_unlisted() { unlisted_.clear(); }

 private:
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  using Key = std::array<Words, 7>;
  struct Entry {
    Key key;
    Blueprint blueprint;
  };

  static Key key_of(const Instruction& instruction, const Timing& timing, const Timing& operation,
                    Context context);
  const Entry*& slot_of(const Key& key);
  const Blueprint& add(const Key& key, Blueprint blueprint);

  std::vector<const Entry*> slots_ = std::vector<const Entry*>(128);  // A sparse hash table.
  std::deque<Entry> entries_;
  std::vector<std::unique_ptr<Blueprint>> unlisted_;
};

}  // namespace takt
