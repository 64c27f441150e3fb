#include "input/markers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "input/lines.h"
#include "input/wording.h"
#include "isa/diagnostic_kind.h"
#include "mc/isa_text.h"
#include "support/error.h"
#include "support/hex.h"
#include "support/limits.h"
#include "support/parallel.h"
#include "support/text.h"

namespace takt {
namespace {

using Annotation = mc::CodeImage::Annotation;

struct CommentMarker {
  std::size_t section = 0;
  const Annotation* comment = nullptr;
  bool begins = false;
  std::string_view family;
  std::string_view name;
};

std::vector<CommentMarker> comment_markers(const mc::CodeImage& image) {
  std::vector<CommentMarker> markers;
  for (std::size_t section = 0; section < image.sections.size(); ++section) {
    for (const Annotation& comment : image.sections[section].annotations) {
      for (const std::string_view family : {"LLVM-MCA-", "OSACA-"}) {
        if (!comment.text.starts_with(family)) continue;
        const std::string_view rest = std::string_view(comment.text).substr(family.size());
        for (const std::string_view word : {"BEGIN", "END"}) {
          if (!rest.starts_with(word)) continue;
          markers.push_back(
              {section, &comment, word == "BEGIN", family, trim(rest.substr(word.size()))});
        }
      }
    }
  }
  std::ranges::sort(markers, {}, [](const CommentMarker& marker) {
    return std::tuple(marker.comment->line, marker.section, marker.comment);
  });
  return markers;
}

struct MarkedRegion {
  Selection selection;
  std::string_view family;  // Empty for byte markers.
};

// Pairs the markers as llvm-mca does, but that a stray END only warns.
class CommentRegions {
 public:
  CommentRegions(const Program& program, Diagnostics& warnings)
      : program_(program), image_(*program.image), warnings_(warnings) {}

  std::vector<MarkedRegion> collect() {
    for (const CommentMarker& marker : comment_markers(image_)) {
      marker.begins ? begin(marker) : end(marker);
    }
    for (const auto& [family, regions] : open_) {
      for (const auto& [name, region] : regions) {
        close_by_lines(region, std::numeric_limits<std::uint32_t>::max());
      }
    }
    return std::move(regions_);
  }

 private:
  struct OpenRegion {
    CommentMarker start;
    std::size_t index = 0;
  };

  std::string place(const CommentMarker& marker) const {
    return fmt::format("{}:{}", image_.name, marker.comment->line);
  }

  void begin(const CommentMarker& marker) {
    if (open_[marker.family].size() == limits::open_regions) {
      fail("{}: more than the limit of {} regions are open at once", place(marker),
           limits::open_regions);
    }
    const auto [other, added] =
        open_[marker.family].try_emplace(marker.name, OpenRegion{marker, regions_.size()});
    if (!added) {
      fail(
          "{}: the region that {}BEGIN opened on line {} is still open; regions that overlap "
          "need different names",
          place(marker), marker.family, other->second.start.comment->line);
    }
    regions_.push_back(
        {{&program_, Region::Kind::marked, std::string(marker.name)}, marker.family});
  }

  void end(const CommentMarker& marker) {
    auto& open = open_[marker.family];
    const auto match =
        marker.name.empty() && open.size() == 1 ? open.begin() : open.find(marker.name);
    if (match == open.end()) {
      if (marker.name.empty() && !open.empty()) {
        fail("{}: {} regions are open, so {}END must name the one that it ends", place(marker),
             open.size(), marker.family);
      }
      warnings_.push_back({DiagnosticKind::stray_end_comment,
                           {place(marker), std::string(trim(marker.comment->text))}});
      return;
    }
    const auto& [start, index] = match->second;
    if (start.section == marker.section && start.comment->address <= marker.comment->address) {
      regions_[index].selection.listed = {
          {start.section, start.comment->address, marker.comment->address}};
    } else {
      close_by_lines(match->second, marker.comment->line);
    }
    open.erase(match);
  }

  void close_by_lines(const OpenRegion& region, std::uint32_t last) {
    regions_[region.index].selection.listed =
        code_of_lines(image_, {region.start.comment->line + 1, last});
  }

  const Program& program_;
  const mc::CodeImage& image_;
  Diagnostics& warnings_;
  std::map<std::string_view, std::map<std::string_view, OpenRegion>> open_;  // By family and name.
  std::vector<MarkedRegion> regions_;
};

struct ByteMarker {
  std::uint64_t address = 0;
  std::uint8_t length = 0;
  bool begins = false;
};

// Several times as fast as memmem on a library, since it looks only at a byte that is rare there.
std::vector<std::size_t> places_of(ByteView wanted, ByteView code) {
  constexpr std::size_t samples = 4096;
  std::array<std::uint16_t, 256> counts{};
  for (std::size_t i = 0; i < code.size(); i += 1 + code.size() / samples) ++counts[code[i]];
  const std::size_t rarest =
      std::ranges::min_element(wanted, {}, [&](std::uint8_t byte) { return counts[byte]; }) -
      wanted.begin();
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at + wanted.size() <= code.size();) {
    const auto* found = static_cast<const std::uint8_t*>(
        std::memchr(&code[at + rarest], wanted[rarest], code.size() - at - wanted.size() + 1));
    if (found == nullptr) break;
    at = found - code.data() - rarest;
    const bool fits = std::ranges::equal(code.subspan(at, wanted.size()), wanted);
    if (fits) places.push_back(at);
    at += fits ? wanted.size() : 1;
  }
  return places;
}

// Those that start in [from, to) of its bytes, but for their leads.
std::vector<ByteMarker> byte_markers_in(const CodeSection& section, Isa isa, std::size_t from,
                                        std::size_t to) {
  std::vector<ByteMarker> markers;
  for (const text::MarkerPattern& pattern : isa->text().rules.markers) {
    const Bytes bytes = parse_hex(pattern.bytes);
    const Bytes lead = pattern.lead.empty() ? Bytes() : parse_hex(pattern.lead);
    const std::size_t end = std::min(to + bytes.size() - 1, section.bytes.size());
    for (const std::size_t place : places_of(bytes, section.bytes.subspan(from, end - from))) {
      const ByteView before = section.bytes.first(from + place);
      const bool led =
          before.size() >= lead.size() && std::ranges::equal(before.last(lead.size()), lead);
      const std::size_t extra = led ? lead.size() : 0;
      markers.push_back({section.address + before.size() - extra,
                         static_cast<std::uint8_t>(bytes.size() + extra), pattern.begins});
    }
  }
  return markers;
}

std::vector<ByteMarker> byte_markers(const CodeSection& section, Isa isa, int jobs) {
  constexpr std::size_t piece = 4 << 20;
  const auto search = [&](std::size_t i) {
    return byte_markers_in(section, isa, i * piece, (i + 1) * piece);
  };
  if (section.bytes.size() <= piece) jobs = 1;
  std::vector<ByteMarker> markers;
  parallel_map((section.bytes.size() + piece - 1) / piece, thread_count(jobs),
               [&] { return search; },
               [&](std::size_t, const std::vector<ByteMarker>& found) {
                 markers.insert(markers.end(), found.begin(), found.end());
               });
  std::ranges::sort(markers, {}, &ByteMarker::address);
  return markers;
}

void add_byte_regions(const Program& program, std::size_t index,
                      std::span<const ByteMarker> markers, std::vector<MarkedRegion>& regions,
                      Diagnostics& warnings) {
  const auto warn = [&](const ByteMarker& marker, DiagnosticKind kind) {
    warnings.push_back({kind, {program.image->name, place_name(program, index, marker.address)}});
  };
  for (std::size_t i = 0; i < markers.size(); ++i) {
    const ByteMarker& marker = markers[i];
    if (!marker.begins) {
      warn(marker, DiagnosticKind::stray_end_marker);
      continue;
    }
    const bool last = i + 1 == markers.size();
    if (!last && markers[i + 1].begins) {
      warn(marker, DiagnosticKind::repeated_start_marker);
      continue;
    }
    if (last) warn(marker, DiagnosticKind::unended_marker);
    const std::uint64_t begin = marker.address + marker.length;
    const std::uint64_t end =
        last ? program.function_at(index, marker.address).end : markers[++i].address;
    regions.push_back({{.program = &program,
                        .kind = Region::Kind::marked,
                        .listed = {{index, begin, std::max(begin, end)}},
                        .marker_bytes = marker.length}});
  }
}

std::span<const mc::CodeImage::Statement> statements_in(const Selection& region) {
  if (region.listed.size() != 1) return {};
  const auto& [section, begin, end] = region.listed.front();
  return entries_between(region.program->image->sections[section].statements, begin, end);
}

// Byte markers just inside a pair of comments are no part of the user's code.
void leave_out(std::span<const ByteMarker> markers, Selection& region) {
  const auto statements = statements_in(region);
  if (statements.empty()) return;
  CodeRange& range = region.listed.front();
  const auto around = [&](std::uint64_t address) -> const ByteMarker* {
    const auto after = std::ranges::upper_bound(markers, address, {}, &ByteMarker::address);
    return after != markers.begin() && address < after[-1].address + after[-1].length ? &after[-1]
                                                                                      : nullptr;
  };
  if (const ByteMarker* first = around(statements.front().address); first && first->begins) {
    range.begin = std::min(range.end, first->address + first->length);
    region.marker_bytes = first->length;
  }
  if (const ByteMarker* last = around(statements.back().address); last && !last->begins) {
    range.end = std::max(range.begin, last->address);
  }
}

// People mark a loop once for each tool. The first pair of markers with a name gives it.
std::vector<Selection> without_repeats(std::vector<MarkedRegion> marked) {
  std::vector<Selection> regions;
  struct Seen {
    std::size_t index;
    std::string_view family;
  };
  std::map<std::pair<const void*, std::size_t>, Seen> seen;  // By its statements.
  for (auto& [region, family] : marked) {
    const auto statements = statements_in(region);
    const auto [entry, is_new] =
        seen.try_emplace({statements.data(), statements.size()}, Seen{regions.size(), family});
    if (is_new || statements.empty() || entry->second.family == family) {
      regions.push_back(std::move(region));
      continue;
    }
    Selection& kept = regions[entry->second.index];
    if (kept.name.empty()) kept.name = region.name;
    if (region.marker_bytes == 0) continue;
    kept.listed = region.listed;
    kept.marker_bytes = region.marker_bytes;
  }
  return regions;
}

}  // namespace

std::vector<Selection> marked_regions(const Program& program, int jobs, Diagnostics& warnings) {
  std::vector<MarkedRegion> regions = CommentRegions(program, warnings).collect();
  std::vector<std::vector<ByteMarker>> markers;
  for (const CodeSection& section : program.image->sections) {
    markers.push_back(byte_markers(section, program.image->isa, jobs));
  }
  for (auto& [region, family] : regions) {
    if (!region.listed.empty()) leave_out(markers[region.listed.front().section], region);
  }
  for (std::size_t section = 0; section < markers.size(); ++section) {
    add_byte_regions(program, section, markers[section], regions, warnings);
  }
  return without_repeats(std::move(regions));
}

Instruments::Instruments(const mc::CodeImage& image) : sections_(image.sections.size()) {
  for (std::size_t section = 0; section < image.sections.size(); ++section) {
    for (const Annotation& comment : image.sections[section].annotations) {
      const std::string_view text = comment.text;
      if (!text.starts_with("LLVM-MCA-") || text.starts_with("LLVM-MCA-BEGIN") ||
          text.starts_with("LLVM-MCA-END")) {
        continue;
      }
      const std::string_view word = text.substr(0, text.find_first_of(" \t"));
      const std::string_view value = trim(text.substr(word.size()));
      const auto refuse = [&](std::string_view wanted) {
        fail("{}:{}: {} takes {}, not '{}'", image.name, comment.line, word, wanted, value);
      };
      const auto position_in = [&](std::string_view choices) {
        const std::vector<std::string_view> names = split(choices, ' ');
        const auto found = std::ranges::find(names, value);
        if (found == names.end()) refuse(fmt::format("one of {}", choices));
        return static_cast<int>(found - names.begin());
      };
      Settings& settings = sections_[section];
      if (word == "LLVM-MCA-LATENCY") {
        constexpr int longest = 65535;
        const std::int64_t cycles = parse_integer(value, 10).value_or(-1);
        if (!value.empty() && (cycles < 0 || cycles > longest)) {
          refuse(fmt::format("a number of cycles up to {}", longest));
        }
        settings.latency.push_back({comment.address, static_cast<int>(cycles)});
      } else if (word == "LLVM-MCA-RISCV-LMUL") {
        settings.log2_lmul.push_back({comment.address, position_in("MF8 MF4 MF2 M1 M2 M4 M8") - 3});
      } else if (word == "LLVM-MCA-RISCV-SEW") {
        settings.element_bits.push_back({comment.address, 8 << position_in("E8 E16 E32 E64")});
      } else {
        fail(
            "{}:{}: {} is unknown; after LLVM-MCA- come BEGIN, END, LATENCY, RISCV-LMUL or "
            "RISCV-SEW",
            image.name, comment.line, word);
      }
    }
  }
}

void Instruments::apply(std::size_t section, std::size_t index, Instruction& instruction,
                        mc::VectorType& vector_type) const {
  const Settings& settings = sections_[section];
  if (const Setting* latency = entry_before(settings.latency, instruction.address)) {
    instruction.forced_latency = latency->value;
  }
  // A later vsetvli overrides a comment, so each is imposed only where it starts to hold.
  const auto starting = [&](const std::vector<Setting>& list) -> std::optional<int> {
    const Setting* setting = entry_before(list, instruction.address);
    if (setting == nullptr || (index > 0 && setting->address != instruction.address)) return {};
    return setting->value;
  };
  const mc::VectorType::Change change{index, starting(settings.log2_lmul),
                                      starting(settings.element_bits)};
  if (change.log2_lmul || change.element_bits) vector_type.changes.push_back(change);
}

}  // namespace takt
