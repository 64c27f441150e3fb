#include "input/selection.h"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "input/flow_graph.h"
#include "input/lines.h"
#include "input/markers.h"
#include "isa/diagnostic_kind.h"
#include "mc/demangle.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

namespace takt {
namespace {

std::optional<std::uint64_t> parse_address(std::string_view text) {
  text = trim(text);
  if (text.ends_with(':')) text.remove_suffix(1);
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool holds_code(const Program& program, const Route& route) {
  return std::ranges::any_of(route, [&](const CodeRange& range) {
    if (!program.is_text()) return range.begin < range.end;
    const auto& statements = program.image->sections[range.section].statements;
    return !entries_between(statements, range.begin, range.end).empty();
  });
}

bool is_cold(const Function& function) {
  return function.symbol.find(".cold") != std::string_view::npos;
}

std::vector<Body> innermost_loops(const LoopTree& tree) {
  std::vector<Body> bodies;
  for (LoopIndex loop = 0; loop < tree.loops().size(); ++loop) {
    if (tree.loops()[loop].children.empty()) bodies.push_back(tree.body_of(loop));
  }
  return bodies;
}

class RegionSelector {
 public:
  RegionSelector(std::span<const Program> programs, const std::string& name,
                 const InputOptions& options, Diagnostics& warnings)
      : programs_(programs), name_(name), options_(options), warnings_(warnings) {
    if (!options.function.empty()) functions_ = find_functions(programs, options.function);
    for (const FunctionPlace place : functions_) warn_if_resolver(place);
  }

  std::vector<Selection> select() const {
    if (!options_.address.empty() && !options_.lines.empty()) {
      fail_usage("give either --address or --lines, not both");
    }
    if (!options_.address.empty()) return at_address();
    if (!options_.lines.empty()) {
      const LineSet lines(options_.lines);
      return programs_[0].origin == Origin::listing ? at_lines(lines) : at_source_lines(lines);
    }
    std::vector<Selection> regions = marked();
    if (regions.empty() && (options_.find_loops || is_too_long())) regions = loops();
    if (regions.empty()) regions = functions_.empty() ? whole_input() : whole_functions();
    if (regions.empty()) fail("{} holds no instructions", name_);
    return regions;
  }

  std::vector<Nest> outer_nests(std::span<const Selection> regions) const {
    std::vector<Nest> nests;
    for (const Selection& region : regions) {
      for (const CodeAddress header : region.body.outer_loops) nests.push_back({header});
    }
    std::ranges::sort(nests);
    nests.erase(std::unique(nests.begin(), nests.end()), nests.end());
    if (!options_.address.empty() || !options_.lines.empty() ||
        regions[0].kind != Region::Kind::loop) {
      return nests;
    }
    for (const FunctionPlace place : functions_) {
      const Program& program = programs_[place.program];
      const Function& whole = function(place);
      if (is_cold(whole) || !holds_code(program, {{place.section, whole.address, whole.end}})) {
        continue;
      }
      nests.push_back({program.start_of(place.section).at(whole.address), false});
    }
    return nests;
  }

 private:
  Isa isa() const { return programs_[0].image->isa; }

  const Function& function(FunctionPlace place) const {
    return programs_[place.program].functions[place.section][place.index];
  }

  bool is_too_long() const {
    std::size_t instructions = 0;
    for (const CodeSection& section : programs_[0].image->sections) {
      instructions += section.statements.size();
    }
    return functions_.empty() && instructions > options_.longest_whole;
  }

  void warn_if_resolver(FunctionPlace place) {
    const Function& found = function(place);
    if (!found.is_resolver) return;
    warnings_.push_back({DiagnosticKind::resolver, {mc::demangle_briefly(found.symbol)}});
  }

  bool wanted(const Program& program, std::size_t section, std::uint64_t address) const {
    if (functions_.empty()) return true;
    const auto index = static_cast<std::size_t>(&program.function_at(section, address) -
                                                program.functions[section].data());
    return std::ranges::binary_search(functions_, FunctionPlace{program.index, section, index});
  }

  std::vector<Selection> marked() const {
    std::vector<Selection> regions;
    std::size_t empty = 0;
    for (const Program& program : programs_) {
      for (Selection& region : marked_regions(program, options_.jobs, warnings_)) {
        if (!holds_code(program, region.listed)) {
          ++empty;
        } else if (wanted(program, region.listed[0].section, region.listed[0].begin)) {
          regions.push_back(std::move(region));
        }
      }
    }
    if (empty > 0 && regions.empty() && functions_.empty()) {
      fail("{} has no instructions between its markers", name_);
    }
    return regions;
  }

  std::vector<Extent> extents() const {
    std::vector<Extent> extents;
    const auto add = [&](const Program& program, std::size_t section, const Function& function) {
      const bool covered = !extents.empty() && extents.back().program == &program &&
                           extents.back().section == section && function.end <= extents.back().end;
      if (!covered) extents.push_back(extent_around(program, section, function.address));
    };
    for (const FunctionPlace place : functions_) {
      add(programs_[place.program], place.section, function(place));
    }
    if (!functions_.empty()) return extents;
    for (const Program& program : programs_) {
      for (std::size_t section = 0; section < program.functions.size(); ++section) {
        for (const Function& function : program.functions[section]) add(program, section, function);
      }
    }
    return extents;
  }

  // Gives their innermost loops.
  std::vector<Body> show_functions(const Extent& extent, FlowGraphBuilder& builder) const {
    std::shared_ptr<const LoopTree> tree;
    for (Extent own = extent; own.begin < extent.end; own.begin = own.end) {
      own.end = extent.program->function_at(extent.section, own.begin).end;
      const CodeDigest digest = builder.digest_of(own);
      if (digest.instructions == 0) continue;
      if (!tree) tree = builder.build(extent);
      options_.on_function(builder.flow_of(own, tree), digest);
    }
    return tree ? innermost_loops(*tree) : std::vector<Body>();
  }

  std::vector<Selection> loops() const {
    constexpr std::uint64_t bytes_worth_a_thread = 64 << 10;
    constexpr std::uint64_t usual_bytes_to_a_loop = 384;  // Or more.
    const std::vector<Extent> work = extents();
    std::uint64_t bytes = 0;
    for (const Extent& extent : work) bytes += extent.end - extent.begin;
    const std::size_t threads =
        std::min<std::size_t>(thread_count(options_.jobs), 1 + bytes / bytes_worth_a_thread);

    std::vector<Selection> regions;
    regions.reserve(bytes / usual_bytes_to_a_loop);
    Progress progress("functions", work.size());
    const auto make_worker = [&] {
      return [&, builder = FlowGraphBuilder(programs_)](std::size_t i) mutable {
        if (options_.on_function && functions_.empty()) return show_functions(work[i], builder);
        return builder.may_loop(work[i]) ? innermost_loops(*builder.build(work[i]))
                                         : std::vector<Body>();
      };
    };
    parallel_map(work.size(), threads, make_worker, [&](std::size_t i, std::vector<Body>&& loops) {
      progress.advance();
      for (Body& loop : loops) {
        if (!wanted(*work[i].program, work[i].section, loop.entry.address)) continue;
        regions.push_back(selection_of(programs_, std::move(loop)));
      }
    });
    return regions;
  }

  std::vector<Selection> whole_input() const {
    std::vector<Selection> regions;
    for (const Program& program : programs_) {
      Route route;
      for (std::size_t section = 0; section < program.image->sections.size(); ++section) {
        const CodeSection& code = program.image->sections[section];
        route.push_back({section, code.address, code.end()});
        if (!holds_code(program, {route.back()})) route.pop_back();
      }
      if (!route.empty()) regions.push_back({.program = &program, .listed = std::move(route)});
    }
    return regions;
  }

  std::vector<Selection> whole_functions() const {
    std::vector<Selection> regions;
    FlowGraphBuilder builder(programs_);
    for (const FunctionPlace place : functions_) {
      const Program& program = programs_[place.program];
      const Function& whole = function(place);
      const Route route{{place.section, whole.address, whole.end}};
      if (!holds_code(program, route) || (is_cold(whole) && functions_.size() > 1)) continue;
      Selection& region = regions.emplace_back(
          Selection{&program, Region::Kind::whole, mc::demangle_briefly(program.symbol_of(whole))});
      if (options_.find_loops) {
        region.body =
            builder.build({&program, place.section, whole.address, whole.end})->body_from(0);
      } else {
        region.listed = route;
      }
    }
    return regions;
  }

  std::vector<Selection> at_lines(const LineSet& lines) const {
    if (!functions_.empty())
      fail_usage("give either --function or --lines for a listing, not both");
    Route route = code_of_lines(*programs_[0].image, lines);
    if (route.empty()) fail("{} has no instructions on lines {}", name_, options_.lines);
    return {{.program = programs_.data(),
             .kind = Region::Kind::marked,
             .name = "lines " + options_.lines,
             .listed = std::move(route)}};
  }

  std::vector<Selection> at_source_lines(const LineSet& lines) const {
    if (std::ranges::none_of(programs_, [](const Program& program) {
          return static_cast<bool>(program.image->source_line);
        })) {
      fail("{} has no line numbers for --lines to select by: compile it with -g", name_);
    }
    std::vector<Selection> regions = loops();
    mc::Decoder decoder(isa());
    std::erase_if(regions, [&](const Selection& region) {
      const mc::CodeImage& image = *region.program->image;
      if (!image.source_line) return true;
      for (const BasicBlock& block : region.body.blocks) {
        Scanner scanner(image.sections[region.body.entry.section], block.address, block.end,
                        decoder);
        for (ScannedInstruction step; scanner.next(step);) {
          const SourceLine source = image.source_line(region.body.entry.section, step.address);
          if (lines.contains(source.line)) return false;
        }
      }
      return true;
    });
    if (regions.empty()) fail("{} has no loop from source lines {}", name_, options_.lines);
    return regions;
  }

  struct Spot {
    const Program* program = nullptr;
    std::size_t section = 0;
    std::uint64_t address = 0;
  };

  std::vector<Spot> spots_at(std::uint64_t number, bool as_file_offset) const {
    std::vector<Spot> spots;
    for (const Program& program : programs_) {
      for (std::size_t index = 0; index < program.image->sections.size(); ++index) {
        const CodeSection& section = program.image->sections[index];
        const auto start = as_file_offset ? section.file_offset : section.address;
        if (!start || number < *start || number - *start >= section.bytes.size()) continue;
        const std::uint64_t address = section.address + (number - *start);
        if (wanted(program, index, address)) spots.push_back({&program, index, address});
      }
    }
    return spots;
  }

  // perf writes "dot+0x20", and for the kernel adds the function's size: "dot+0x20/0x80".
  std::vector<Spot> spots_in_function(const std::string& text) const {
    const std::size_t plus = text.rfind('+');
    const std::optional<std::uint64_t> offset =
        plus == std::string::npos
            ? std::nullopt
            : parse_address(text.substr(plus + 1, text.find('/', plus) - plus - 1));
    if (!offset || plus == 0) {
      fail_usage("--address takes a hex address or a place such as dot+0x20, not '{}'", text);
    }
    const std::string symbol(trim(std::string_view(text).substr(0, plus)));
    std::vector<FunctionPlace> places = find_functions(programs_, symbol);
    const auto is_clone = [&](FunctionPlace place) {
      return mc::demangle_briefly(function(place).symbol).starts_with(symbol + '.');
    };
    if (!std::ranges::all_of(places, is_clone)) std::erase_if(places, is_clone);
    std::vector<Spot> spots;
    for (const FunctionPlace place : places) {
      const Function& holder = function(place);
      if (*offset >= holder.end - holder.address) continue;
      spots.push_back({&programs_[place.program], place.section, holder.address + *offset});
    }
    return spots;
  }

  std::vector<Selection> loops_at(const std::vector<Spot>& spots) const {
    std::vector<Selection> regions;
    FlowGraphBuilder builder(programs_);
    for (const auto& [program, section, address] : spots) {
      const auto tree = builder.build(extent_around(*program, section, address));
      const LoopIndex loop = tree->loop_at(address);
      if (loop == no_loop) continue;
      regions.emplace_back(selection_of(programs_, tree->body_of(loop))).through = address;
    }
    return regions;
  }

  std::vector<Selection> at_address() const {
    const std::optional<std::uint64_t> number = parse_address(options_.address);
    std::vector<Spot> spots =
        number ? spots_at(*number, false) : spots_in_function(options_.address);
    std::vector<Selection> regions = loops_at(spots);
    if (regions.empty() && number) {
      const std::vector<Spot> by_offset = spots_at(*number, true);
      regions = loops_at(by_offset);
      if (!regions.empty() && !spots.empty()) {
        warnings_.push_back({DiagnosticKind::file_offset, {static_cast<std::uint64_t>(*number)}});
      }
      if (spots.empty()) spots = by_offset;
    }
    if (!regions.empty()) return regions;
    if (spots.empty()) {
      fail("{} has no code at {}{}", name_, options_.address,
           number ? "; for an address in a running process, give SYMBOL+OFFSET, as "
                    "`perf script -F ip,sym,symoff` prints it"
                  : "");
    }
    const auto& [program, section, address] = spots[0];
    const std::string symbol = program->symbol_of(program->function_at(section, address));
    fail("no loop of {} holds {}{}", name_, options_.address,
         symbol.empty() ? ""
                        : fmt::format("; --function '{}' analyses the function that does",
                                      mc::demangle_briefly(symbol)));
  }

  std::span<const Program> programs_;
  const std::string& name_;
  const InputOptions& options_;
  Diagnostics& warnings_;
  std::vector<FunctionPlace> functions_;  // Those of --function; empty without it.
};

}  // namespace

Selection selection_of(std::span<const Program> programs, Body body) {
  const Program& program = programs[body.entry.image];
  if (body.is_loop) return {&program, Region::Kind::loop, {}, std::move(body)};
  const Function& function = program.function_at(body.entry.section, body.entry.address);
  return {&program, Region::Kind::whole, mc::demangle_briefly(program.symbol_of(function)),
          std::move(body)};
}

Selected select_regions(std::span<const Program> programs, const std::string& name,
                        const InputOptions& options, Diagnostics& warnings) {
  const RegionSelector selector(programs, name, options, warnings);
  Selected selected{selector.select()};
  selected.outer_nests = selector.outer_nests(selected.regions);
  return selected;
}

}  // namespace takt
