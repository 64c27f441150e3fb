#include "mc/demangle.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/ItaniumDemangle.h>

#include "mc/contained_llvm.h"
#include "support/limits.h"

namespace takt::mc {
namespace {

// LLVM's demanglers recurse, to a depth that only the length of the name bounds.
constexpr std::size_t longest_demangled_symbol = 4096;

// A symbol refers back to its own parts, so that each few characters can double its length.
constexpr std::size_t longest_demangled_name = std::size_t{64} * 1024;

std::optional<std::string> take_demangled(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owner(text, &std::free);
  if (text == nullptr) return std::nullopt;
  return text;
}

// Rust's older scheme spells "<a::B as C>" as "_$LT$a..B$u20$as$u20$C$GT$".
std::string without_rust_escapes(llvm::StringRef name) {
  constexpr std::pair<std::string_view, std::string_view> escapes[] = {
      {"..", "::"},   {"$LT$", "<"},  {"$GT$", ">"},  {"$LP$", "("},  {"$RP$", ")"},
      {"$RF$", "&"},  {"$BP$", "*"},  {"$C$", ","},   {"$SP$", "@"},  {"$u20$", " "},
      {"$u27$", "'"}, {"$u2b$", "+"}, {"$u3b$", ";"}, {"$u3d$", "="}, {"$u5b$", "["},
      {"$u5d$", "]"}, {"$u7b$", "{"}, {"$u7d$", "}"}, {"$u21$", "!"}, {"$u22$", "\""}};
  std::string plain;
  while (!name.empty()) {
    if (name.starts_with("_$") && (plain.empty() || plain.back() == ':')) name = name.drop_front();
    const auto* escape = std::ranges::find_if(
        escapes, [&](const auto& entry) { return name.starts_with(entry.first); });
    const bool is_escape = escape != std::end(escapes);
    plain += is_escape ? escape->second : std::string_view(name.take_front());
    name = name.drop_front(is_escape ? escape->first.size() : 1);
  }
  return plain;
}

// That scheme is Itanium's, with "::h" and a hash of 16 digits at the end.
std::string as_rust_name(std::string name) {
  constexpr std::size_t length = 19;
  if (name.size() <= length) return name;
  const std::size_t start = name.size() - length;
  const bool has_hash = name.compare(start, 3, "::h") == 0 &&
                        name.find_first_not_of("0123456789abcdef", start + 3) == std::string::npos;
  return has_hash ? without_rust_escapes(name.substr(0, start)) : name;
}

// Where the brackets that end `text` open; 0 if they do not.
std::size_t start_of_parameters(llvm::StringRef text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == ')') - static_cast<int>(text[at] == '(');
    if (depth == 0) return text[at] == '(' ? at : 0;
  }
  return 0;
}

llvm::StringRef without_return_type(llvm::StringRef name) {
  if (name.contains(" for ") || name.contains("thunk to ")) return name;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (depth == 0 && name.substr(at).starts_with("operator")) break;
    if (llvm::StringRef("<([{`").contains(name[at])) ++depth;
    if (llvm::StringRef(">)]}'").contains(name[at])) --depth;
    if (depth == 0 && name[at] == ' ' && !name.substr(at).starts_with(" const::")) start = at + 1;
  }
  return name.substr(start);
}

// Of a name that is demangled already, as in "int f(int) const [clone .cold]".
std::string without_signature(llvm::StringRef whole) {
  auto [name, clones] = whole.split(" [clone ");
  if (clones.empty()) {
    std::tie(name, clones) = whole.split(" (.");
    if (!clones.empty()) clones = whole.substr(name.size() + 2);
  }
  if (name.ends_with("structor]")) name = name.rsplit(" [").first;  // Compiler Explorer's note.
  for (const char* qualifier : {" &&", " &", " volatile", " const", " ", "const"})
    name.consume_back(qualifier);
  const std::size_t parameters = start_of_parameters(name);
  if (parameters == 0) return whole.str();
  std::string brief = without_return_type(name.take_front(parameters)).str();
  for (const llvm::StringRef clone : llvm::split(clones, " [clone ")) brief += clone.rtrim("])");
  return brief;
}

std::optional<std::string> itanium_function_name(std::string_view symbol) {
  // A clone keeps its suffix, such as ".constprop.0".
  const std::string mangled(symbol.substr(0, symbol.find('.')));
  llvm::ItaniumPartialDemangler parser;
  if (parser.partialDemangle(mangled.c_str()) || !parser.isFunction()) return std::nullopt;
  std::optional<std::string> name = take_demangled(parser.getFunctionName(nullptr, nullptr));
  if (name) name->append(symbol.substr(mangled.size()));
  return name;
}

std::optional<std::string> microsoft_function_name(std::string_view symbol) {
  const auto flags = static_cast<llvm::MSDemangleFlags>(
      llvm::MSDF_NoAccessSpecifier | llvm::MSDF_NoCallingConvention | llvm::MSDF_NoReturnType |
      llvm::MSDF_NoMemberType | llvm::MSDF_NoVariableType);
  std::optional<std::string> name =
      take_demangled(llvm::microsoftDemangle(symbol, nullptr, nullptr, flags));
  return name ? std::optional(without_signature(*name)) : name;
}

// Prints no more once the name is too long.
class BoundedBuffer : public llvm::itanium_demangle::OutputBuffer {
 public:
  ~BoundedBuffer() override { std::free(getBuffer()); }

  bool is_full() const { return getCurrentPosition() + nodes_ > longest_demangled_name; }

  void printLeft(const llvm::itanium_demangle::Node& node) override {
    ++nodes_;
    if (!is_full()) OutputBuffer::printLeft(node);
  }
  void printRight(const llvm::itanium_demangle::Node& node) override {
    ++nodes_;
    if (!is_full()) OutputBuffer::printRight(node);
  }

 private:
  std::size_t nodes_ = 0;  // Some print nothing.
};

bool itanium_name_fits(const std::string& symbol) {
  llvm::ItaniumPartialDemangler parser;
  if (parser.partialDemangle(symbol.c_str())) return false;
  BoundedBuffer buffer;
  parser.finishDemangle(&buffer);
  return !buffer.is_full();
}

// The other demanglers cannot be stopped, so a symbol with many characters that may refer back
// gets a trial in a child process.
bool other_name_fits(std::string_view symbol, std::string_view back_references) {
  constexpr int harmless_count = 16;
  const auto refers_back = [&](char c) {
    return back_references.find(c) != std::string_view::npos;
  };
  if (std::ranges::count_if(symbol, refers_back) <= harmless_count) return true;
  constexpr Budget budget{64 * limits::mebibyte, std::chrono::milliseconds(100)};
  return !run_llvm_contained(budget, [&](ContainedChild& child) {
            if (llvm::demangle(symbol).size() <= longest_demangled_name) child.write("fits");
          }).output.empty();
}

bool can_demangle(std::string_view symbol) {
  constexpr std::size_t harmless_length = 100;
  if (symbol.size() <= harmless_length) return true;
  if (symbol.size() > longest_demangled_symbol) return false;
  const llvm::StringRef stem = llvm::StringRef(symbol).ltrim("._");
  if (stem.starts_with("Z")) return itanium_name_fits("_" + stem.str());
  if (stem.starts_with("?")) return other_name_fits(symbol, "0123456789");
  if (stem.starts_with("R")) return other_name_fits(symbol, "B");
  return !stem.starts_with("D") || other_name_fits(symbol, "Q");
}

std::string whole_name(std::string_view symbol) {
  return can_demangle(symbol) ? as_rust_name(llvm::demangle(symbol)) : std::string(symbol);
}

std::string brief_name(std::string_view symbol) {
  if (symbol.find('(') != std::string_view::npos) return as_rust_name(without_signature(symbol));
  if (!can_demangle(symbol)) return std::string(symbol);
  std::optional<std::string> name;
  if (symbol.starts_with("_Z") || symbol.starts_with("__Z")) name = itanium_function_name(symbol);
  if (symbol.starts_with('?')) name = microsoft_function_name(symbol);
  return name ? *name : as_rust_name(llvm::demangle(symbol));
}

// The loops of a function ask for its name one after another.
template <std::string (*Name)(std::string_view)>
std::string name_again(std::string_view symbol) {
  thread_local std::string latest;
  thread_local std::string name;
  if (symbol != latest) {
    name = Name(symbol);
    latest = symbol;
  }
  return name;
}

}  // namespace

std::string demangle(std::string_view symbol) { return name_again<whole_name>(symbol); }

std::string demangle_briefly(std::string_view symbol) { return name_again<brief_name>(symbol); }

}  // namespace takt::mc
