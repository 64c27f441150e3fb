#pragma once

#include <vector>

namespace takt {

// How a core delivers instructions to its renamer. A width or a capacity of 0 means that the core
// has no such part, or that the part sets no limit.
struct FrontEnd {
  int fetch_bytes = 0;      // The aligned window that the decoders' path reads in a cycle.
  int predecode_width = 0;  // Instructions delimited in a cycle, all in one window.
  int length_changing_prefix_stall = 0;
  int decoders = 0;
  int decoded_uops_per_cycle = 0;
  // If not 0, only the first decoder gives several uops, this many. The decoders then work in
  // groups, in which a fused pair takes one place and which any branch ends.
  int complex_decoder_uops = 0;
  // If not 0, the other decoders idle beside an instruction of this many uops, or a complex form.
  int lone_decode_uops = 0;
  // An instruction that could start a fused pair waits, rather than take the last decoder.
  bool fusible_avoids_last_decoder = false;

  int microcode_threshold = 0;  // An instruction of more uops is microcoded.
  int microcode_width = 0;
  int microcode_switch_from_decoders = 0;  // Cycles lost going to the sequencer and back.
  int microcode_switch_from_cache = 0;

  int uop_cache_capacity = 0;
  int uop_cache_width = 0;
  int uop_cache_region_bytes = 0;  // A line holds uops from one aligned region of code.
  int uop_cache_line_slots = 0;
  int uop_cache_region_lines = 0;  // A region that needs more is not cached.
  int uop_cache_lines_per_cycle = 0;
  int uop_cache_line_constants = 0;    // Immediates and displacements in a line.
  double uop_cache_reread_cycles = 0;  // See predict/front_end_pairs.cpp.
  bool wide_immediate_takes_slot = false;
  // A region is not cached if a jump crosses its end or ends there.
  bool jcc_erratum = false;

  int loop_buffer_capacity = 0;
  std::vector<int> loop_buffer_copies;  // Entry n - 1 is for a loop of n uops; 1 past the end.

  double taken_branch_cycles = 1;
  // If not 0, what each costs where an iteration takes several, outside the loop buffer.
  double several_taken_branches_cycles = 0;
  // The decoders and the uop cache deliver nothing from a branch's target in the branch's cycle.
  bool taken_branch_ends_group = false;
  double call_cycles = 0;  // If more, what a call or a return costs in place of a taken branch.
  // The quick predictor expects a loop to go on, and a slower one corrects it at the exit.
  double loop_exit_cycles = 0;
  // A slower table gives an indirect branch's target if that varies or is far away.
  double slow_target_cycles = 2;

  // The least that a mispredicted branch costs: that of one whose condition is known at once.
  double misprediction_cycles = 15;
  bool misprediction_is_guess = false;
  // The taken branches that the predictor remembers. The exit of a longer loop is mispredicted.
  int branch_history = 64;

  int queue_size = 0;  // Uops that can wait for the renamer.
};

}  // namespace takt
