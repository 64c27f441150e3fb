#include <string>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "helpers/program.h"

namespace takt::test {
namespace {

TEST(LongRegion, GivesTheSameReportOnAnyNumberOfThreads) {
  std::string text = "1: vaddps %ymm1, %ymm2, %ymm2\n";
  for (int i = 0; i < 700; ++i) {
    text += fmt::format(
        "movq (%rdi), %rdi\naddsd {0}(%rsi), %xmm3\nmovb %al, {0}(%rdx)\nmovl {0}(%rdx), %eax\n"
        "vmulps %ymm1, %ymm4, %ymm5\naddq ${1}, %rsi\n",
        8 * i, i % 5);
  }
  text += "jne 1b\n";
  for (const char* option : {"--all-ports", "--json", "--data=L3"}) {
    const auto run = [&](const char* jobs) {
      return run_takt({"--cpu", "haswell", option, "--jobs", jobs, "-"}, text);
    };
    const ProcessResult alone = run("1");
    ASSERT_EQ(alone.status, 0) << alone.err;
    EXPECT_THAT(alone.out, testing::HasSubstr("vzeroupper"));
    EXPECT_TRUE(run("3").out == alone.out) << option;
  }
}

}  // namespace
}  // namespace takt::test
