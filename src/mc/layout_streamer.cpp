#include "mc/layout_streamer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCSymbol.h>
#include <llvm/MC/MCValue.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/Casting.h>
#include <llvm/Support/raw_ostream.h>

#include "mc/backend.h"
#include "support/limits.h"

namespace takt::mc {
namespace {

// Leaves zeros where a linker would write, as an ELF object does.
class NoObjectWriter : public llvm::MCObjectWriter {
 public:
  void recordRelocation(const llvm::MCFragment& /*fragment*/, const llvm::MCFixup& /*fixup*/,
                        llvm::MCValue /*target*/, std::uint64_t& value) override {
    value = 0;
  }
  std::uint64_t writeObject() override { return 0; }
  // A short jump to a linked symbol is lengthened, and then resolved as a linker would.
  bool isSymbolRefDifferenceFullyResolvedImpl(const llvm::MCSymbol& symbol,
                                              const llvm::MCFragment& from, bool in_set,
                                              bool is_relative) const override {
    const auto is_short_jump = [&](const llvm::MCFixup& fixup) {
      const auto* target = llvm::dyn_cast<llvm::MCSymbolRefExpr>(fixup.getValue());
      return fixup.getKind() == llvm::FK_Data_1 && target && &target->getSymbol() == &symbol;
    };
    return !(linked.contains(&symbol) && llvm::any_of(from.getVarFixups(), is_short_jump)) &&
           MCObjectWriter::isSymbolRefDifferenceFullyResolvedImpl(symbol, from, in_set,
                                                                  is_relative);
  }

  std::unordered_set<const llvm::MCSymbol*> linked;
};

NoObjectWriter& writer_of(llvm::MCAssembler& assembler) {
  return static_cast<NoObjectWriter&>(assembler.getWriter());
}

bool holds_code(const llvm::MCSection& section) {
  return !section.isBssSection() && (section.isText() || section.hasInstructions());
}

bool lies_in(const llvm::MCSymbol& symbol, const llvm::MCSection* section) {
  return symbol.isInSection() && &symbol.getSection() == section;
}

// RISC-V's %pcrel_lo names the label of the auipc whose symbol it completes.
const CodeImage::Reference* reference_at(const Assembled::Section& section, std::uint64_t address) {
  const auto found =
      std::ranges::lower_bound(section.references, address, {}, &CodeImage::Reference::address);
  return found != section.references.end() && found->address == address ? &*found : nullptr;
}

}  // namespace

LayoutStreamer::LayoutStreamer(const Target& target, const llvm::MCSubtargetInfo& subtarget,
                               llvm::MCContext& context)
    : MCObjectStreamer(
          context,
          std::unique_ptr<llvm::MCAsmBackend>(target.registry_entry->createMCAsmBackend(
              subtarget, *target.registers, target.options)),
          std::make_unique<NoObjectWriter>(),
          std::unique_ptr<llvm::MCCodeEmitter>(
              target.registry_entry->createMCCodeEmitter(*target.instructions, context))),
      target_(target),
      analysis_(target.registry_entry->createMCInstrAnalysis(target.instructions.get())) {
  target.registry_entry->createNullTargetStreamer(*this);
}

LayoutStreamer::Place LayoutStreamer::here() const {
  return {getCurrentFragment(), static_cast<std::uint32_t>(getCurFragSize())};
}

std::uint64_t LayoutStreamer::address_of(Place place) {
  return getAssembler().getFragmentOffset(*place.fragment) + place.offset;
}

void LayoutStreamer::mark(std::uint32_t id) {
  const Place place = here();
  marks_.push_back({place.fragment, place.offset, id});
}

void LayoutStreamer::emitInstruction(const llvm::MCInst& inst,
                                     const llvm::MCSubtargetInfo& subtarget) {
  for (const llvm::MCOperand& operand : inst) {
    if (!operand.isExpr()) continue;
    const bool is_direct = !target_.instructions->get(inst.getOpcode()).mayLoad();
    uses_.push_back({.place = here(),
                     .expression = operand.getExpr(),
                     .jumps = is_direct && analysis_->isBranch(inst),
                     .calls = is_direct && analysis_->isCall(inst)});
  }
  MCObjectStreamer::emitInstruction(inst, subtarget);
}

bool LayoutStreamer::emitSymbolAttribute(llvm::MCSymbol* symbol, llvm::MCSymbolAttr attribute) {
  if (attribute == llvm::MCSA_Weak) writer_of(getAssembler()).linked.insert(symbol);
  return true;
}

// LLVM makes the nops during layout, before the code's size can be checked against its limit.
void LayoutStreamer::emitCodeAlignment(llvm::Align alignment,
                                       const llvm::MCSubtargetInfo* subtarget,
                                       unsigned most_bytes) {
  const llvm::Align past_limit(2 * limits::generated_code_bytes);
  MCObjectStreamer::emitCodeAlignment(std::min(alignment, past_limit), subtarget, most_bytes);
}

void LayoutStreamer::define_missing_labels(bool local_only) {
  for (const SymbolUse& use : uses_) {
    const auto* reference = llvm::dyn_cast<llvm::MCSymbolRefExpr>(use.expression);
    if (!use.jumps || reference == nullptr || reference->getSpecifier() != 0) continue;
    auto& symbol = const_cast<llvm::MCSymbol&>(reference->getSymbol());
    if (symbol.isVariable() || symbol.isDefined()) continue;
    if (local_only && !symbol.isTemporary()) continue;
    switchSection(use.place.fragment->getParent());
    emitLabel(&symbol);
  }
}

std::optional<std::uint32_t> LayoutStreamer::mark_past(std::size_t limit) {
  std::uint64_t total = 0;
  for (const llvm::MCSection& section : getAssembler()) {
    if (!holds_code(section)) continue;
    const std::uint64_t room = limit - total;
    const std::uint64_t size = getAssembler().getSectionAddressSize(section);
    total += size;
    if (size <= room) continue;
    std::uint32_t last_within = 0;
    for (const auto& [fragment, offset, id] : marks_) {
      if (fragment->getParent() != &section) continue;
      if (address_of({fragment, offset}) > room) break;
      last_within = id;
    }
    return last_within;
  }
  return std::nullopt;
}

// A symbol's entry in the global offset table is another place than the symbol.
std::string LayoutStreamer::name_of(const llvm::MCSymbol& symbol, std::uint32_t specifier) const {
  std::string name = symbol.getName().str();
  if (!backend_of(target_.isa).relative_to_end || specifier == 0) return name;
  const llvm::StringRef suffix = target_.asm_info->getSpecifierName(specifier);
  return suffix.starts_with("GOTPCREL") ? name + "@GOT" : name;
}

void LayoutStreamer::collect_references(const std::vector<Assembled::Section*>& by_ordinal,
                                        std::vector<std::string>& symbols) {
  std::unordered_map<std::string, SymbolId> ids;
  symbols.emplace_back();
  for (const SymbolUse& use : uses_) {
    const llvm::MCSection* home = use.place.fragment->getParent();
    Assembled::Section* section = by_ordinal[home->getOrdinal()];
    llvm::MCValue value;
    if (section == nullptr || !use.expression->evaluateAsRelocatable(value, &getAssembler())) {
      continue;
    }
    const llvm::MCSymbol* symbol = value.getAddSym();
    if (symbol == nullptr || value.getSubSym() != nullptr) continue;
    const bool is_near = lies_in(*symbol, home);
    if (is_near && (use.jumps || use.calls) && value.getSpecifier() == 0) continue;

    CodeImage::Reference reference{.address = address_of(use.place)};
    const CodeImage::Reference* high_part =
        is_near && !backend_of(target_.isa).objects.low_half_relocations.empty()
            ? reference_at(*section, getAssembler().getSymbolOffset(*symbol))
            : nullptr;
    if (high_part != nullptr) {
      reference.symbol = high_part->symbol;
      reference.addend = high_part->addend;
    } else {
      const auto [entry, is_new] =
          ids.try_emplace(name_of(*symbol, value.getSpecifier()), symbols.size());
      if (is_new) symbols.push_back(entry->first);
      reference.symbol = entry->second;
      reference.addend = value.getConstant();
    }
    section->references.push_back(reference);
  }
}

void LayoutStreamer::collect(Assembled& result) {
  llvm::MCAssembler& assembler = getAssembler();
  const auto count = static_cast<std::size_t>(assembler.end() - assembler.begin());
  std::vector<Assembled::Section*> by_ordinal(count);
  result.sections.reserve(count);
  for (const llvm::MCSection& section : assembler) {
    if (!holds_code(section) || assembler.getSectionAddressSize(section) == 0) continue;
    llvm::SmallVector<char, 0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    assembler.writeSectionData(stream, &section);
    result.sections.push_back({section.getName().str(), Bytes(bytes.begin(), bytes.end())});
    result.sections.back().alignment = section.getAlign().value();
    by_ordinal[section.getOrdinal()] = &result.sections.back();
  }
  if (result.sections.size() == 1) result.sections[0].marks.reserve(marks_.size());
  for (const auto& [fragment, offset, id] : marks_) {
    if (Assembled::Section* section = by_ordinal[fragment->getParent()->getOrdinal()]) {
      section->marks.push_back({id, static_cast<std::uint32_t>(address_of({fragment, offset}))});
    }
  }
  collect_references(by_ordinal, result.symbols);
}

}  // namespace takt::mc
