"""The page of takt analyze."""

import re
from typing import Any

from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from browser import FOLDER, PageTest, browser, output_of, takt, write

DOT = """\
.file 1 "kernel.c"
# LLVM-MCA-BEGIN </script><img src=x onerror="document.title='owned'"><!--
.loc 1 2
1: vmovsd (%rdi,%rax,8), %xmm1
vfmadd231sd (%rsi,%rax,8), %xmm1, %xmm0
.loc 1 1
inc %rax
cmp %rax, %rdx
jnz 1b
# LLVM-MCA-END
"""

NESTS = """\
.type rows,@function
rows: xor %ecx, %ecx
1: xor %eax, %eax
2: addsd (%rdi,%rax,8), %xmm0
inc %rax
cmp %rax, %rsi
jne 2b
inc %rcx
cmp %rcx, %rdx
jne 1b
ret
.type sift,@function
sift: movzbl (%rdi), %eax
cmp $127, %eax
jbe 3f
mov %al, (%rsi)
inc %rsi
3: inc %rdi
cmp %rdi, %rdx
jne sift
ret
"""


def chains(count: int) -> str:
    return "".join(f"# LLVM-MCA-BEGIN chain{n}\n" + "add %rbx, %rax\n" * (n % 3 + 1)
                   + "# LLVM-MCA-END\n" for n in range(count))


def function(name: str, *bodies: str) -> str:
    loops = "".join(f"1: {body}\ndec %rdi\njnz 1b\n" for body in bodies)
    return f'.type "{name}",@function\n"{name}":\n{loops}ret\n'


def page_of(name: str, listing: str, *options: str, assembled: bool = False) -> str:
    """Writes NAME.html, and gives the text report."""
    file = write(f"{name}.s", listing)
    if assembled:
        file = f"{name}.o"
        output_of("llvm-mc-22", "-triple=x86_64", "-filetype=obj", f"{name}.s", "-o", file)
    return takt("--cpu", "znver3", file, "--html", f"{name}.html", *options)


def setUpModule() -> None:
    write("kernel.c", 'for (i = 0; i < n; ++i)\n  s += a[i] * b[i]; // <b id="markup">&amp;</b>\n')
    page_of("loops", DOT + chains(999), "--source", ".")


class Detail(PageTest):
    def setUp(self) -> None:
        self.open("loops.html", "#show=timeline")

    def test_opens_the_slowest_loop_with_its_cause_and_advice(self) -> None:
        self.assertEqual(self.text(".figure b"), "4.00")
        self.assertIn("carries %xmm0", self.text(".cause"))
        self.assertIn("Use 4 accumulators", self.text(".advice"))
        self.assertGreater(self.all(".bar.bad i")[0].size["width"], 50)
        self.assertIn("0.50", self.texts("td.heat"))

    def test_draws_the_chain_on_its_instruction(self) -> None:
        stop, row = self.all(".chain circle")[0].rect, self.all("tr.blamed")[0].rect
        self.assertLess(row["y"], stop["y"])
        self.assertLess(stop["y"] + stop["height"], row["y"] + row["height"])

    def test_has_source_beside_its_instructions(self) -> None:
        source, table = self.all(".sources")[0].rect, self.all(".instructions")[0].rect
        self.assertLess(source["x"] + source["width"], table["x"])
        self.click(".line", 1)
        self.assertEqual(self.texts("tr.pointed .code b"), ["vmovsd", "vfmadd231sd"])

    def test_keeps_names_and_source_as_text(self) -> None:
        self.assertIn("</script><img src=x", self.text(".answer"))
        self.assertIn('<b id="markup">&amp;', self.text(".sources"))
        self.assertEqual(self.all("img, #markup"), [])

    def test_says_what_a_row_of_the_timeline_waited_for(self) -> None:
        pointer = ActionChains(browser())  # type: ignore[no-untyped-call]
        row = self.all(".executions > *")[11]
        self.value("document.querySelector('.executions').scrollIntoView({block: 'start'})")
        pointer.move_to_element(row).perform()  # type: ignore[no-untyped-call]
        self.assertIn("%xmm0 from [1,1]", self.text(".status"))
        self.assertIn("[1,1]", self.text(".producer"))
        self.click(".executions > *", 9)
        self.assertRegex(self.text(".status"), r"jnz.*waited for %rax from \[1,2\]")

    def test_explains_the_wait_that_every_instruction_has(self) -> None:
        takt("--cpu", "skylake", "--hex", "4801d8", "--html", "delay.html")
        self.open("delay.html", "#show=timeline")
        self.click(".executions > *")
        self.assertIn("the scheduler takes 5 cycles", self.text(".status"))

    def test_a_resting_pointer_leaves_the_timeline_to_the_keys(self) -> None:
        self.value("document.querySelector('.executions').scrollIntoView({block: 'center'})")
        self.click(".executions > *", 3)
        self.press(Keys.END)
        self.assertIn("[7,4]", self.text(".selected"))

    def test_changes_theme(self) -> None:
        colour = "getComputedStyle(document.body).backgroundColor"
        before = self.value(colour)
        self.click("#theme")
        self.assertNotEqual(self.value(colour), before)

    def test_fits_a_narrow_window(self) -> None:
        self.open("loops.html", "#show=timeline", width=500)
        self.assert_fits()

    def test_shows_every_port_where_there_is_little_room(self) -> None:
        page_of("ports", "imul %rax, %rbx; shl %rcx; mov %rdx, (%rdi); divsd %xmm0, %xmm1\n"
                "pshufb (%rsi), %xmm3; movq %xmm4, %r8; movq %r9, %xmm5; mulps %xmm6, %xmm7\n")
        self.open("ports.html", width=760)
        box, last = self.all(".code-panes")[0].rect, self.all("th.heat")[-1].rect
        self.assertLessEqual(last["x"] + last["width"], box["x"] + box["width"] + 1)

    def test_keeps_the_conditions_folded_until_they_are_asked_for(self) -> None:
        self.assertNotIn("L2", self.all(".answer")[0].text)
        self.click(".answer summary")
        browser().refresh()
        self.settle()
        self.assertIn("L2 4.00", self.all(".answer")[0].text)

    def test_rounds_as_the_text_report_does(self) -> None:
        # Five slots of eight are 0.625, which C++ rounds down and JavaScript up.
        text = takt("--cpu", "znver5", write("tie.s", "lea 1(%rax), %rbx\n" * 5), "--html",
                    "tie.html")
        self.open("tie.html")
        self.assertIn(f" {self.text('.figure b')} cycles/iteration", text)
        self.assertRegex(text, r"issue +0\.62 ")
        self.assertIn("issue0.62", self.texts(".table tr"))


class Nests(PageTest):
    text_report = ""

    @classmethod
    def setUpClass(cls) -> None:
        cls.text_report = page_of("nests", NESTS, assembled=True)

    def test_lists_a_nest_as_a_tree_and_gives_its_formula(self) -> None:
        self.open("nests.html")
        self.assertEqual(self.texts(".entry .name")[:2], ["rows+0x2", "rows+0x4"])
        self.assertEqual(self.texts('[aria-level="2"] .name'), ["rows+0x4"])
        self.click(".entry")
        formula = re.findall(r"in all: (.*·n)", self.text_report)[0]
        self.assertIn(formula, self.text(".cause"))
        self.click(".table a")
        self.assertEqual(self.text("h2"), "loop rows+0x4")

    def test_draws_cycles_against_size_and_a_roofline(self) -> None:
        self.open("nests.html", "#loop=rows%2B0x4")
        self.assertIn(f"memory {self.texts('.dot')[-1].split()[-2]}", self.text_report)
        self.assertIn("0.125 flops/byte", self.texts(".point")[-1])

    def test_gives_the_cycles_of_unpredictable_branches(self) -> None:
        self.open("nests.html", "#loop=sift")
        cycles = re.findall(r"(\d+\.\d\d) cycles", self.text_report.split("branches:")[1])[0]
        self.assertIn(f"{cycles} cycles", self.text(".answer"))

    def test_finds_an_address_within_a_loop(self) -> None:
        self.open("nests.html")
        self.assertEqual(self.filtered("0x22"), ["sift+0x0"])


class List(PageTest):
    def test_filters_by_several_words(self) -> None:
        self.open("loops.html")
        self.assertEqual(len(self.filtered("dependence CHAIN99")), 10)
        self.assertEqual(self.filtered("chain99 nothing"), [])
        self.assertTrue(self.all("#none")[0].is_displayed())

    def test_sorts_and_moves_by_keyboard_into_packed_details(self) -> None:
        self.open("loops.html")
        self.assertLess(len(self.all(".entry")), 100)
        self.click('[data-title="cycles"]')
        self.assertEqual(self.text(".entry .main"), "1.00")
        self.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.END, Keys.UP)
        self.assertEqual(self.texts(".figure b, h2"), ["3.00", "region chain998"])

    def test_the_arrow_keys_work_at_once(self) -> None:
        self.open("loops.html")
        self.press(Keys.DOWN)
        self.assertEqual(self.text("h2"), "region chain2")

    def test_tells_long_names_apart(self) -> None:
        arguments = "Ns_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" * 8
        names = [f"_Z4sortI{len(arguments)}{arguments}{kind}Evv" for kind in "id"]
        listing = function(names[0], "nop") + function(names[1], "nop", "nop")
        page_of("long", listing, assembled=True)
        self.open("long.html")
        self.assert_fits()
        self.assertEqual([text[:4] for text in self.texts(".difference")],
                         ["…int", "…dou", "…dou"])

    def test_a_very_large_input_has_every_loop_and_explains_the_slowest(self) -> None:
        text = page_of("large", chains(1100) + DOT)
        self.assertEqual(text, takt("--cpu", "znver3", "large.s"))
        self.open("large.html")
        self.assertIn("1101 loops", self.text("#about"))
        self.assertIn("accumulators", self.text(".advice"))
        self.open("large.html", "#loop=chain1098")
        self.assertEqual(self.text(".figure b"), "1.00")
        self.assertIn("--all", self.text(".brief"))
        self.assertLess((FOLDER / "large.html").stat().st_size, 400_000)

    def test_a_large_page_has_the_figures_of_its_table(self) -> None:
        slow = function("caller", "call callee\n" + "imul %rax, %rax\n" * 9)
        fast = "".join(function(f"f{n}", "nop") for n in range(1000))
        text = page_of("calls", slow + function("callee", "nop") + fast, assembled=True)
        self.open("calls.html")
        self.assertEqual(self.text("h2"), "loop caller+0x0")
        self.assertRegex(text, f" {self.text('.figure b')} .* caller")
        self.assertIn("callee (it loops)", self.text(".answer"))
        self.assertIn("--address 0", self.text(".brief"))


class Links(PageTest):
    def place(self) -> list[Any]:
        return [self.value("document.querySelector('#filter').value"),
                self.value("document.querySelector('#list').scrollTop"),
                self.texts(".entry .name"), self.text("h2")]

    def test_reload_and_back_keep_the_filter_the_order_and_the_place(self) -> None:
        self.open("loops.html")
        self.filtered("chain1")
        self.click('[data-title="loop"]')
        self.value("document.querySelector('#list').scrollTop = 2000")
        self.settle()
        self.click(".entry", 15)
        before = self.place()
        browser().refresh()
        self.settle()
        self.assertEqual(self.place(), before)
        self.click(".entry", 17)
        self.filtered("chain2")
        browser().back()
        self.settle()
        self.assertEqual(self.place(), before)

    def test_tab_keeps_the_loop_that_a_link_opened(self) -> None:
        self.open("loops.html", "#loop=chain600")
        self.press(Keys.TAB, Keys.TAB, Keys.ESCAPE)
        self.assertEqual(self.value("document.activeElement.id"), "list")
        self.assertEqual(self.texts("[aria-selected] .name, h2"), ["chain600", "region chain600"])

    def test_a_link_follows_its_loop_through_a_rebuild(self) -> None:
        wanted, other = "imul %rax, %rax", "divsd %xmm0, %xmm1"
        page_of("built", function("f", wanted) + function("g", "nop"), assembled=True)
        self.open("built.html")
        self.click(".entry", 1)
        gone = self.value("location.hash")
        self.click(".entry")
        link = self.value("location.hash")
        page_of("built", function("e", wanted) + function("f", other, wanted), assembled=True)
        self.open("built.html", link)
        self.assertEqual(self.texts(".figure b, h2"), ["3.00", "loop f+0x9"])
        self.open("built.html", gone)
        self.assertIn("does not have", self.text(".warnings"))
        self.assertEqual(self.all("h2"), [])
