#pragma once

#include "input/input.h"
#include "input/markers.h"
#include "input/selection.h"
#include "isa/region.h"
#include "mc/decoder.h"

namespace takt {

struct RegionStyle {
  Detail detail = Detail::full;
  // Only the statements of a listing count, and not the nops that align them, as in llvm-mca.
  bool literal = false;
  bool has_spare_thread = false;
};

Region read_region(const Selection& selection, const Instruments& instruments, RegionStyle style,
                   mc::Decoder& decoder, const Conditions& conditions = {});

}  // namespace takt
