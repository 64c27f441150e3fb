#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "input/selection.h"
#include "isa/block.h"
#include "mc/decoder.h"

namespace takt {

// The regions between comment markers and between byte markers, empty ones too. Throws where it
// is unclear which markers belong together.
std::vector<Selection> marked_regions(const Program& program, int jobs, Diagnostics& warnings);

// What the comments LLVM-MCA-LATENCY, LLVM-MCA-RISCV-LMUL and LLVM-MCA-RISCV-SEW impose. Each
// holds until the next of its kind.
class Instruments {
 public:
  // Throws on a bad value, and on any other word after "LLVM-MCA-" but BEGIN and END.
  explicit Instruments(const mc::CodeImage& image);

  // Call for each instruction of a block in turn, with `index` counting from 0.
  void apply(std::size_t section, std::size_t index, Instruction& instruction,
             mc::VectorType& vector_type) const;

 private:
  struct Setting {
    std::uint64_t address = 0;
    int value = 0;
  };
  struct Settings {
    std::vector<Setting> latency, log2_lmul, element_bits;
  };
  std::vector<Settings> sections_;
};

}  // namespace takt
