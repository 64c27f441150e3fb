// Chooses where each part of a block comes from, and adds up the time of those sources.

#include "predict/front_end.h"

#include <algorithm>
#include <cmath>

#include "predict/front_end_stages.h"

namespace takt {
namespace {

// The cycles of one iteration in each part. The predecoder works beside the decoders; the uop
// cache, the decoders and the microcode sequencer take turns.
class Delivery {
 public:
  explicit Delivery(const FrontEnd& front_end, bool may_have_microcode = true)
      : front_end_(front_end),
        microcode_width_(may_have_microcode ? front_end.microcode_width : 0) {}

  void from_decoders(Stretch ops, Layout layout) {
    predecoder_ += predecode_cycles(front_end_, ops, layout);
    decoders_ += decode_cycles(front_end_, ops, layout);
    // The first decoder gives the first uops itself.
    decoded_microcode_ += microcode_cycles(ops, front_end_.complex_decoder_uops,
                                           front_end_.microcode_switch_from_decoders);
  }

  void from_cache(Stretch ops, Layout layout) {
    cache_ += uop_cache_cycles(front_end_, ops, layout);
    cached_microcode_ += microcode_cycles(ops, 0, front_end_.microcode_switch_from_cache);
  }

  FrontEndBound bound() const {
    const double decoding = std::max(predecoder_, decoders_ + decoded_microcode_);
    const double cycles = decoding + cache_ + cached_microcode_;
    if (cycles == 0) return {};
    if (2 * (decoded_microcode_ + cached_microcode_) >= cycles) {
      return {cycles, FrontEndLimit::microcode};
    }
    if (cache_ > decoding) return {cycles, FrontEndLimit::uop_cache};
    if (decoding > predecoder_) return {cycles, FrontEndLimit::decoders};
    const bool predecodes = front_end_.predecode_width != 0;
    return {cycles, predecodes ? FrontEndLimit::predecoder : FrontEndLimit::fetch};
  }

 private:
  double microcode_cycles(Stretch ops, int uops_before, int switch_cycles) const {
    const int width = microcode_width_;
    int cycles = 0;
    for (std::size_t i = 0; width != 0 && i < ops.size(); ++i) {
      if (!is_microcoded(front_end_, ops[i])) continue;
      const int uops = std::max(ops[i].decoded_uops - uops_before, 1);
      cycles += (uops + width - 1) / width + switch_cycles;
    }
    return cycles;
  }

  const FrontEnd& front_end_;
  int microcode_width_;
  double predecoder_ = 0;
  double decoders_ = 0;
  double decoded_microcode_ = 0;
  double cache_ = 0;
  double cached_microcode_ = 0;
};

bool has_uop_cache(const FrontEnd& front_end) {
  return front_end.uop_cache_capacity != 0 || front_end.uop_cache_width != 0;
}

bool exceeds_uop_cache(const FrontEnd& front_end, int slots) {
  return front_end.uop_cache_capacity != 0 && slots > front_end.uop_cache_capacity;
}

// The loop buffer replays uops as they are, so it refuses those that the front end adds to.
bool loop_buffer_refuses(const Cpu& cpu, const Op& op) {
  const Instruction& instruction = *op.instruction;
  const auto is_high_byte = [](const Write& write) { return write.reg.high_byte; };
  return is_microcoded(cpu.front_end, op) || instruction.has(Trait::stack) ||
         (cpu.renamer.renames_high_bytes && std::ranges::any_of(instruction.writes, is_high_byte));
}

// The end of the buffer's contents cannot be renamed together with their start, so the buffer
// holds several copies of a small loop.
std::optional<double> loop_buffer_cycles(const LoweredBlock& lowered) {
  const Cpu& cpu = *lowered.cpu;
  int slots = 0;
  for (const Op& op : lowered.ops) {
    slots += op.slots;
    if (slots > cpu.front_end.loop_buffer_capacity || loop_buffer_refuses(cpu, op)) return {};
  }
  if (slots == 0) return {};
  const std::vector<int>& table = cpu.front_end.loop_buffer_copies;
  const double copies = slots <= std::ssize(table) ? std::max(table[slots - 1], 1) : 1;
  return std::ceil(slots * copies / cpu.back_end.issue_width) / copies;
}

FrontEndBound decoded_loop_bound(const LoweredBlock& lowered) {
  Delivery delivery(lowered.cpu->front_end);
  for_each_run(lowered.ops, [&](Stretch run) { delivery.from_decoders(run, Layout::jumped_to); });
  return delivery.bound();
}

// After a miss in the uop cache, the decoders stay in charge until the next taken branch.
FrontEndBound cached_loop_bound(const LoweredBlock& lowered) {
  const FrontEnd& front_end = lowered.cpu->front_end;
  Delivery delivery(front_end);
  std::optional<std::uint32_t> jcc_erratum_op;
  bool all_cached = true;
  int slots = 0;
  for_each_run(lowered.ops, [&](Stretch run) {
    const CacheFit fit = fit_in_uop_cache(front_end, run, lowered.block->placed);
    delivery.from_cache(run.before(fit.cached_ops), Layout::jumped_to);
    delivery.from_decoders(run.from(fit.cached_ops), Layout::jumped_to);
    all_cached &= fit.cached_ops == run.size();
    slots += fit.slots;
    if (!jcc_erratum_op) jcc_erratum_op = fit.jcc_erratum_op;
  });
  if (exceeds_uop_cache(front_end, slots)) return decoded_loop_bound(lowered);
  if (const auto cycles = all_cached ? loop_buffer_cycles(lowered) : std::nullopt) {
    return {*cycles, FrontEndLimit::loop_buffer};
  }
  FrontEndBound bound = delivery.bound();
  if (all_cached && fetches_pairs(front_end)) {
    const PairedFetch fetch = fetch_in_pairs(front_end, lowered.ops);
    // The predictor keeps each pair that it has learnt, so an odd branch stays alone.
    if (const double cycles = std::ceil(fetch.cycles); cycles >= bound.cycles) {
      return {cycles,
              fetch.waits_for_branches ? FrontEndLimit::taken_branches : FrontEndLimit::uop_cache};
    }
  }
  bound.jcc_erratum_op = jcc_erratum_op;
  return bound;
}

FrontEndBound loop_bound(const LoweredBlock& lowered) {
  if (lowered.assumptions.front_end == FrontEndMode::decoders) return decoded_loop_bound(lowered);
  if (has_uop_cache(lowered.cpu->front_end)) return cached_loop_bound(lowered);
  if (const auto cycles = loop_buffer_cycles(lowered)) return {*cycles, FrontEndLimit::loop_buffer};
  return decoded_loop_bound(lowered);
}

FrontEndBound straight_bound(const LoweredBlock& lowered) {
  const FrontEnd& front_end = lowered.cpu->front_end;
  const Stretch ops(lowered.ops, 0, lowered.ops.size());
  int uops = 0;
  bool has_microcode = false;
  for (const Op& op : lowered.ops) {
    const bool microcoded = is_microcoded(front_end, op);
    uops += microcoded ? 1 : op.decoded_uops;
    has_microcode |= microcoded;
  }
  Delivery delivery(front_end, has_microcode);
  if (lowered.assumptions.front_end == FrontEndMode::automatic && has_uop_cache(front_end) &&
      !exceeds_uop_cache(front_end, uops)) {
    delivery.from_cache(ops, Layout::repeated);
  } else {
    delivery.from_decoders(ops, Layout::repeated);
  }
  return delivery.bound();
}

// What the taken branch at `index` costs, where one that is no call or return costs `plain`.
double taken_cycles(const LoweredBlock& lowered, std::size_t index, double plain,
                    UnseenReturns& returns) {
  const Flow flow = lowered.ops[index].instruction->flow;
  const double call = std::max(plain, lowered.cpu->front_end.call_cycles);
  return (is_call(flow) || flow == Flow::ret ? call : plain) + (returns.follow(index) ? call : 0);
}

double plain_taken_cycles(const FrontEnd& front_end, bool is_alone) {
  const double several = front_end.several_taken_branches_cycles;
  return is_alone || several == 0 ? front_end.taken_branch_cycles : several;
}

double all_taken_cycles(const LoweredBlock& lowered, bool is_alone) {
  const double plain = plain_taken_cycles(lowered.cpu->front_end, is_alone);
  UnseenReturns returns(lowered.ops);
  double cycles = 0;
  for (std::size_t i = 0; i < lowered.ops.size(); ++i) {
    if (lowered.ops[i].taken_branch) cycles += taken_cycles(lowered, i, plain, returns);
  }
  return cycles;
}

// A stall takes in the cycle that would have delivered its instruction.
FrontEndBound with_stalls(FrontEndBound bound, std::span<const Op> ops) {
  double stalled = 0;
  for (const Op& op : ops) {
    stalled += op.stall;
    bound.cycles += std::max(op.stall - 1, 0.0F);
  }
  bound.cycles = std::max(bound.cycles, stalled);
  if (stalled > 0 && 2 * stalled >= bound.cycles) bound.limit = FrontEndLimit::microcode;
  return bound;
}

FrontEndBound trace_bound(const LoweredBlock& lowered) {
  double cycles = 0;
  double stalled = 0;
  for (const Op& op : lowered.ops) {
    stalled += op.stall;
    cycles += op.delivery_cycles;
  }
  if (stalled > 0.5 * cycles) return {cycles, FrontEndLimit::microcode};
  if (all_taken_cycles(lowered, false) > 0.75 * cycles)
    return {cycles, FrontEndLimit::taken_branches};
  return {cycles, has_uop_cache(lowered.cpu->front_end) ? FrontEndLimit::uop_cache
                                                        : FrontEndLimit::decoders};
}

}  // namespace

void assign_delivery_cycles(LoweredBlock& lowered) {
  const FrontEnd& front_end = lowered.cpu->front_end;
  const bool is_cached =
      lowered.assumptions.front_end == FrontEndMode::automatic && has_uop_cache(front_end);
  const double vector_width = lowered.cpu->back_end.vector_issue_width;
  lowered.is_trace = true;
  const Instruction* previous = nullptr;
  double cycles = 0;
  std::size_t size = 0;
  const bool is_paired = is_cached && fetches_pairs(front_end);
  const PairedFetch paired = is_paired ? fetch_in_pairs(front_end, lowered.ops) : PairedFetch();
  UnseenReturns returns(lowered.ops);
  auto paired_run = paired.run_cycles.begin();
  for_each_run(lowered.ops, [&](Stretch run) {
    const Op& last = run[run.size() - 1];
    const bool repeats = previous != nullptr && previous->address == last.instruction->address;
    if (is_paired) {
      cycles = *paired_run++;
    } else if (!repeats || size != run.size()) {
      const std::size_t cached =
          is_cached ? fit_in_uop_cache(front_end, run, lowered.block->placed).cached_ops : 0;
      Delivery delivery(front_end);
      delivery.from_cache(run.before(cached), Layout::jumped_to);
      delivery.from_decoders(run.from(cached), Layout::jumped_to);
      cycles = delivery.bound().cycles;
    }
    size = run.size();
    double exit = 0;
    for (std::size_t i = 0; previous != nullptr && i + 1 < size; ++i) {
      if (run[i].instruction->address == previous->address) exit = front_end.loop_exit_cycles;
    }
    previous = last.instruction;
    double vectors = 0;
    for (std::size_t i = 0; vector_width != 0 && i < size; ++i) {
      if (run[i].slots != 0 && run[i].instruction->has(Trait::vector)) vectors += 1 / vector_width;
    }
    const double taken = is_paired
                             ? 0
                             : exit + taken_cycles(lowered, run.block_index(size - 1),
                                                   plain_taken_cycles(front_end, repeats), returns);
    const double share = std::max({cycles, vectors, taken}) / static_cast<double>(size);
    for (std::size_t i = 0; i < size; ++i) {
      Op& op = lowered.ops[run.block_index(i)];
      op.delivery_cycles = std::max(static_cast<float>(share), op.stall);
    }
  });
}

FrontEndBound front_end_bound(const LoweredBlock& lowered) {
  if (lowered.ops.empty()) return {};
  if (lowered.is_trace) return trace_bound(lowered);
  FrontEndBound bound = lowered.block->is_loop ? loop_bound(lowered) : straight_bound(lowered);

  std::size_t taken = 0;
  float stalls = 0;
  for (const Op& op : lowered.ops) {
    taken += op.taken_branch;
    stalls += op.stall;
  }
  // Where branches are fetched in pairs, that has counted them.
  const bool is_counted = lowered.block->is_loop && fetches_pairs(lowered.cpu->front_end) &&
                          lowered.assumptions.front_end == FrontEndMode::automatic;
  const double cycles =
      taken == 0 || is_counted
          ? 0
          : all_taken_cycles(lowered, taken == 1 || bound.limit == FrontEndLimit::loop_buffer);
  if (cycles > 0 && cycles >= bound.cycles) {
    bound.cycles = cycles;
    bound.limit = FrontEndLimit::taken_branches;
  }
  return stalls == 0 ? bound : with_stalls(bound, lowered.ops);
}

}  // namespace takt
