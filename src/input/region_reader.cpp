#include "input/region_reader.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "flow/paths.h"
#include "input/wording.h"
#include "isa/diagnostic_kind.h"
#include "mc/demangle.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/prefault.h"

namespace takt {
namespace {

bool is_direct_jump(const Instruction& instruction) {
  return instruction.flow == Flow::jump || instruction.flow == Flow::conditional_jump;
}

// Of a text, the statement that holds the instruction. Mostly that is the `next` after the last.
const mc::CodeImage::Statement* statement_at(const CodeSection& section,
                                             const Instruction& instruction, std::size_t& next) {
  const auto& statements = section.statements;
  const auto* found = next < statements.size() && statements[next].address == instruction.address
                          ? &statements[next]
                          : entry_before(statements, instruction.address);
  if (found != nullptr) next = found - statements.data() + 1;
  return found;
}

// Instructions at their true addresses, each with its section.
struct DecodedCode {
  std::vector<Instruction> instructions;
  std::vector<std::size_t> sections;
  std::optional<CodeRange> first_skipped;  // Bytes that are no instruction.
};

class RegionReader {
 public:
  RegionReader(const Selection& selection, const Instruments& instruments, RegionStyle style,
               mc::Decoder& decoder)
      : selection_(selection),
        program_(*selection.program),
        image_(*program_.image),
        instruments_(instruments),
        style_(style),
        decoder_(decoder),
        region_{.kind = selection.kind,
                .name = selection.name,
                .file = image_.name,
                .syntax = image_.syntax} {}

  Region read(const Conditions& conditions) {
    selection_.body.blocks.empty() ? read_listed() : read_paths(conditions);
    return std::move(region_);
  }

 private:
  std::span<const mc::CodeImage::Reference> references_of(std::size_t section,
                                                          const Instruction& instruction) const {
    return entries_between(image_.sections[section].references, instruction.address,
                           instruction.end());
  }

  DecodedCode decode(const Route& route) {
    DecodedCode code;
    // Instructions are large, so that growing the list would take longer than decoding.
    std::size_t bytes = 0;
    for (const CodeRange& range : route) bytes += range.end - range.begin;
    const auto room =
        std::min<std::size_t>(room_for_instructions(bytes), limits::region_instructions) + 1;
    code.instructions.reserve(room);
    code.sections.reserve(room);
    const std::size_t likely_bytes = room * 3 / 4 * sizeof(Instruction);
    [[maybe_unused]] const auto pages =
        prefault(code.instructions.data(), style_.has_spare_thread ? likely_bytes : 0);
    for (const auto& [section, begin, end] : route) {
      std::uint64_t address = begin;
      // Where the limit is out of reach, all that is sound is decoded in one go.
      if (bytes < limits::region_instructions) {
        decode_all(image_.sections[section], begin, end, decoder_, code.instructions);
        if (code.instructions.size() > code.sections.size())
          address = code.instructions.back().end();
        code.sections.resize(code.instructions.size(), section);
      }
      while (address < end) {
        Instruction& instruction = code.instructions.emplace_back();
        if (!decode_bound(image_.sections[section], address, end, decoder_, instruction)) {
          code.instructions.pop_back();
          if (!code.first_skipped) code.first_skipped = {section, address};
          address += image_.isa->instruction_alignment;
          continue;
        }
        if (code.instructions.size() > limits::region_instructions) {
          fail("{} has a region of more than the limit of {} instructions", image_.name,
               limits::region_instructions);
        }
        address = instruction.end();
        code.sections.push_back(section);
      }
    }
    return code;
  }

  Block make_block(DecodedCode code, bool is_loop, std::vector<Instruction> preamble,
                   bool close_gaps) {
    Block block{image_.isa, std::move(code.instructions), is_loop, std::move(preamble),
                image_.placed};
    mc::VectorType vector_type;
    for (std::size_t i = 0; i < block.instructions.size(); ++i) {
      instruments_.apply(code.sections[i], i, block.instructions[i], vector_type);
      // A gap would stand for a taken jump.
      if (close_gaps && i > 0) block.instructions[i].address = block.instructions[i - 1].end();
    }
    decoder_.finish(block, vector_type);
    return block;
  }

  // The end of a route, as far back as the last call, which may change any register.
  std::vector<Instruction> preamble_from(const Route& route) {
    Route tail;
    for (const CodeRange& range : std::views::reverse(route)) {
      tail.push_back(range);
      Scanner scanner(image_.sections[range.section], range.begin, range.end, decoder_);
      for (ScannedInstruction step; scanner.next(step);) {
        if (step.calls()) tail.back().begin = step.end();
      }
      if (tail.back().begin != range.begin) break;
    }
    std::ranges::reverse(tail);
    return decode(tail).instructions;
  }

  void read_paths(const Conditions& conditions) {
    const Body& body = selection_.body;
    const Paths found =
        find_paths(body, conditions, selection_.through, style_.detail >= Detail::headline);
    std::size_t instructions = 0;
    for (const Path& path : found.paths) {
      if (instructions > limits::region_instructions) {
        region_.more_paths = true;
        break;
      }
      Route route;
      const auto is_inner = [&](BlockIndex block) { return body.blocks[block].in_inner_loop; };
      const bool has_own = !std::ranges::all_of(path, is_inner);
      for (const BlockIndex block : path) {
        if (has_own && is_inner(block)) continue;
        route.push_back({body.entry.section, body.blocks[block].address, body.blocks[block].end});
      }
      // A loop that is entered in its middle is listed from its top.
      const auto top = std::ranges::min_element(route, {}, &CodeRange::begin);
      Route lead_in = body.lead_in;
      if (body.is_loop) {
        lead_in.insert(lead_in.end(), route.begin(), top);
        std::ranges::rotate(route, top);
      }
      DecodedCode code = decode(route);
      const bool headline = &path == found.paths.data();
      if (headline) describe(code);
      instructions += code.instructions.size();
      Block block = make_block(std::move(code), body.is_loop, preamble_from(lead_in), false);
      (headline ? region_.block : region_.other_paths.emplace_back()) = std::move(block);
    }
    region_.entry = body.entry;
    region_.more_paths = region_.more_paths || found.more;
    region_.choices = choices_on(body, conditions, found.paths[0], [&](std::uint64_t address) {
      return style_.detail >= Detail::named ? ""
                                            : place_name(program_, body.entry.section, address);
    });
    region_.is_graph = true;
    region_.has_inner_loops = body.has_inner_loops;
  }

  Route without_padding(const Route& route) const {
    if (!program_.is_text()) return route;
    Route statements;
    for (const auto& [section, begin, end] : route) {
      const std::size_t earlier = statements.size();
      for (const auto& statement :
           entries_between(image_.sections[section].statements, begin, end)) {
        if (statements.size() == earlier || statements.back().end != statement.address) {
          statements.push_back({section, statement.address});
        }
        statements.back().end = std::min(end, statement.address + statement.length);
      }
    }
    return statements;
  }

  // If the code ends in a jump to its start, the range of that loop, without the nops round it.
  std::optional<CodeRange> closed_loop(const DecodedCode& code) const {
    const auto works = [&](const Instruction& instruction) {
      return (style_.literal && program_.is_text()) || !instruction.has(Trait::nop);
    };
    const auto first = std::ranges::find_if(code.instructions, works);
    if (first == code.instructions.end()) return std::nullopt;
    const Instruction& jump =
        *std::find_if(code.instructions.rbegin(), code.instructions.rend(), works);
    const CodeRange& start = selection_.listed.front();
    const bool closes = is_direct_jump(jump) && code.sections.back() == start.section &&
                        references_of(start.section, jump).empty() &&
                        jump.target + selection_.marker_bytes >= start.begin &&
                        jump.target <= first->address;
    if (!closes) return std::nullopt;
    return CodeRange{start.section, std::max(jump.target, start.begin), jump.end()};
  }

  // The straight code before a marked loop.
  Route lead_in_of(const CodeRange& loop) {
    constexpr std::uint64_t farthest_function_start = 1 << 16;
    constexpr std::uint64_t enough_bytes = 256;
    const CodeSection& section = image_.sections[loop.section];
    const std::uint64_t end =
        std::min(loop.begin, selection_.listed.front().begin - selection_.marker_bytes);
    std::uint64_t begin = program_.function_at(loop.section, loop.begin).address;
    if (begin >= end) return {};
    if (program_.is_text()) {
      const auto near =
          entries_between(section.statements, end - std::min(end - begin, enough_bytes), end);
      begin = near.empty() ? end : near.front().address;
    }
    if (end - begin > farthest_function_start) return {};
    Scanner scanner(section, begin, end, decoder_);
    for (ScannedInstruction step; scanner.next(step);) {
      if (step.flow != Flow::next && !(step.flow == Flow::conditional_jump && step.target > end)) {
        begin = step.end();
      }
    }
    return without_padding({{loop.section, begin, end}});
  }

  void read_listed() {
    const Route whole = without_padding(selection_.listed);
    DecodedCode code = decode(whole);
    const std::optional<CodeRange> loop = closed_loop(code);
    if (loop) {
      // The nops that align a label inside a loop are executed.
      Route route;
      for (const CodeRange& range : selection_.listed) {
        route.push_back(
            {range.section, std::max(range.begin, loop->begin), std::min(range.end, loop->end)});
      }
      if (style_.literal) route = without_padding(route);
      const auto ends = [](const CodeRange& one) { return std::pair(one.begin, one.end); };
      if (!std::ranges::equal(route, whole, {}, ends, ends)) code = decode(route);
    }
    describe(code);
    const auto inner_jumps =
        std::count_if(code.instructions.begin(), code.instructions.end() - 1,
                      [&](const Instruction& instruction) {
                        return is_direct_jump(instruction) &&
                               instruction.target >= code.instructions.front().address &&
                               instruction.target < code.instructions.back().end();
                      });
    if (inner_jumps > 0 && !style_.literal) {
      region_.warnings.push_back({DiagnosticKind::inner_jumps});
    }
    region_.is_graph = loop && inner_jumps == 0 && !style_.literal && selection_.marker_bytes == 0;
    region_.block = make_block(std::move(code), loop.has_value(),
                               preamble_from(loop ? lead_in_of(*loop) : Route()), true);
  }

  // Fills in the names and the listing.
  void describe(const DecodedCode& code) {
    if (const auto& skipped = code.first_skipped) {
      const std::string place = place_name(program_, skipped->section, skipped->begin);
      const std::string isa(isa_name(image_.isa));
      if (program_.origin == Origin::raw || code.instructions.empty()) {
        fail("{}: the bytes at {} are no {} instruction", image_.name, place, isa);
      }
      region_.warnings.push_back({DiagnosticKind::skipped_bytes, {place, isa}});
    }
    if (code.instructions.empty()) fail("{} has a region with no instructions", image_.name);
    const std::size_t section = code.sections.front();
    const std::uint64_t address = code.instructions.front().address;
    region_.entry = program_.start_of(section).at(address);
    region_.link_alignment = image_.sections[section].link_alignment;
    region_.listing.resize(code.instructions.size());
    if (style_.detail == Detail::bare) return;
    std::size_t next = 0;
    for (std::size_t i = 0; i < code.instructions.size(); ++i) {
      const Instruction& instruction = code.instructions[i];
      const bool full = style_.detail == Detail::full;
      if (!full && i != 0 && i + 1 != code.instructions.size()) continue;
      const auto* statement = statement_at(image_.sections[code.sections[i]], instruction, next);
      ListedInstruction& listed = region_.listing[i];
      listed = lines_of(program_, code.sections[i], instruction.address, statement);
      if (full) listed.text = text_of(program_, code.sections[i], instruction, statement, decoder_);
    }

    const Function& function = program_.function_at(section, address);
    const std::string symbol = program_.symbol_of(function);
    const bool one_function =
        code.sections.back() == section && code.instructions.back().address < function.end;
    if (one_function || region_.kind != Region::Kind::whole)
      region_.function = mc::demangle(symbol);
    region_.label = label_at(image_, section, address, code.instructions.back().address);
    if (region_.kind != Region::Kind::loop) return;
    if (!symbol.empty()) {
      region_.name =
          fmt::format("{}+{:#x}", mc::demangle_briefly(symbol), address - function.address);
    } else {
      region_.name = region_.label.empty() ? place_name(program_, section, address) : region_.label;
    }
  }

  const Selection& selection_;
  const Program& program_;
  const mc::CodeImage& image_;
  const Instruments& instruments_;
  RegionStyle style_;
  mc::Decoder& decoder_;
  Region region_;
};

}  // namespace

Region read_region(const Selection& selection, const Instruments& instruments, RegionStyle style,
                   mc::Decoder& decoder, const Conditions& conditions) {
  return RegionReader(selection, instruments, style, decoder).read(conditions);
}

}  // namespace takt
