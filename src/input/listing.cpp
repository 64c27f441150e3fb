#include "input/listing.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <variant>

#include "input/dialects/dialects.h"
#include "input/dialects/disassembly_line.h"
#include "input/source.h"
#include "input/text/image.h"
#include "input/text/runs.h"
#include "isa/diagnostic_kind.h"
#include "mc/decoder.h"
#include "mc/isa_text.h"
#include "support/encoding.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include "support/words.h"

namespace takt {
namespace {

// Only the start tells, since Clang's comments on debug information hold control characters.
void require_text(const std::string& name, std::string_view contents) {
  constexpr std::size_t bytes_sampled = 512;
  const std::string_view start = contents.substr(0, bytes_sampled);
  const auto is_control = [](char c) {
    return text::is_ascii(c) && c < '\x1b' && !text::is_blank(c);
  };
  if (std::ranges::count_if(start, is_control) * 50 <= std::ssize(start)) return;
  const std::size_t zero = start.find('\0');
  const bool looks_wide =
      zero < 2 && start.size() > zero + 2 && start[zero + 1] != '\0' && start[zero + 2] == '\0';
  if (looks_wide) fail("{} seems to be UTF-16 with no byte-order mark: save it as UTF-8", name);
  fail("{} is neither assembly text nor an object file; for bare machine code, use --raw", name);
}

// Text from a web page is indented with no-break spaces, and text from a terminal has colours.
void remove_styling(std::string& contents) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  constexpr std::string_view colour_start = "\x1b[";
  if (!text::contains_any(contents, {no_break_space, colour_start})) return;
  std::size_t kept = 0;
  for (std::string_view rest = contents; !rest.empty();) {
    if (text::take_prefix(rest, no_break_space)) {
      contents[kept++] = ' ';
    } else if (text::take_prefix(rest, colour_start)) {
      text::take_while(rest, [](char c) { return text::is_digit(c) || c == ';'; });
      if (!text::take_prefix(rest, "m")) text::take_prefix(rest, "K");
    } else {
      contents[kept++] = rest.front();
      rest.remove_prefix(1);
    }
  }
  contents.resize(kept);
}

bool has_line_starting(std::string_view contents, text::Words starts) {
  while (!contents.empty()) {
    if (text::starts_with_any(text::take_line(contents), starts)) return true;
  }
  return false;
}

// For text that does not assemble: what it seems to be instead, if anything.
const char* other_kind_of_text(const std::string& name, std::string_view contents) {
  if (has_line_starting(contents, {"GROUP (", "GROUP(", "INPUT (", "INPUT("}))
    return "is a linker script: give takt the library that it names";
  if (has_line_starting(contents, {"target triple = ", "; ModuleID = "}))
    return "is LLVM's intermediate form: compile it with llc";
  const std::string extension = to_lower(name.substr(std::min(name.rfind('.'), name.size())));
  if (text::is_one_of(extension, {".zig", ".swift", ".h", ".hpp"}))
    return "is source that takt does not compile: give it the assembly or the object file";
  return nullptr;
}

// A hex dump, or the code of another ISA, decodes to other lengths and names than its text has.
bool bytes_match_text(const mc::CodeImage& image, std::string_view contents) {
  constexpr int most_sampled = 1000;
  mc::Decoder decoder(image.isa);
  const auto initial = [&](std::string_view statement) {
    return to_lower(image.isa->text().take_mnemonic(statement).substr(0, 1));
  };
  int named = 0;
  int same_length = 0;
  int same_initial = 0;
  Instruction decoded;
  for (const mc::CodeImage::Section& section : image.sections) {
    for (const mc::CodeImage::Statement& listed : section.statements) {
      if (listed.text_length == 0 || named == most_sampled) continue;
      ++named;
      const ByteView bytes = section.view(listed.address, listed.address + listed.length);
      if (!decoder.decode(bytes, 0, decoded) || decoded.end() != bytes.size()) continue;
      ++same_length;
      same_initial += initial(decoder.print(decoded)) ==
                      initial(contents.substr(listed.text_offset, listed.text_length));
    }
  }
  return same_length * 3 >= named * 2 && same_initial * 2 > named;
}

// Bytes with no text beside them must nearly all decode. Those of another ISA do not.
bool bytes_decode(const mc::CodeImage& image) {
  constexpr int steps_for_a_fault = 40;
  mc::Decoder decoder(image.isa);
  std::int64_t credit = 0;
  for (const mc::CodeImage::Section& section : image.sections) {
    for (std::uint64_t address = section.address; address < section.end();) {
      const auto step = decoder.step(section.view(address, section.end()), address);
      credit += step ? 1 : -steps_for_a_fault;
      address += step ? step->length : image.isa->instruction_alignment;
    }
  }
  return credit > 0;
}

// Some lines of any text assemble, such as "leave". Between markers, only their lines count.
bool is_mostly_skipped(const mc::CodeImage& image) {
  std::uint32_t first = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t last = 0;
  for (const mc::CodeImage::Section& section : image.sections) {
    for (const mc::CodeImage::Annotation& comment : section.annotations) {
      first = std::min(first, comment.line);
      last = std::max(last, comment.line);
    }
  }
  const auto counts = [&](std::uint32_t line) {
    return first >= last || (line >= first && line <= last);
  };
  std::ptrdiff_t excess = std::ranges::count_if(image.skipped_lines, counts);
  for (const mc::CodeImage::Section& section : image.sections) {
    for (const mc::CodeImage::Statement& statement : section.statements) {
      excess -= counts(statement.line) &&
                !std::ranges::binary_search(image.skipped_lines, statement.line);
    }
  }
  return excess > 0;
}

// The user's -I counts on either side of "--".
std::vector<std::string> allowed_folders(const ListingOptions& options,
                                         std::span<const std::string> flags) {
  std::vector<std::string> folders = options.include_folders;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    for (const std::string_view option : {"-I", "-isystem", "-iquote"}) {
      std::string_view folder = flags[index];
      if (!text::take_prefix(folder, option)) continue;
      if (folder.empty() && index + 1 < flags.size()) folder = flags[index + 1];
      folders.emplace_back(folder);
    }
  }
  return folders;
}

// Gives the first reading under which the text is understood, or else the first one's fault.
std::variant<mc::CodeImage, std::string> try_readings(const std::string& name,
                                                      std::string_view contents,
                                                      const ListingOptions& options) {
  const auto readings = text::likely_readings(contents, options.isa, options.syntax);
  std::vector<std::string> faults;
  for (const text::Reading& reading : readings) {
    text::Assembly assembly = text::normalise(name, contents, reading, options.include_folders);
    if (!assembly.job.pool.uses.empty()) assembly.job.processes = thread_count(options.jobs);
    assembly.job.kept = options.assemblers;
    if (options.meanwhile) assembly.job.meanwhile = [&] { options.meanwhile(reading.isa); };
    assembly.job.skip_bad_lines = options.skip_bad_lines;
    mc::Assembled assembled = mc::assemble(std::move(assembly.job));
    if (!assembly.runs.empty() && assembled.status == mc::Assembled::Status::done) {
      assembled = text::lay_out_runs(assembly, reading.isa, std::move(assembled));
    }
    if (assembled.status != mc::Assembled::Status::done) {
      faults.push_back(assembly.describe(assembled.faults.back(), true));
      if (assembled.status == mc::Assembled::Status::past_limit) throw Error(faults.back());
      continue;
    }
    const std::string first_skipped =
        assembled.faults.empty() ? "" : assembly.describe(assembled.faults.front(), true);
    mc::CodeImage image = text::make_image(assembly, std::move(assembled));
    image.isa = reading.isa;
    image.syntax = reading.syntax;
    if ((assembly.shows_bytes && !bytes_match_text(image, contents)) ||
        (assembly.shows_only_bytes && !bytes_decode(image))) {
      faults.push_back(name +
                       " shows bytes, but not the instructions that they would be: for bare "
                       "machine code, use --hex or --raw");
    } else if (is_mostly_skipped(image)) {
      faults.push_back(first_skipped + "\nmost of the lines are bad, so none is skipped");
    } else {
      if (reading.semicolon_starts_comment && !readings.front().semicolon_starts_comment) {
        image.warnings.push_back({DiagnosticKind::semicolon_comments, {name}});
      }
      return image;
    }
  }
  return faults.front();
}

// A library's disassembly has data between its functions, so a bad line costs only its function.
std::optional<mc::CodeImage> without_bad_functions(const std::string& name,
                                                   const std::string& contents,
                                                   ListingOptions options) {
  options.skip_bad_lines = true;
  const auto lenient = try_readings(name, contents, options);
  const auto* whole = std::get_if<mc::CodeImage>(&lenient);
  if (whole == nullptr) return std::nullopt;
  std::string rest = contents;
  const auto lost = text::erase_functions(rest, whole->skipped_lines);
  options = {.isa = whole->isa, .syntax = whole->syntax};
  auto strict = try_readings(name, rest, options);
  auto* image = std::get_if<mc::CodeImage>(&strict);
  if (image == nullptr || image->sections.empty()) return std::nullopt;
  for (const auto& [function, line] : lost) {
    const std::string place = fmt::format("{}:{}:", name, line);
    const auto skipped = std::ranges::find_if(whole->warnings, [&](const Diagnostic& warning) {
      return warning.kind == DiagnosticKind::skipped_line &&
             std::get<std::string>(warning.facts[0]).starts_with(place);
    });
    if (skipped == whole->warnings.end()) return std::nullopt;
    image->warnings.push_back({DiagnosticKind::lost_function, {function, skipped->facts[0]}});
  }
  return std::move(*image);
}

}  // namespace

mc::CodeImage read_listing(const std::string& name, std::string contents,
                           const ListingOptions& options, std::span<const std::string> flags) {
  Progress progress("assembling");
  if (contents.size() > 2 * limits::mebibyte) progress.announce();
  contents = decode_text(std::move(contents), name);
  require_text(name, contents);
  remove_styling(contents);
  ListingOptions allowed = options;
  allowed.include_folders = allowed_folders(options, flags);
  if (is_preprocessed_file(name) || text::has_preprocessor_lines(contents)) {
    contents = text::preprocessed(name, contents, options.isa, flags, allowed.include_folders);
  } else if (!flags.empty()) {
    fail_usage(
        "the arguments after -- are for the compiler, but {} is not a source file or a .S file",
        name);
  }
  auto result = try_readings(name, contents, allowed);
  if (std::holds_alternative<std::string>(result) && text::is_disassembly(contents)) {
    if (auto rest = without_bad_functions(name, contents, allowed)) result = std::move(*rest);
  }
  if (auto* image = std::get_if<mc::CodeImage>(&result)) {
    image->name = name;
    image->text = std::move(contents);
    return std::move(*image);
  }
  if (const char* kind = other_kind_of_text(name, contents)) fail("{} {}", name, kind);
  const auto evident = text::evident_isa(contents);
  if (options.isa && evident && !same_family(*evident, *options.isa)) {
    fail("{} is {} code, but the chosen CPU is for {}", name, isa_name(*evident),
         isa_name(*options.isa));
  }
  throw Error(std::get<std::string>(result));
}

}  // namespace takt
