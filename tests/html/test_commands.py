"""The pages of takt audit, profile and compare."""

from browser import PageTest, output_of, takt, write

PROGRAM = """\
#include <time.h>
#define SPIN(name, step) __attribute__((noinline)) long name(long x, double seconds) { \\
    for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;) \\
      for (long i = 0; i < 1000000; ++i) x = step; \\
    return x; }
SPIN(slow_but_seldom, x / (i | 3) + i)
SPIN(hot, x * x + i)
int main(int count, char** words) { return hot(slow_but_seldom(count, 0.1), 0.4) == 0; }
"""


COIN_FLIPS = """\
#include <stdlib.h>
#include <time.h>
char flips[1 << 18];
volatile int heads;
__attribute__((noinline)) void count(void) {
  for (int i = 0; i < sizeof flips; ++i)
    if (flips[i]) heads = i;
}
int main(void) {
  for (int i = 0; i < sizeof flips; ++i) flips[i] = rand() >> 8 & 1;
  while (clock() < CLOCKS_PER_SEC) count();
}
"""


def result(instruction: str, value: float, config: str = "", error: str = "") -> str:
    return f"""\
---
mode: latency
key: {{instructions: ['{instruction}'], config: '{config}', register_initial_values: []}}
cpu_name: skylake
llvm_triple: x86_64-unknown-linux-gnu
measurements: [{{key: latency, value: {value}, per_snippet_value: {value}}}]
error: '{error}'
...
"""


class Audit(PageTest):
    @classmethod
    def setUpClass(cls) -> None:
        write("results.yaml",
              result("IMUL64rr RAX RAX RBX", 9, "</script><img src=x>")
              + result("ADD64rr RAX RAX RBX", 1) * 3
              + (result("NEG64r RAX RAX", 1) + result("NEG64r RAX RAX", 5)) * 3
              + result("NOT64r RAX RAX", 0, error="it crashed"))

    def test_can_be_understood_alone(self) -> None:
        takt("audit", "results.yaml", "--html", "audit.html")
        self.open("audit.html")
        self.assertIn("3 agree, 1 disagrees and 6 are unstable", self.text(".overview"))
        self.assertEqual(self.texts(".entry .cells > :last-child"),
                         ["disagrees", "unstable", "failed"])
        self.assertEqual(self.text(".figure"), "9.00cycles")
        self.assertIn("where the model has 3.00", self.text(".cause"))
        self.assertIn("</script><img src=x>", self.text("h2"))
        self.assertEqual(self.all("img"), [])
        self.assertIn("unstable", self.texts(".terms dt"))
        self.assertNotIn("noise", self.text("main"))
        self.assertEqual(self.filtered("not64r"), ["it crashed"])

    def test_shows_only_the_unstable_when_asked(self) -> None:
        takt("audit", "results.yaml", "--unstable", "--html", "unstable.html")
        self.open("unstable.html")
        self.assertEqual(self.texts(".entry .name"), ["NEG64r"])
        self.assertIn("1.00 to 5.00", self.texts("td.number"))


class Profile(PageTest):
    def test_is_ordered_by_share_and_opens_the_hottest_loop(self) -> None:
        output_of("cc", "-O2", "-g", write("spin.c", PROGRAM), "-o", "spin")
        text = takt("profile", "--html", "profile.html", "--source", ".", "--", "./spin")
        self.open("profile.html")
        names = self.texts('[aria-level="1"] .name b')
        self.assertLess(names.index("hot"), names.index("slow_but_seldom"))
        self.assertIn("hot+0x", self.text("h2"))
        self.assertRegex(text, f"{self.text('.facts dd')} .* hot")
        self.assertIn("SPIN(hot", self.text(".sources"))

    def test_leads_with_the_branch_that_was_mispredicted(self) -> None:
        output_of("cc", "-O1", "-g", write("flips.c", COIN_FLIPS), "-o", "flips")
        takt("profile", "--html", "flips.html", "--", "./flips")
        self.open("flips.html")
        self.assertRegex(self.text(".cause"), r"^Limited by branches: j.* is mispredicted \d+%")
        self.assertRegex("|".join(self.texts("tr.blamed .code")), r"^j[^|]*mispredicted \d+%$")


class Compare(PageTest):
    def test_shows_two_versions_side_by_side(self) -> None:
        marked = "# LLVM-MCA-BEGIN {}\n1: {} %rbx, %rax\ndec %rdi\njnz 1b\n# LLVM-MCA-END\n"
        kept = marked.format("kept", "xor")
        write("old.s", kept + marked.format("<i>mix", "add"))
        write("new.s", kept + marked.format("<i>mix", "imul"))
        text = takt("compare", "old.s", "new.s", "--cpu", "znver3", "--html", "compare.html")
        self.open("compare.html")
        self.assertEqual(self.texts(".entry .name"), ["<i>mix", "kept"])
        self.assertEqual(self.texts(".figure b"), ["+200.0%", "1.00", "3.00"])
        self.assertIn("+200.0%", text)
        self.assertEqual(self.texts(".changed .code b"), ["add", "imul"])
        before, after = (table.rect for table in self.all(".instructions"))
        self.assertEqual(before["y"], after["y"])
        self.assertLess(before["x"], after["x"])
        self.open("compare.html", width=500)
        self.assert_fits()
