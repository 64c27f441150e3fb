#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "session/results.h"

namespace takt {

// The text of the source lines that a report shows. Safe to share between threads.
//
// An input can name any file as its source, and people host this tool for others. So only the
// input itself is read, and files inside the folders that the user allows.
class SourceFiles {
 public:
  // Throws if one of `folders` is not a folder.
  SourceFiles(const std::string& input, const std::vector<std::string>& folders);

  // The lines that the instructions come from, in order of file and line, as far as readable.
  // With each come up to `context` lines before it and after it.
  std::vector<SourceText> lines_of(const Explanation& explanation, std::uint32_t context = 0);

 private:
  const std::vector<SourceText>& file_lines(const std::string& name);
  std::optional<std::filesystem::path> locate(const std::filesystem::path& name);
  std::optional<std::filesystem::path> search(const std::filesystem::path& name);
  bool is_allowed(const std::filesystem::path& file) const;

  std::filesystem::path input_;
  std::vector<std::filesystem::path> folders_;
  std::mutex mutex_;
  std::map<std::string, std::vector<SourceText>> files_;
  // Every file in the folders by its last name, once a search has needed them.
  std::optional<std::multimap<std::string, std::filesystem::path>> contents_;
};

}  // namespace takt
