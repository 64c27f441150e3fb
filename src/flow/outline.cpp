#include "flow/outline.h"

#include <algorithm>

#include "flow/paths.h"
#include "flow/streams.h"

namespace takt {
namespace {

constexpr std::uint32_t far_away = 1 << 24;

// Only a loop's own guards lead towards it.
void keep_near_loops(Body& body) {
  constexpr std::uint16_t reach = 3;
  for (std::size_t i = body.blocks.size(); i-- > 0;) {
    BasicBlock& block = body.blocks[i];
    std::uint16_t nearness = 0;
    for (const BlockIndex to : block.successors) {
      if (to != 0) nearness = std::max(nearness, body.blocks[to].loops_ahead);
    }
    block.loops_ahead = block.in_inner_loop ? reach : std::max(nearness - 1, 0);
    if (block.has_call && !block.in_inner_loop) block.loops_ahead = 0;
  }
}

Outline::Shape shape_of_trip(const Block& trip) {
  constexpr int nominal_vector_bytes = 16;
  Outline::Shape shape;
  int vector_element = 0;
  int scalar_element = 0;
  bool moves_vectors = false;
  for (const Instruction& instruction : trip.instructions) {
    shape.retries |= instruction.has(Trait::atomic);
    const Elements& elements = instruction.elements;
    if (elements.is_vector() && !instruction.has(Trait::transfer) && vector_element == 0) {
      vector_element = elements.bytes;
    }
    for (const MemoryAccess& access : instruction.accesses) {
      moves_vectors |= access.bytes >= nominal_vector_bytes && instruction.has(Trait::vector);
      if (scalar_element == 0) scalar_element = access.bytes;
    }
  }
  shape.element_bytes = std::max(moves_vectors ? vector_element : scalar_element, 1);
  const Streams streams = moves_vectors ? streams_of(trip, nominal_vector_bytes) : Streams();
  if (streams.dense && vector_element != 0) {
    shape.elements = static_cast<int>(std::max<std::int64_t>(streams.bytes / vector_element, 1));
  }
  return shape;
}

}  // namespace

BlockIndex Outline::block_from(CodeAddress place) const {
  if (place.at(0) != function_->entry.at(0)) return no_block;
  const BlockIndex index = block_at(tree().graph(), place.address);
  return index != no_block && block(index).address == place.address ? index : no_block;
}

std::span<const Instruction> Outline::instructions(BlockIndex index) {
  const auto [known, is_new] = instructions_.try_emplace(index);
  if (is_new) {
    known->second.reserve(block(index).instructions);
    code_.decode(place_of(index), block(index).end, known->second);
  }
  return known->second;
}

const Callee* Outline::callee_of(const Instruction& instruction) {
  const auto [known, is_new] = callees_.try_emplace(instruction.address);
  const CodeAddress place = function_->entry.at(instruction.address);
  if (is_new && is_call(instruction.flow)) {
    for (const Callee& callee : code_.callees_in(place, instruction.end())) known->second = callee;
  } else if (is_new) {
    const auto holder = code_.function_at(place);
    for (const Call& tail : entries_between(holder->calls, place.address, instruction.end())) {
      known->second = tail.callee;
    }
  }
  return known->second ? &*known->second : nullptr;
}

const Body& Outline::body_of(LoopIndex loop) {
  const auto [known, is_new] = bodies_.try_emplace(loop);
  return is_new ? known->second = tree().body_of(loop) : known->second;
}

const std::vector<LoopExitEdge>& Outline::exits_of(LoopIndex loop) {
  const auto [known, is_new] = exits_.try_emplace(loop);
  return is_new ? known->second = tree().exits_of(loop) : known->second;
}

BlockIndex Outline::likeliest_after(BlockIndex index, BlockIndex entry, bool is_callee) {
  auto& likeliest = likeliest_.at(is_callee ? 1 : 0);
  if (const auto known = likeliest.find(index); known != likeliest.end()) return known->second;
  const LoopIndex loop = tree().loop_of(index);
  Body body = loop == no_loop ? tree().body_from(entry) : tree().body_of(loop);
  if (is_callee) keep_near_loops(body);
  const Conditions none;
  const auto in_graph = [&](const BasicBlock& one) {
    return block_at(tree().graph(), one.address);
  };
  for (const BasicBlock& from : body.blocks) {
    if (from.in_inner_loop || from.successors.empty()) continue;
    const auto odds = odds_of(body, from, none).frequencies.value;
    const BlockIndex to = from.successors[std::ranges::max_element(odds) - odds.begin()];
    likeliest.emplace(in_graph(from), in_graph(body.blocks[to]));
  }
  return likeliest.try_emplace(index, no_block).first->second;
}

bool Outline::is_plain_exit(LoopIndex loop, BlockIndex to) const {
  const LoopIndex parent = tree().loops()[loop].parent;
  return !tree().holds(loop, to) && block(to).flow != Flow::trap &&
         (parent == no_loop || tree().holds(parent, to));
}

std::uint32_t Outline::distance_out(LoopIndex loop, BlockIndex index) {
  if (!tree().holds(loop, index)) return is_plain_exit(loop, index) ? 0 : far_away / 2;
  const auto [known, is_new] = distances_.try_emplace(loop);
  auto& distances = known->second;
  if (is_new) {
    std::unordered_map<BlockIndex, SmallVector<BlockIndex, 2>> predecessors;
    for (const BlockIndex from : tree().blocks_of(loop)) {
      for (const BlockIndex to : block(from).successors) predecessors[to].push_back(from);
    }
    const std::vector<LoopExitEdge>& exits = exits_of(loop);
    for (const bool plain : {true, false}) {
      std::vector<BlockIndex> queue;
      for (const auto& [from, to] : exits) {
        if (to == no_block || is_plain_exit(loop, to) != plain) continue;
        if (distances.emplace(from, plain ? 1 : far_away / 2 + 1).second) queue.push_back(from);
      }
      for (std::size_t i = 0; i < queue.size(); ++i) {
        const std::uint32_t further = distances[queue[i]] + 1;
        for (const BlockIndex from : predecessors[queue[i]]) {
          if (distances.emplace(from, further).second) queue.push_back(from);
        }
      }
    }
  }
  const auto found = distances.find(index);
  return found == distances.end() ? far_away : found->second;
}

const Outline::Shape& Outline::shape_of(LoopIndex loop) {
  constexpr std::size_t most_blocks = 4;  // A vector loop is straight, or nearly.
  const auto [known, is_new] = shapes_.try_emplace(loop);
  const Loop& found = tree().loops()[loop];
  if (!is_new) return known->second;
  const auto calls = [&](BlockIndex index) { return block(index).has_call; };
  known->second.is_leaf = found.children.empty() && std::ranges::none_of(found.own_blocks, calls);
  if (!known->second.is_leaf || found.own_blocks.size() > most_blocks) return known->second;
  Block trip{.isa = isa_, .is_loop = true};
  for (const BlockIndex index : found.own_blocks) {
    const std::span<const Instruction> code = instructions(index);
    trip.instructions.insert(trip.instructions.end(), code.begin(), code.end());
  }
  return known->second = shape_of_trip(trip);
}

}  // namespace takt
