#include "profile/replay.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>
#include <utility>

#include <elf.h>

#include "mc/cpu_catalog.h"
#include "mc/isas.h"
#include "profile/x86/double.h"
#include "profile/x86/translation.h"
#include "support/error.h"

namespace takt::profile {

class Replayer::State {
 public:
  explicit State(pid_t process) : double_(process), arena_(double_.arena()) {}

  // False once the process has called exec.
  bool can_read(std::uint64_t address) const {
    std::array<std::uint8_t, 1> byte{};
    return double_.read(address, byte) != 0;
  }

  Trace replay(pid_t thread, const X86Registers& registers, const BorrowedCpu& cpu,
               const TraceLimits& limits) {
    // They take turns, and waking another CPU would cost more than most turns.
    cpu.share_with(double_.process());
    if (!has_room() || code_has_changed()) forget_code();
    double_.become(registers, read_register_set(thread, NT_X86_XSTATE));
    const std::span log = std::span(arena_.log).last(std::min(limits.entries, arena_.log.size()));
    const std::uint64_t start = arena_.log_cursor = arena_.address_of(log.data());
    arena_.pages_left = limits.pages;

    const Trace::End end = run(registers.rip, blocks_.size() + limits.new_blocks);
    const std::size_t logged = std::min<std::size_t>((arena_.log_cursor - start) / 8, log.size());
    const bool spent = logged + block_bytes > log.size() || arena_.pages_left > limits.pages;
    return {spent ? Trace::End::limit : end, log.first(logged), &blocks_};
  }

  bool take_renumbering() { return std::exchange(renumbered_, false); }

 private:
  static constexpr std::size_t block_bytes = 256;
  static constexpr std::size_t page_bytes = 4096;
  using Page = std::array<std::uint8_t, page_bytes>;

  Trace::End run(std::uint64_t next, std::size_t most_blocks) {
    for (std::uint64_t trap = 0; has_room() && blocks_.size() < most_blocks;) {
      const std::uint64_t translation = translated(next);
      if (translation == 0) return Trace::End::system_call;
      if (trap == Arena::no_link) {
        arena_.add_link(next, translation);
      } else if (trap != 0) {
        join(trap, translation);
      }
      const Double::Stop stop = double_.run(translation);
      trap = stop.address;
      if (stop.signal != SIGTRAP) return Trace::End::fault;
      next = trap == Arena::no_link ? arena_.target : exits_.at(trap);
      if (next == 0) return Trace::End::fault;
    }
    return Trace::End::limit;
  }

  void join(std::uint64_t exit, std::uint64_t translation) {
    const auto distance = static_cast<std::int32_t>(translation - (exit + 5));
    *code_at(exit) = 0xe9;
    std::memcpy(code_at(exit + 1), &distance, sizeof distance);
  }

  // A block's translation takes well under a hundred times its bytes.
  bool has_room() const {
    constexpr std::size_t most_instructions = 60'000;  // Each takes 400 bytes here.
    return instructions_ < most_instructions && blocks_.size() < Arena::most_links &&
           used_ + 100 * block_bytes < arena_.code.size();
  }

  std::uint8_t* code_at(std::uint64_t address) {
    return &arena_.code.at(address - arena_.address_of(&arena_.code));
  }

  // 0 if the code there cannot run.
  std::uint64_t translated(std::uint64_t address) {
    const auto [known, is_new] = translations_.try_emplace(address, 0);
    if (!is_new) return known->second;
    const std::uint64_t place = arena_.address_of(&arena_.code[used_]);
    const auto number = static_cast<std::uint32_t>(blocks_.size());
    Translation translation = translate(original_code(address), address, place, number, decoder_);
    if (translation.instructions.empty()) return 0;
    std::ranges::copy(translation.code, code_at(place));
    used_ += translation.code.size();
    known->second = place;
    for (const auto& [trap, target] : translation.exits) {
      const auto next = translations_.find(target);
      if (next != translations_.end() && next->second != 0) join(trap, next->second);
      exits_[trap] = target;
    }
    instructions_ += translation.instructions.size();
    ReplayedBlock& block = blocks_.emplace_back(ReplayedBlock{number});
    block.instructions = std::move(translation.instructions);
    block.instructions.shrink_to_fit();
    for (const Instruction& one : block.instructions) block.access_count += one.accesses.size();
    return place;
  }

  Bytes original_code(std::uint64_t address) {
    Bytes code;
    while (code.size() < block_bytes) {
      const std::uint64_t at = address + code.size();
      const auto [page, is_new] = pages_.try_emplace(at - at % page_bytes);
      if (is_new && double_.read(page->first, page->second) != page_bytes) {
        pages_.erase(page);
        break;
      }
      const ByteView rest = ByteView(page->second).subspan(at % page_bytes);
      code.insert(code.end(), rest.begin(), rest.begin() + std::min(rest.size(), block_bytes));
    }
    return code;
  }

  // A JIT compiler rewrites code, and dlclose makes room for other code.
  bool code_has_changed() const {
    Page now;
    return std::ranges::any_of(pages_, [&](const auto& page) {
      return double_.read(page.first, now) != page_bytes || now != page.second;
    });
  }

  void forget_code() {
    arena_.links.fill({});
    used_ = instructions_ = 0;
    pages_.clear();
    translations_.clear();
    exits_.clear();
    blocks_.clear();
    renumbered_ = true;
  }

  Double double_;
  Arena& arena_;
  mc::Decoder decoder_{mc::host_isa()};
  std::size_t used_ = 0;
  std::size_t instructions_ = 0;
  std::map<std::uint64_t, Page> pages_;
  std::unordered_map<std::uint64_t, std::uint64_t> translations_;
  std::unordered_map<std::uint64_t, std::uint64_t> exits_;
  std::deque<ReplayedBlock> blocks_;
  bool renumbered_ = true;
};

bool Replayer::is_available() { return mc::host_isa() == mc::find_isa("x86-64"); }

Replayer::Replayer(pid_t process) : process_(process), state_(std::make_unique<State>(process)) {}
Replayer::~Replayer() = default;

Trace Replayer::replay(const PausedThread& thread, const BorrowedCpu& cpu,
                       const TraceLimits& limits) {
  const std::optional<X86Registers> registers = read_registers(thread.id());
  if (!registers) fail("thread {} has ended, or runs no x86-64 code", thread.id());
  if (!state_->can_read(registers->rip)) state_ = std::make_unique<State>(process_);
  Trace trace = state_->replay(thread.id(), *registers, cpu, limits);
  trace.renumbered = state_->take_renumbering();
  return trace;
}

}  // namespace takt::profile
