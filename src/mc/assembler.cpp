#include "mc/assembler.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <type_traits>
#include <utility>

#include <fmt/format.h>
#include <llvm/MC/MCParser/MCAsmParserExtension.h>

#include "mc/contained_llvm.h"
#include "mc/gnu_relaxation.h"
#include "mc/layout_streamer.h"
#include "mc/text_parser.h"
#include "support/contained.h"
#include "support/limits.h"

namespace takt::mc {
namespace {

using Status = Assembled::Status;

// What the child hands to its parent.
struct Attempt {
  Assembled assembled;
  // Statements that may be left out, but whose faults kept LLVM from laying out the rest.
  std::vector<std::uint32_t> obstacles;
};

// Passes each byte of `value` through copy(pointer, size), which either writes or reads it.
template <typename T, typename Copy>
void transfer(T& value, const Copy& copy) {
  const auto each = [&](auto&... members) { (transfer(members, copy), ...); };
  if constexpr (std::is_trivially_copyable_v<T>) {
    copy(&value, sizeof value);
  } else if constexpr (std::is_same_v<T, AssemblyJob>) {
    each(value.isa, value.syntax, value.text, value.features, value.is_whole_file,
         value.like_gnu_as, value.skip_bad_lines);
  } else if constexpr (std::is_same_v<T, Attempt>) {
    Assembled& all = value.assembled;
    each(all.status, all.faults, all.sections, all.symbols, value.obstacles);
  } else if constexpr (std::is_same_v<T, Assembled::Section>) {
    each(value.name, value.bytes, value.marks, value.references, value.alignment);
  } else if constexpr (std::is_same_v<T, Assembled::Fault>) {
    each(value.mark, value.message, value.statement, value.column);
  } else {
    std::size_t size = value.size();
    each(size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      copy(value.data(), size * sizeof(typename T::value_type));
    } else {
      for (auto& element : value) each(element);
    }
  }
}

template <typename T>
T received(std::string_view bytes) {
  T value;
  transfer(value, [&](void* data, std::size_t count) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(data), count));
  });
  return value;
}

// As in ".at n7": LLVM reads a name several times faster than a number.
constexpr std::string_view mark_directive = ".at";
constexpr std::string_view optional_mark_directive = ".try";
// As in ".pooled n7": so many of the pool's uses, which are encoded already, come next.
constexpr std::string_view pooled_directive = ".pooled";

void append_directive(std::string& text, std::string_view name, std::size_t number) {
  const fmt::format_int digits(number);
  text.append(name).append(" n").append(digits.data(), digits.size()) += '\n';
}

// What the text would take with all of its instructions, for the limits.
std::size_t whole_size(const AssemblyJob& job) {
  constexpr std::size_t usual_line = 32;
  return job.text.size() + usual_line * job.pool.uses.size();
}

std::uint32_t mark_id(std::string_view name) {
  std::uint32_t id = 0;
  if (!name.empty()) std::from_chars(name.data() + 1, name.data() + name.size(), id);
  return id;
}

struct MarkLine {
  std::uint32_t id = 0;
  bool is_optional = false;
};

std::optional<MarkLine> parse_mark(std::string_view line) {
  const std::size_t space = line.find(' ');
  const std::string_view name = line.substr(0, space);
  if (name != mark_directive && name != optional_mark_directive) return std::nullopt;
  return MarkLine{mark_id(line.substr(space + 1)), name == optional_mark_directive};
}

// LLVM's message, unless that speaks of its own options or hides the cause.
std::string in_users_words(llvm::StringRef message) {
  if (message.starts_with("macros cannot be nested")) return message.split('.').first.str();
  if (message == "expected relocatable expression") {
    return "this expression has no value: does it divide by zero, or depend on itself?";
  }
  if (message == "unmatched .ifs or .elses") return "an .if has no .endif";
  return message.str();
}

// One run of LLVM's assembler. It lives in the child, where a fault ends it without unwinding.
class AssemblerRun : public llvm::MCAsmParserExtension {
 public:
  AssemblerRun(const AssemblyJob& job, ContainedChild& child)
      : job_(job), child_(child), llvm_(job, job.text), pooled_(job.pool.uses) {
    llvm_.on_error = [this](const llvm::SMDiagnostic& diagnostic) { report(diagnostic); };
    llvm_.context.setDiagnosticHandler(
        [this](const llvm::SMDiagnostic& diagnostic, bool, const llvm::SourceMgr&, auto&) {
          if (diagnostic.getKind() == llvm::SourceMgr::DK_Error) report(diagnostic);
          attempt_.obstacles.push_back(mark_of(diagnostic).id);
        });
    Initialize(*llvm_.parser);
    for (const std::string_view name :
         {mark_directive, optional_mark_directive, pooled_directive}) {
      getParser().addDirectiveHandler(name,
                                      {this, HandleDirective<AssemblerRun, &AssemblerRun::mark>});
    }
  }

  void run() {
    LayoutStreamer& streamer = *llvm_.streamer;
    llvm_.parse();
    is_parsed_ = true;
    if (!llvm_.context.hadError()) {
      streamer.define_missing_labels(job_.is_whole_file);
      if (job_.like_gnu_as) relax_as_gnu(streamer.getAssembler());
      streamer.finish();
    }
    if (llvm_.context.hadError()) return hand_over();

    attempt_.obstacles.clear();
    if (const auto id = streamer.mark_past(whole_size(job_) + limits::generated_code_bytes)) {
      stop(Status::past_limit, {*id, too_much_code()});
    }
    streamer.collect(attempt_.assembled);
    hand_over();
  }

 private:
  bool mark(llvm::StringRef name, llvm::SMLoc /*place*/) {
    llvm::StringRef id;
    if (getParser().parseIdentifier(id)) return TokError("unknown directive");
    if (std::string_view(name) == pooled_directive) {
      emit_pooled(std::min<std::size_t>(mark_id(id), pooled_.size()));
    } else {
      current_ = {mark_id(id), std::string_view(name) == optional_mark_directive};
      child_.set_progress(current_.id);
      llvm_.streamer->mark(current_.id);
    }
    return getParser().parseEOL();
  }

  void emit_pooled(std::size_t count) {
    for (const InstructionPool::Use& use : pooled_.first(count)) {
      llvm_.streamer->mark(use.mark);
      llvm_.streamer->emitBytes(job_.pool.bytes(use.instruction));
    }
    if (count != 0) llvm_.streamer->getCurrentSectionOnly()->setHasInstructions(true);
    pooled_ = pooled_.subspan(count);
  }

  // A fault found in layout belongs to the last mark before its place in the text.
  MarkLine mark_of(const llvm::SMDiagnostic& diagnostic) const {
    const llvm::SourceMgr& sources = llvm_.sources;
    const unsigned buffer = is_parsed_ ? sources.FindBufferContainingLoc(diagnostic.getLoc()) : 0;
    if (buffer == 0) return current_;
    std::string_view before(sources.getMemoryBuffer(buffer)->getBufferStart(),
                            diagnostic.getLoc().getPointer());
    while (!before.empty()) {
      const std::size_t start = before.rfind('\n') + 1;
      if (const auto found = parse_mark(before.substr(start))) return *found;
      before = before.substr(0, start == 0 ? 0 : start - 1);
    }
    return current_;
  }

  void report(const llvm::SMDiagnostic& diagnostic) {
    const MarkLine place = mark_of(diagnostic);
    if (place.is_optional) return;
    std::vector<Assembled::Fault>& faults = attempt_.assembled.faults;
    if (!faults.empty() && faults.back().mark == place.id) return;
    Assembled::Fault fault{place.id, in_users_words(diagnostic.getMessage()),
                           diagnostic.getLineContents().str(),
                           static_cast<std::uint32_t>(std::max(diagnostic.getColumnNo(), 0))};
    if (!job_.skip_bad_lines) stop(Status::bad_statement, std::move(fault));
    if (faults.size() == limits::skipped_lines) {
      stop(Status::past_limit, {place.id, too_many_faults()});
    }
    faults.push_back(std::move(fault));
  }

  [[noreturn]] void stop(Status status, Assembled::Fault fault) {
    attempt_.assembled.status = status;
    attempt_.assembled.faults.push_back(std::move(fault));
    hand_over();
    child_.finish();
  }

  void hand_over() {
    transfer(attempt_, [this](const void* data, std::size_t size) {
      child_.write({static_cast<const char*>(data), size});
    });
  }

  const AssemblyJob& job_;
  ContainedChild& child_;
  TextParser<LayoutStreamer> llvm_;
  std::span<const InstructionPool::Use> pooled_;  // Those still to come.
  MarkLine current_;
  bool is_parsed_ = false;
  Attempt attempt_;
};

const char* explain_end(ContainedResult::Outcome outcome) {
  switch (outcome) {
    case ContainedResult::Outcome::out_of_time:
      return "the assembler passed its time limit: does a .rept or a macro expand too far?";
    case ContainedResult::Outcome::out_of_memory:
      return "the assembler passed its memory limit: does a .rept or a macro expand too far?";
    case ContainedResult::Outcome::arithmetic_fault:
      return "an expression divides by zero, or its quotient overflows";
    default: return "the assembler cannot handle this: is it nested too deeply?";
  }
}

void serve_assembly(std::string_view request, ContainedChild& child) {
  contain_llvm();
  const auto job = received<AssemblyJob>(request);
  AssemblerRun(job, child).run();
}

ContainedResult run_assembler(AssemblyJob& job) {
  constexpr std::size_t small_text = std::size_t{64} * 1024;
  if (job.kept == nullptr || job.text.size() > small_text || !job.pool.uses.empty()) {
    const auto work = [&](ContainedChild& child) {
      AssemblerRun assembler(job, child);
      assembler.run();
      child.finish();  // Sooner than freeing it all.
    };
    return run_llvm_contained(text_budget(whole_size(job)), work, job.meanwhile);
  }
  std::string request;
  transfer(job, [&](const void* data, std::size_t size) {
    request.append(static_cast<const char*>(data), size);
  });
  return job.kept->of_isa.try_emplace(job.isa, text_budget(small_text), serve_assembly)
      .first->second.run(request);
}

Attempt attempt_assembly(AssemblyJob& job) {
  const ContainedResult result = run_assembler(job);
  if (result.outcome != ContainedResult::Outcome::finished) {
    return {
        {.status = Status::past_limit, .faults = {{result.progress, explain_end(result.outcome)}}}};
  }
  return received<Attempt>(result.output);
}

// Fills the gaps in the text, and keeps only the uses whose bytes are known.
void splice_pool(AssemblyJob& job) {
  std::string text;
  std::size_t copied = 0;
  std::size_t run = 0;
  const auto copy_until = [&](std::size_t place) {
    if (run != 0) append_directive(text, pooled_directive, std::exchange(run, 0));
    text.append(job.text, copied, place - copied);
    copied = place;
  };
  text.reserve(job.text.size() + job.text.size() / 2);
  std::size_t kept = 0;
  for (const InstructionPool::Use& use : job.pool.uses) {
    const bool is_encoded = !job.pool.bytes(use.instruction).empty();
    if (use.place != copied || !is_encoded) copy_until(use.place);
    if (is_encoded) {
      job.pool.uses[kept++] = use;
      ++run;
    } else {
      append_mark(text, use.mark);
      text += job.pool.line(use.instruction);
    }
  }
  copy_until(job.text.size());
  job.pool.uses.resize(kept);
  job.text.swap(text);
}

// Blanks the line after each of the marks.
void erase_statements(std::string& text, std::vector<std::uint32_t> marks) {
  std::ranges::sort(marks);
  bool is_doomed = false;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t length = std::min(text.find('\n', start), text.size()) - start;
    const auto mark = parse_mark(std::string_view(text).substr(start, length));
    if (is_doomed && !mark) text.replace(start, length, length, ' ');
    is_doomed = mark && std::ranges::binary_search(marks, mark->id);
    start += length + 1;
  }
}

}  // namespace

void append_mark(std::string& text, std::size_t id, bool is_optional) {
  append_directive(text, is_optional ? optional_mark_directive : mark_directive, id);
}

std::string too_much_code() {
  return fmt::format("this makes more than the limit of {} MiB of code",
                     limits::generated_code_bytes / limits::mebibyte);
}

std::string too_many_faults() {
  return fmt::format("more than the limit of {} lines are bad", limits::skipped_lines);
}

Assembled assemble(AssemblyJob job) {
  Target::of(job.isa);  // Making it takes a lock, which a child must not.
  if (!job.pool.uses.empty()) {
    job.pool.encode(job);
    splice_pool(job);
  }
  // Faults of parsing hide those of relaxation, which hide those of fixups.
  constexpr int most_attempts = 4;
  std::vector<Assembled::Fault> erased;
  for (int count = 1;; ++count) {
    auto [assembled, obstacles] = attempt_assembly(job);
    if (assembled.status != Status::done) return std::move(assembled);
    if (obstacles.empty()) {
      assembled.faults.insert(assembled.faults.end(), erased.begin(), erased.end());
      return std::move(assembled);
    }
    if (count == most_attempts) {
      return {.status = Status::bad_statement,
              .faults = {{obstacles.front(), "this cannot be laid out"}}};
    }
    for (const Assembled::Fault& fault : assembled.faults) {
      erased.push_back(fault);
      obstacles.push_back(fault.mark);
    }
    erase_statements(job.text, std::move(obstacles));
  }
}

}  // namespace takt::mc
