#include <filesystem>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>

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
