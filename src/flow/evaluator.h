#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <vector>

#include "flow/interpreter.h"
#include "isa/isa.h"

namespace takt {

// Finds the inputs that count a loop's trips while it runs code on an Interpreter, and gives them
// values, from which the guards, the vector loop and its remainder then follow.
class Evaluator {
 public:
  // Only while it `surveys` can it find counts. Outside a loop, nothing is data.
  enum class Phase : std::uint8_t { leads_in, surveys, runs };

  explicit Evaluator(Isa isa, Interpreter::Follows follows = Interpreter::Follows::fixed)
      : isa_(isa), values_(follows) {}

  // Spares the search for counts, where no loop will run but the outermost. Call it first.
  void seek_no_counts() { seeks_counts_ = false; }
  // Keeps the counts that were given.
  void restart();
  // For each iteration.
  void enter(Phase phase) {
    phase_ = phase;
    ++iteration_;
  }
  // Whether each iteration may start where the last one's count ended, as a sparse matrix's rows
  // do.
  bool chains_counts() const;

  // Tells whether it is a jump that data decides. The instruction must stay where it is.
  bool execute(const Instruction& instruction, bool loads_vary = false);
  void execute_alone(const Instruction& instruction);  // Without the callee, if it is a call.
  // After a call whose callee is not run.
  void skip_callee(const Instruction& call);

  struct Count {
    std::int64_t difference = 0;  // What the exit's first comparison should find.
    std::int64_t elements = 0;    // The trips of the source's loop.
    int element_bytes = 1;
  };
  // Finds the input behind a made-up `difference`, and gives it a value from the next restart on.
  bool give_count(std::int64_t difference, const Count& count);

  Interpreter& values() { return values_; }

 private:
  // A register at the start, a word that a load finds, or the result of a call.
  struct Input {
    const Instruction* site = nullptr;
    Register reg;
    int offset = 0;
    std::uint64_t bits = 0;       // The latest.
    std::uint32_t iteration = 0;  // In which it was met last. 0 is before the loop.
    std::uint64_t address = 0;
    bool is_written = false;  // The code has put it there, so it is no input after all.
    bool is_given = false;
    std::optional<std::size_t> base;  // An earlier input, to which `count` is added.
    std::int64_t count = 0;
  };
  struct Site {
    std::uint64_t address = 0;
    bool moves = false;
    SmallVector<std::size_t, 2> inputs;
  };
  // A made-up result of a mask, a shift or the like.
  struct Derived {
    std::uint64_t bits = 0;
    std::uint64_t from = 0;
    bool scales_down = false;  // As when the distance between two pointers becomes a count.
  };

  bool prepare_load(const Instruction& instruction, const MemoryAccess& access, bool loads_vary);
  std::optional<Value> meet(std::size_t input, Value found);
  bool is_chained(const Input& input) const;
  bool give(std::int64_t difference, const Count& count, const Derived* first_step);

  Isa isa_;
  bool seeks_counts_ = true;
  Phase phase_ = Phase::leads_in;
  std::uint32_t iteration_ = 0;
  Interpreter values_;
  std::vector<Input> inputs_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const Instruction*, Site> sites_{64, &arena_};
  std::unordered_map<const Instruction*, std::size_t> results_;  // The inputs, by call.
  std::vector<Derived> derived_;
};

}  // namespace takt
