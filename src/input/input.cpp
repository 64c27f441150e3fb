#include "input/input.h"

#include <utility>

#include "input/functions.h"
#include "input/image_code.h"
#include "input/markers.h"
#include "input/nasm.h"
#include "input/region_reader.h"
#include "input/selection.h"
#include "input/source.h"
#include "isa/diagnostic_kind.h"
#include "mc/cpu_catalog.h"
#include "mc/object_file.h"
#include "support/error.h"
#include "support/file.h"
#include "support/mapped_file.h"
#include "support/parallel.h"

namespace takt {
namespace {

template <typename Container>
std::vector<mc::CodeImage> raw_image(const std::string& name, Container code,
                                     const InputOptions& options) {
  const auto storage = std::make_shared<const Container>(std::move(code));
  std::vector<mc::CodeImage> images(1);
  mc::CodeImage& image = images[0];
  image.name = name;
  image.isa = options.listing.isa.value_or(mc::host_isa());
  image.sections.push_back(
      {.bytes = {reinterpret_cast<const std::uint8_t*>(storage->data()), storage->size()}});
  image.symbols.emplace_back();
  image.storage = storage;
  return images;
}

void refuse_flags(const std::string& name, const InputOptions& options) {
  if (options.compiler_flags.empty()) return;
  fail_usage("the arguments after -- are for the compiler, but {} is machine code", name);
}

}  // namespace

// Its lists point into each other, so it never moves.
struct Input::State {
  State(const std::string& name, std::vector<mc::CodeImage> code, Origin origin,
        const InputOptions& options, bool selects = true)
      : images(std::move(code)), literal(!options.find_loops) {
    mc::Decoder decoder(images[0].isa);
    for (mc::CodeImage& image : images) {
      if (origin != Origin::listing && image.isa->has_intel_syntax) {
        image.syntax = options.listing.syntax.value_or(image.syntax);
      }
      programs.emplace_back(image, origin, decoder, programs.size());
      instruments.emplace_back(image);
      warnings.insert(warnings.end(), image.warnings.begin(), image.warnings.end());
    }
    for (const auto& [kind, facts, instructions] : warnings) {
      if (kind == DiagnosticKind::lost_function && facts[0] == Diagnostic::Fact(options.function) &&
          !options.function.empty()) {
        throw Error(std::get<std::string>(facts[1]));
      }
    }
    if (!selects) return;
    selected = select_regions(programs, name, options, warnings);
    has_spare_thread = selected.regions.size() == 1 && thread_count(options.jobs) > 1;
  }

  // An object file, or else text of the given origin.
  static std::shared_ptr<State> read(const std::string& name, std::string contents, Origin text,
                                     const InputOptions& options) {
    if (mc::is_object_file(contents)) {
      const auto storage = std::make_shared<std::string>(std::move(contents));
      return std::make_shared<State>(
          name, mc::read_object_file(name, *storage, storage, options.listing.isa), Origin::object,
          options);
    }
    ListingOptions listing = options.listing;
    listing.jobs = options.jobs;
    std::vector<mc::CodeImage> images;
    images.push_back(read_listing(
        name, std::move(contents), listing,
        text == Origin::listing ? options.compiler_flags : std::vector<std::string>()));
    return std::make_shared<State>(name, std::move(images), text, options);
  }

  std::vector<mc::CodeImage> images;
  std::vector<Program> programs;
  std::vector<Instruments> instruments;
  Selected selected;
  Diagnostics warnings;
  bool literal;
  bool has_spare_thread = false;  // While a region is read.
  bool from_source = false;
  std::shared_ptr<const MappedFile> mapping;  // If the images point into it.
};

Input Input::from_file(const std::string& path, const InputOptions& options) {
  if (!options.raw && is_source_file(path)) {
    const std::shared_ptr<State> state =
        State::read(path, compile_source(path, options.compiler_flags), Origin::compiled, options);
    state->from_source = true;
    return Input(state);
  }
  if (const auto file = path == "-" || options.raw ? nullptr : MappedFile::open(path);
      file && mc::is_object_file(file->contents())) {
    refuse_flags(path, options);
    // Most of a large binary is debug information, which is never touched. A copy of a small one
    // outlasts a build that overwrites it.
    constexpr std::size_t largest_copied = 48 * limits::mebibyte;
    std::string_view contents = file->contents();
    std::shared_ptr<const void> storage = file;
    const bool is_copied = contents.size() <= largest_copied;
    if (is_copied) {
      const auto copy = std::make_shared<std::string>(read_file(path));
      contents = *copy;
      storage = copy;
    }
    const auto state = std::make_shared<State>(
        path, mc::read_object_file(path, contents, std::move(storage), options.listing.isa, path),
        Origin::object, options);
    if (!is_copied) state->mapping = file;
    return Input(state);
  }
  return from_contents(display_name(path), read_file(path), options);
}

Input Input::from_contents(const std::string& name, std::string contents,
                           const InputOptions& options) {
  if (options.raw || mc::is_object_file(contents)) refuse_flags(name, options);
  if (!options.raw && !mc::is_object_file(contents) && needs_nasm(contents)) {
    const std::shared_ptr<State> state =
        State::read(name, assemble_with_nasm(name, contents, options.compiler_flags),
                    Origin::compiled, options);
    state->from_source = true;
    return Input(state);
  }
  if (!options.raw) return Input(State::read(name, std::move(contents), Origin::listing, options));
  return Input(std::make_shared<State>(name, raw_image(name, std::move(contents), options),
                                       Origin::raw, options));
}

Input Input::from_bytes(const std::string& name, Bytes code, const InputOptions& options) {
  return Input(std::make_shared<State>(name, raw_image(name, std::move(code), options), Origin::raw,
                                       options));
}

Input Input::from_image(mc::CodeImage image) {
  const std::string name = image.name;
  std::vector<mc::CodeImage> images;
  images.push_back(std::move(image));
  return Input(
      std::make_shared<State>(name, std::move(images), Origin::object, InputOptions(), false));
}

Isa Input::isa() const { return state_->images[0].isa; }

bool Input::is_text() const { return state_->from_source || state_->programs[0].is_text(); }

std::span<const mc::CodeImage> Input::images() const { return state_->images; }

const Diagnostics& Input::warnings() const { return state_->warnings; }

void Input::require_unchanged() const {
  if (!state_->mapping || !state_->mapping->was_rewritten()) return;
  fail("{} was overwritten while takt read it", state_->mapping->path());
}

std::vector<CodeAddress> Input::function_entries() const {
  std::vector<CodeAddress> entries;
  for (const Program& program : state_->programs) {
    for (std::size_t section = 0; section < program.functions.size(); ++section) {
      for (const Function& function : program.functions[section]) {
        entries.push_back(program.start_of(section).at(function.address));
      }
    }
  }
  return entries;
}

std::size_t Input::region_count() const { return state_->selected.regions.size(); }

const Body& Input::region_body(std::size_t index) const {
  return state_->selected.regions.at(index).body;
}

Region::Kind Input::region_kind(std::size_t index) const {
  return state_->selected.regions.at(index).kind;
}

CodeAddress Input::region_entry(std::size_t index) const {
  const Selection& selection = state_->selected.regions.at(index);
  if (selection.listed.empty()) return selection.body.entry;
  return selection.program->start_of(selection.listed[0].section).at(selection.listed[0].begin);
}

Region Input::region(std::size_t index, mc::Decoder& decoder, Detail detail) const {
  const Selection& selection = state_->selected.regions.at(index);
  const auto image = static_cast<std::size_t>(selection.program - state_->programs.data());
  return read_region(selection, state_->instruments[image],
                     {detail, state_->literal, state_->has_spare_thread}, decoder);
}

Region Input::region(const Body& body, const Conditions& conditions, mc::Decoder& decoder,
                     Detail detail) const {
  return read_region(selection_of(state_->programs, body), state_->instruments[body.entry.image],
                     {detail}, decoder, conditions);
}

std::span<const Nest> Input::outer_nests() const { return state_->selected.outer_nests; }

void Input::limit_lines_to(std::span<const CodeAddress> functions) const {
  // Only a linked file can do so, and that is one image.
  const auto& limit = state_->images[0].limit_lines_to;
  if (!limit) return;
  std::vector<std::uint64_t> addresses;
  for (const CodeAddress place : functions) addresses.push_back(place.address);
  limit(addresses);
}

std::unique_ptr<Code> Input::code(mc::Decoder* decoder) const {
  return code_of_programs(state_->programs, state_->instruments, decoder);
}

}  // namespace takt
