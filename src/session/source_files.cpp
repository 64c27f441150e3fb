#include "session/source_files.h"

#include <algorithm>
#include <set>
#include <system_error>

#include "support/encoding.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

namespace takt {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_source_line = 300;

int indent_of(std::string_view line) {
  constexpr int tab = 4;
  int columns = 0;
  for (const char c :
       line.substr(0, std::min(line.find_first_not_of(" \t"), longest_source_line))) {
    columns += c == '\t' ? tab - columns % tab : 1;
  }
  return columns;
}

// Empty if there is no such file.
fs::path real_path(const fs::path& path) {
  std::error_code error;
  return fs::canonical(path, error);
}

}  // namespace

SourceFiles::SourceFiles(const std::string& input, const std::vector<std::string>& folders)
    : input_(real_path(input)) {
  for (const std::string& folder : folders) {
    folders_.push_back(real_path(folder));
    std::error_code error;
    if (!fs::is_directory(folders_.back(), error)) fail("--source: {} is not a folder", folder);
  }
}

std::vector<SourceText> SourceFiles::lines_of(const Explanation& explanation,
                                              std::uint32_t context) {
  std::set<std::pair<std::string_view, std::uint32_t>> places;
  for (const ExplainedInstruction& instruction : explanation.instructions) {
    const SourceLine& source = instruction.listed.source;
    if (source.line != 0) places.emplace(source.file, source.line);
  }
  const std::scoped_lock lock(mutex_);
  std::vector<SourceText> texts;
  for (const auto& [file, line] : places) {
    const std::vector<SourceText>& lines = file_lines(std::string(file));
    if (line > lines.size()) continue;
    std::uint32_t before = line - 1 - std::min(line - 1, context);
    if (!texts.empty() && texts.back().place.file == file) {
      before = std::max(before, texts.back().place.line);
    }
    for (; before < std::min<std::size_t>(line + context, lines.size()); ++before) {
      texts.emplace_back(lines[before]).place = {std::string(file), before + 1};
    }
  }
  return texts;
}

const std::vector<SourceText>& SourceFiles::file_lines(const std::string& name) {
  const auto [entry, added] = files_.try_emplace(name);
  const std::optional<fs::path> path = added ? locate(name) : std::nullopt;
  if (!path) return entry->second;
  try {
    const std::string text = decode_text(read_file(*path, 64 * limits::mebibyte), name);
    for (const std::string_view line : split(text, '\n')) {
      entry->second.push_back({.text = std::string(trim(line).substr(0, longest_source_line)),
                               .indent = indent_of(line)});
    }
  } catch (const Error&) {
    entry->second.clear();  // The report still names the line.
  }
  return entry->second;
}

// Code that was built elsewhere names its files under other folders, so ever shorter ends of the
// name are tried in each allowed folder.
std::optional<fs::path> SourceFiles::locate(const fs::path& name) {
  if (fs::path file = real_path(name); is_allowed(file)) return file;
  constexpr std::ptrdiff_t deepest = 16;
  const fs::path relative = name.relative_path();
  auto start = relative.begin();
  std::advance(start, std::max<std::ptrdiff_t>(0, std::distance(start, relative.end()) - deepest));
  for (; start != relative.end(); ++start) {
    for (fs::path candidate : folders_) {
      for (auto part = start; part != relative.end(); ++part) candidate /= *part;
      if (fs::path file = real_path(candidate); is_allowed(file)) return file;
    }
  }
  return name.is_relative() ? search(name) : std::nullopt;
}

// A compiler names files from the folder in which it ran, which may be any within those allowed.
// Of two that fit, neither is shown.
std::optional<fs::path> SourceFiles::search(const fs::path& name) {
  constexpr std::size_t most_entries = 100'000;
  if (!contents_) {
    contents_.emplace();
    std::error_code error;
    for (const fs::path& folder : folders_) {
      for (fs::recursive_directory_iterator
               entry(folder, fs::directory_options::skip_permission_denied, error),
           end;
           entry != end && contents_->size() < most_entries; entry.increment(error)) {
        const std::string last = entry->path().filename().string();
        if (last.starts_with('.')) entry.disable_recursion_pending();
        contents_->emplace(last, entry->path());
      }
    }
  }
  if (contents_->size() >= most_entries) return std::nullopt;
  std::string tail = '/' + name.lexically_normal().string();
  while (tail.starts_with("/../")) tail.erase(0, 3);
  std::set<fs::path> found;
  const auto [first, last] = contents_->equal_range(name.filename().string());
  for (auto entry = first; entry != last; ++entry) {
    const fs::path file = real_path(entry->second);
    if (entry->second.native().ends_with(tail) && is_allowed(file)) found.insert(file);
  }
  return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
}

bool SourceFiles::is_allowed(const fs::path& file) const {
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return false;
  return file == input_ || std::ranges::any_of(folders_, [&](const fs::path& folder) {
           return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
                  folder.end();
         });
}

}  // namespace takt
