#include "mc/instruction_pool.h"

#include <algorithm>
#include <exception>

#include <llvm/ADT/CachedHashString.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCCodeEmitter.h>

#include "mc/contained_llvm.h"
#include "mc/layout_streamer.h"
#include "mc/text_parser.h"

namespace takt::mc {
namespace {

// Gives, for each line of a text, a byte with its length and then its bytes.
class LineEncoder : public LayoutStreamer {
 public:
  using LayoutStreamer::LayoutStreamer;

  void start_at(std::string_view text) { rest_ = text; }

  void emitInstruction(const llvm::MCInst& inst, const llvm::MCSubtargetInfo& subtarget) override {
    if (!reach(getStartTokLoc())) return;
    llvm::MCAssembler& assembler = getAssembler();
    is_fixed_ &=
        std::ranges::none_of(inst, &llvm::MCOperand::isExpr) &&
        !assembler.getBackend().mayNeedRelaxation(inst.getOpcode(), inst.getOperands(), subtarget);
    if (!is_fixed_) return;
    llvm::SmallVector<char, 16> code;
    llvm::SmallVector<llvm::MCFixup, 1> fixups;
    assembler.getEmitter().encodeInstruction(inst, code, fixups, subtarget);
    line_.append(code);
    is_fixed_ = fixups.empty() && line_.size() <= INT8_MAX;
  }

  void reject(llvm::SMLoc place) {
    reach(place);
    is_fixed_ = false;
  }

  const std::string& finish_lines() {
    end_line();
    return encoded_;
  }

 private:
  // Moves on to the line that holds `place`. False if that is none of those to come.
  bool reach(llvm::SMLoc place) {
    if (place.getPointer() < rest_.data() || place.getPointer() >= rest_.end()) return false;
    for (std::size_t end = 0; rest_.data() + (end = rest_.find('\n')) < place.getPointer();) {
      end_line();
      rest_.remove_prefix(end + 1);
    }
    return true;
  }

  void end_line() {
    if (!is_fixed_) line_.clear();
    encoded_ += static_cast<char>(line_.size());
    encoded_.append(line_.data(), line_.size());
    line_.clear();
    is_fixed_ = true;
  }

  std::string_view rest_;  // From the line in hand on.
  llvm::SmallVector<char, 32> line_;
  bool is_fixed_ = true;
  std::string encoded_;
};

void encode_lines(const AssemblyJob& job, std::string text, std::string_view lines,
                  ContainedChild& child) {
  text += lines;
  TextParser<LineEncoder> llvm(job, text);
  LineEncoder& encoder = *llvm.streamer;
  encoder.start_at(std::string_view(text).substr(text.size() - lines.size()));
  const auto finish = [&] {
    child.write(encoder.finish_lines());
    child.finish();
  };
  // A text with many faults is being read as the wrong ISA or syntax.
  llvm.on_error = [&, patience = 100](const llvm::SMDiagnostic& diagnostic) mutable {
    encoder.reject(diagnostic.getLoc());
    if (--patience == 0) finish();
  };
  llvm.context.setDiagnosticHandler([&](const llvm::SMDiagnostic& diagnostic, bool,
                                        const llvm::SourceMgr&,
                                        auto&) { llvm.on_error(diagnostic); });
  llvm.parse();
  finish();
}

InstructionPool::Index first_of_part(std::size_t part, std::size_t parts, std::size_t lines) {
  return static_cast<InstructionPool::Index>(lines * part / parts);
}

}  // namespace

bool InstructionPool::takes(std::string_view statement) {
  const auto is_odd = [](char c) { return c == '\n' || c == ';' || c == '\'' || c == '"'; };
  const bool names_register = statement.find(".req") != std::string_view::npos;
  return !statement.starts_with('.') && !names_register && std::ranges::none_of(statement, is_odd);
}

struct InstructionPool::Originals : llvm::DenseMap<llvm::CachedHashStringRef, Index> {};

InstructionPool::Index InstructionPool::add(std::string_view original,
                                            std::string_view instruction) {
  if (!originals_) originals_ = std::make_shared<Originals>();
  return (*originals_)[llvm::CachedHashStringRef(original)] = add_line(instruction);
}

std::optional<InstructionPool::Index> InstructionPool::find(std::string_view original) const {
  if (!originals_) return std::nullopt;
  const auto found = originals_->find(llvm::CachedHashStringRef(original));
  return found == originals_->end() ? std::nullopt : std::optional(found->second);
}

void InstructionPool::add_setting(std::string_view directive) {
  originals_.reset();
  settings_.push_back(add_line(directive));
}

InstructionPool::Index InstructionPool::add_line(std::string_view line) {
  text_.append(line) += '\n';
  starts_.push_back(text_.size());
  return static_cast<Index>(starts_.size() - 2);
}

// Each child works while the next is started.
void InstructionPool::encode_parts(const AssemblyJob& job, std::vector<std::string>& parts,
                                   std::size_t part) {
  if (part == parts.size()) return job.meanwhile ? job.meanwhile() : void();
  const Index first = first_of_part(part, parts.size(), starts_.size() - 1);
  const Index end = first_of_part(part + 1, parts.size(), starts_.size() - 1);
  const auto work = [&](ContainedChild& child) {
    std::string settings;
    for (const Index setting : settings_) settings += setting < first ? line(setting) : "";
    encode_lines(job, std::move(settings), lines(first, end), child);
  };
  const auto start_next = [&] { encode_parts(job, parts, part + 1); };
  try {
    parts[part] = run_llvm_contained(text_budget(text_.size()), work, start_next).output;
  } catch (const std::exception&) {
    return;  // The system allows no more processes: the assembler reads these lines itself.
  }
}

void InstructionPool::encode(const AssemblyJob& job) {
  constexpr std::size_t lines_worth_a_process = 4000;
  originals_.reset();
  const std::size_t count = starts_.size() - 1;
  std::vector<std::string> parts(std::min(job.processes, 1 + count / lines_worth_a_process));
  encode_parts(job, parts, 0);
  byte_starts_.reserve(count + 1);
  byte_starts_.assign(1, 0);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::string_view rest = parts[part]; !rest.empty();) {
      const std::string_view code = rest.substr(1, static_cast<std::uint8_t>(rest.front()));
      byte_starts_.push_back(bytes_.append(code).size());
      rest.remove_prefix(1 + code.size());
    }
    byte_starts_.resize(first_of_part(part + 1, parts.size(), count) + 1, bytes_.size());
  }
}

}  // namespace takt::mc
