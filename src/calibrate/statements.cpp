#include "calibrate/statements.h"

#include <fmt/core.h>

#include "mc/assembler.h"
#include "support/error.h"
#include "support/text.h"

namespace takt {

std::vector<Bytes> assemble_each(Isa isa, std::span<const std::string> texts) {
  mc::AssemblyJob job{.isa = isa};
  for (std::size_t i = 0; i < texts.size(); ++i) {
    mc::append_mark(job.text, i + 1, true);
    for (const std::string_view statement : split(texts[i], ';')) {
      job.text += fmt::format("{}\n", statement);
    }
  }
  const mc::Assembled assembled = mc::assemble(std::move(job));
  if (assembled.status != mc::Assembled::Status::done) {
    fail("cannot assemble the instructions: {}", assembled.faults.back().message);
  }
  std::vector<Bytes> code(texts.size());
  for (const auto& [name, bytes, marks, references, alignment] : assembled.sections) {
    for (std::size_t i = 0; i < marks.size(); ++i) {
      const std::size_t end = i + 1 < marks.size() ? marks[i + 1].offset : bytes.size();
      code.at(marks[i].id - 1).assign(bytes.begin() + marks[i].offset, bytes.begin() + end);
    }
  }
  return code;
}

}  // namespace takt
