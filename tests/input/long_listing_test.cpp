#include <algorithm>
#include <string>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "helpers/listing.h"

namespace takt::test {
namespace {

using testing::HasSubstr;

// Enough distinct lines for several processes. In `body`, {0} counts up and {1} repeats.
std::string many_copies(std::string_view body) {
  std::string text;
  for (int i = 0; i < 2500; ++i) text += fmt::format(fmt::runtime(body), i, i % 7);
  return text;
}

// After a conditional, LLVM's assembler reads every line in its place.
void expect_as_line_by_line(const std::string& text, ListingOptions options = {}) {
  const std::string unpooled = ".if 1; .endif\n" + text;
  const mc::CodeImage expected = listing_image(unpooled, options);
  for (const int jobs : {1, 3}) {
    options.jobs = jobs;
    const mc::CodeImage image = listing_image("#nothing here\n" + text, options);
    ASSERT_EQ(image.sections.size(), 1U);
    EXPECT_TRUE(std::ranges::equal(image.sections[0].bytes, expected.sections[0].bytes));
    EXPECT_TRUE(statements_of(image) == statements_of(expected));
    EXPECT_TRUE(labels_of(image) == labels_of(expected));
    EXPECT_EQ(image.sections[0].references.size(), expected.sections[0].references.size());
    EXPECT_EQ(image.skipped_lines, expected.skipped_lines);
  }
}

TEST(LongListing, LaysOutRepeatedLinesAmidLabelsSymbolsAndConstants) {
  expect_as_line_by_line(many_copies(R"(.L{0}: addq ${0}, %rax
  .set step, {0}
  subl $step, %ecx
  movq {1}(%rsp), %rdx; lock; incl {0}(%rdi)
  leaq table+{1}(%rip), %rsi
  imull ${0}, %ebx, %ebx
  .p2align {1}
  jne .L{1}
  rep
  movsb
)"));
}

TEST(LongListing, ReadsEachLineInTheSyntaxOfItsPlace) {
  const std::string intel = many_copies("push {1}\nadd eax, {0}\nmov ecx, [rsi+{0}]\n");
  const std::string att = many_copies("push {1}\naddl ${0}, %eax\nsubl ${0}, %eax\n");
  expect_as_line_by_line(att + ".intel_syntax noprefix\n" + intel + ".att_syntax\n" + att);
}

TEST(LongListing, KeepsInstructionsThatDependOnThoseBefore) {
  expect_as_line_by_line(many_copies(R"(add x0, x1, #{0}
  movprfx z0, z{1}
  add z0.s, p0/m, z0.s, z9.s
  sum .req x{1}
  add sum, sum, #1
  .unreq sum
)"));
  expect_as_line_by_line(".syntax unified\n.thumb\n" + many_copies(R"(addw r0, r1, #{0}
  it eq
  addeq r2, r2, #{1}
  add r2, r2, #{1}
)"));
  const std::string riscv = many_copies("li a0, {0}0001\naddi a1, a1, {1}\nla a2, table\n");
  expect_as_line_by_line(riscv + ".option norvc\n" + riscv);
}

TEST(LongListing, KeepsASectionThatOnlyItsInstructionsShowToBeCode) {
  expect_as_line_by_line(".section .init\n.section .init,\"ax\"\n" +
                         many_copies("addq ${0}, %rax\nimull ${1}, %ebx, %ebx\n"));
}

TEST(LongListing, BlamesEachBadLineInItsPlace) {
  const std::string good = many_copies("addq ${0}, %rax\nsubq ${1}, %rbx\n");
  const std::string text = good + "addq %eax\n" + good + "addq %eax\n";
  EXPECT_THAT(listing_error(text), HasSubstr("a.s:5001:"));
  expect_as_line_by_line(text, {.skip_bad_lines = true});
  EXPECT_EQ(listing_image(text, {.skip_bad_lines = true}).skipped_lines.size(), 2U);
  // This ends the process that encodes it.
  EXPECT_THAT(listing_error(good + "addq $(1<<63)/-1, %rax\n" + good), HasSubstr("a.s:5001:"));
}

}  // namespace
}  // namespace takt::test
