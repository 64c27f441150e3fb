#include <filesystem>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "helpers/program.h"
#include "helpers/regions.h"
#include "support/limits.h"
#include "support/text.h"

namespace takt::test {
namespace {

#if defined(__x86_64__)
// With a few rows, the loops that cannot have one are not simulated.
TEST(LargeInputs, AShortTableIsTheTopOfTheWholeOne) {
  const std::string library(trim(run_tool({"gcc", "-print-file-name=libm.so.6"})));
  // Without the padding, which goes by the widest row.
  const auto lines = [&](const std::string& cpu, const std::string& top) {
    std::string text = run_takt({library, "--cpu", cpu, "--top", top}).out;
    std::erase(text, ' ');
    const std::vector<std::string_view> all = split(text, '\n');
    return std::vector<std::string>(all.begin(), all.end());
  };
  constexpr int rows = 12;
  constexpr int heading = 3;
  for (const char* cpu : {"znver3", "bonnell"}) {
    const std::vector<std::string> few = lines(cpu, std::to_string(rows));
    const std::vector<std::string> all = lines(cpu, "0");
    ASSERT_GT(all.size(), 10 * rows);
    int warned = 0;
    for (int line = heading; line < heading + rows; ++line) {
      EXPECT_EQ(few.at(line), all[line]);
      warned += all[line].ends_with("warnings") ? 1 : 0;
    }
    const std::string count = fmt::format("warning:in{}ofthese{}loops,thereareother", warned, rows);
    EXPECT_EQ(few.end()[-2].starts_with(count), warned > 0) << few.end()[-2];
  }
}

// Each is slow in a way that its instructions alone do not show, and comes after many that are not.
TEST(LargeInputs, AShortTableMissesNoLoopThatWaitsForAStore) {
  const std::string others =
      ".rept 200\n1: imul %rax, %rax; imul %rax, %rax; imul %rax, %rax; dec %rcx; jnz 1b\n.endr\n";
  for (const std::string body :
       {"mov (%rdi), %rax; mov %al, (%rdi)", "mov (%rdi), %rax; mov %rax, (%rdi); inc %rdi",
        "mov (%rdi), %rax; mov %rax, 4(%rdi)", "movups (%rdi), %xmm0; movq %xmm0, (%rdi)"}) {
    const std::string listing = others + "slow: " + body + "; dec %rcx; jnz slow\n";
    const std::string table = run_takt({"-", "--cpu", "znver3", "--top", "1", "-j1"}, listing).out;
    EXPECT_THAT(table, testing::HasSubstr(" slow")) << body;
  }
}

TEST(LargeInputs, AShortTableMissesNoLoopWhoseRegisterIsMisaligned) {
  const std::string listing = R"(
.rept 200
1: .rept 25; imul %rax, %rax; .endr; dec %rcx; jnz 1b
.endr
slow: lea 4(%rdi), %rsi
.rept 8; mov (%rsi), %rax; mov %rax, (%rdi); .endr
dec %rcx; jnz slow
)";
  EXPECT_THAT(run_takt({"-", "--cpu", "znver3", "--top", "1", "-j1"}, listing).out,
              testing::HasSubstr(" slow"));
}

// A run is recalled only for a loop that would run alike.
TEST(LargeInputs, LikeLoopsGetWhatEachDoesAlone) {
  std::vector<std::string> loops;
  for (const char* body : {"imul %rax, %rax; imul %rbx, %rbx", "imul %rax, %rbx; imul %rbx, %rax",
                           "imul %rdx, %rdx; imul %rsi, %rsi", "imul %rax, %rax; add %rax, %rax"}) {
    for (const char* call : {"", "call g; "}) {
      loops.push_back(fmt::format(".p2align 6; 1: {}; {}dec %rcx; jnz 1b\n", body, call));
    }
  }
  const auto regions = [](const std::string& text) {
    const std::string listing = "g: imul %rbx, %rbx; ret\nf:\n" + text;
    return nlohmann::json::parse(
        run_takt({"-", "--cpu", "znver3", "--json", "--summary"}, listing).out)["regions"];
  };
  const nlohmann::json together = regions(join(loops, ""));
  for (std::size_t i = 0; i < loops.size(); ++i) {
    EXPECT_EQ(together.at(i).at("cycles"), regions(loops[i]).at(0).at("cycles")) << loops[i];
  }
}

// Threads search a large section in pieces of 4 MiB.
TEST(LargeInputs, AMarkerIsFoundWhereverItLies) {
  const TempFolder folder;
  for (const int before : {0, 6}) {
    const std::string source = folder.write(
        "a.s", fmt::format(".fill (4 << 20) - {}, 1, 0xc3\nmov $111, %ebx; .byte 100, 103, 144\n"
                           "imul %rax, %rax\nmov $222, %ebx; .byte 100, 103, 144\n",
                           before));
    run_tool({"gcc", "-c", "-o", folder.path("a.o"), source});
    const ProcessResult result = run_takt({folder.path("a.o"), "--cpu", "znver3"});
    EXPECT_THAT(result.out, testing::HasSubstr("3.00 cycles"));
    EXPECT_THAT(result.out, testing::Not(testing::HasSubstr("warning")));
  }
}

TEST(LargeInputs, ABinaryThatChangesMeanwhileIsAnError) {
  const TempFolder folder;
  const std::string path = folder.path("a.so");
  const std::string source =
      folder.write("a.s", ".rept 300\n1: imul %rax, %rax; dec %rcx; jnz 1b\n.endr\n");
  for (const char* change : {"truncate -s 0 \"$1\"", "printf x | dd of=\"$1\" conv=notrunc"}) {
    run_tool({"gcc", "-shared", "-nostdlib", "-o", path, source});
    std::filesystem::resize_file(path, 49 * limits::mebibyte);
    // The report does not fit in the pipe, so takt waits in the middle of it.
    const std::string script = fmt::format(
        R"(set -o pipefail; touch -d 2020-01-01 "$1"
           "$0" --cpu znver3 --json -j1 "$1" | {{ head -c 1; {}; cat; }} >/dev/null)",
        change);
    const ProcessResult result =
        run_process(std::vector<std::string>{"bash", "-c", script, program_path(), path});
    EXPECT_EQ(result.status, 1) << change;
    EXPECT_THAT(result.err, testing::HasSubstr("was overwritten while takt read it"));
  }
}
#endif

}  // namespace
}  // namespace takt::test
