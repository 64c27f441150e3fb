#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "helpers/program.h"
#include "helpers/regions.h"

namespace takt {
namespace {

using testing::HasSubstr;

class Compare : public testing::Test {
 protected:
  // A loop that `multiplies` dependent imuls bind, at 3 cycles each, and that reads `bytes`.
  static std::string loop(int multiplies, int bytes, int source_line = 0) {
    std::string text =
        source_line == 0 ? "1:\n" : fmt::format(".file 1 \"k.c\"\n.loc 1 {}\n1:\n", source_line);
    for (int i = 0; i < multiplies; ++i) text += "imul %rcx, %rax\n";
    return text + fmt::format("mov (%rdi), %edx\nadd ${}, %rdi\ncmp %rdi, %rsi\njne 1b\n", bytes);
  }

  // Marked code is compared loop by loop, whatever runs before it.
  static std::string marked(const std::string& code) {
    return "# LLVM-MCA-BEGIN\n" + code + "\n# LLVM-MCA-END\n";
  }

  ProcessResult compare(const std::string& before, const std::string& after,
                        std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"compare", "--cpu", "znver3", "--engine", "bounds",
                                 folder.write("a.s", before), folder.write("b.s", after)});
    return test::run_takt(flags);
  }

  nlohmann::json report(const std::string& before, const std::string& after) const {
    return nlohmann::json::parse(compare(before, after, {"--json"}).out);
  }

  test::TempFolder folder;
};

TEST_F(Compare, MatchesFunctionsAndListsTheRest) {
  const std::string before = "f:" + loop(1, 4) + "ret\ng:" + loop(2, 4) + "ret\n";
  const std::string after = "g.isra.0:" + loop(1, 4) + "ret\nf:" + loop(2, 4) + "ret\n";
  const auto json = report(before, "added:" + loop(1, 4) + "ret\n" + after);
  ASSERT_EQ(json["regions"].size(), 2);
  EXPECT_EQ(json["regions"][0]["before"]["cycles"], 3);
  EXPECT_EQ(json["regions"][0]["after"]["cycles"], 6);
  EXPECT_EQ(json["regions"][0]["change_percent"], 100);
  EXPECT_EQ(json["regions"][1]["verdict"], "faster");
  EXPECT_EQ(report(before + "gone:" + loop(1, 4), after)["only_before"][0]["function"], "gone");
  EXPECT_EQ(json["only_after"][0]["function"], "added");
}

TEST_F(Compare, ALargeLibraryIsJudgedNearItsChangesUnlessAllIsAskedFor) {
  // f's loop reaches the multiplications in `depth` calls, through functions that recurse.
  const auto library = [](int depth, int multiplies) {
    const auto head = [](const std::string& name) {
      return fmt::format(".type {0}, @function\n{0}:\n", name);
    };
    std::string text = head("f") + "1: call g1\ndec %r12\njne 1b\nret\n";
    for (int i = 1; i < depth; ++i) {
      text += head(fmt::format("g{}", i)) +
              fmt::format("call g{0}\nxor %ecx, %ecx\njne 2f\nret\n2: call g{1}\ncall g{1}\nret\n",
                          i + 1, i);
    }
    text += head(fmt::format("g{}", depth)) +
            fmt::format(".rept {}\nimul %rax, %rax\n.endr\nret\n", multiplies);
    for (int i = 0; i < 1001; ++i) text += head(fmt::format("idle{}", i)) + loop(1, 4) + "ret\n";
    return text;
  };
  EXPECT_EQ(compare(library(3, 10), library(3, 40), {"--fail-above", "5"}).status, 1);
  EXPECT_EQ(compare(library(4, 10), library(4, 40), {"--fail-above", "5"}).status, 0);
  EXPECT_EQ(compare(library(4, 10), library(4, 40), {"--fail-above", "5", "--all"}).status, 1);
}

TEST_F(Compare, MatchesRegionsByName) {
  const auto region = [](const std::string& name, int multiplies) {
    return "# LLVM-MCA-BEGIN " + name + '\n' + loop(multiplies, 4) + "# LLVM-MCA-END\n";
  };
  const auto json = report(region("x", 1) + region("y", 2), region("y", 2) + region("x", 1));
  EXPECT_EQ(json["same"], 2);
  EXPECT_EQ(json["regions"][0]["matched_by"], "name");
}

TEST_F(Compare, FollowsSourceLinesThatMovedOrWereAdded) {
  const std::string before = "f:" + loop(1, 4, 10) + loop(2, 4, 20);
  EXPECT_EQ(report(before, "f:" + loop(2, 4, 30) + loop(1, 4, 20))["same"], 2);
  const auto json = report(before, "f:" + loop(1, 4, 10) + loop(3, 4, 15) + loop(2, 4, 20));
  EXPECT_EQ(json["regions"][0]["verdict"], "slower");
  EXPECT_EQ(json["regions"][0]["loops"].size(), 2);
  EXPECT_EQ(json["only_after"][0]["cycles"], 9);
}

TEST_F(Compare, JudgesAWiderLoopPerByteAndLeavesItsRemainder) {
  for (const int line : {0, 7}) {
    const std::string wide =
        "mov %rsi, %r8\nsub %rdi, %rsi\nand $-32, %rsi\nadd %rdi, %rsi\n" + loop(2, 32, line);
    const auto json =
        report("f:" + loop(1, 4, line), "f:" + wide + "mov %r8, %rsi\n" + loop(1, 4, line) + "ret");
    EXPECT_EQ(json["regions"][0]["basis"], "byte");
    EXPECT_EQ(json["regions"][0]["after"]["cycles_per_byte"], 6.0 / 32);
    EXPECT_EQ(json["regions"][0]["change_percent"], -75);
    EXPECT_EQ(json["only_after"][0]["bytes_per_iteration"], 4);
  }
}

TEST_F(Compare, DoesNotTakeAPartOfALoopForTheWhole) {
  const std::string start = ".file 1 \"k.c\"\n.loc 1 7\n1: mov %eax, (%rdi,%rcx);";
  const std::string whole = start + "mov %eax, (%rsi,%rcx); add $4, %rcx; jne 1b\n";
  const std::string part = start + "add $32, %rcx; jne 1b\n";
  const auto json = report("f:\n" + whole, "f:\n" + part + whole);
  EXPECT_EQ(json["regions"][0]["after"]["bytes_per_iteration"], 4);
  EXPECT_EQ(json["only_after"][0]["bytes_per_iteration"], 32);
  EXPECT_THAT(report(whole, part)["warnings"].dump(), HasSubstr("wrote 2 arrays and now writes 1"));
}

TEST_F(Compare, KnowsTheLengthOfScalableVectors) {
  const auto bytes = [&](const std::string& cpu, const std::string& text) {
    const std::string path = folder.write("v.s", text);
    const auto json =
        nlohmann::json::parse(test::run_takt({"compare", cpu, "--json", path, path}).out);
    return json["regions"][0]["after"]["bytes_per_iteration"];
  };
  const std::string wide =
      "--model=" + folder.write("wide.toml",
                                "format = 1\ninherits = 'neoverse-v2'\nsource = 'published'\n"
                                "[memory]\nscalable_vector_bytes = 64\n");
  const std::string sve = "1: ld1w z0.s, p0/z, [x0, x1, lsl #2]\n";
  EXPECT_EQ(bytes("--cpu=neoverse-v2", sve + "incw x1\nb.ne 1b\n"), 16);
  EXPECT_EQ(bytes(wide, sve + "incw x1\nb.ne 1b\n"), 64);
  EXPECT_EQ(bytes(wide, sve + "add x1, x1, #16\nb.ne 1b\n"), 64);
  EXPECT_EQ(bytes("--cpu=sifive-p670",
                  "1: vsetvli t0, a1, e32, m2, ta, ma\nvle32.v v2, (a0)\nsub a1, a1, t0\n"
                  "sh2add a0, t0, a0\nbnez a1, 1b\n"),
            32);
}

TEST_F(Compare, DoesNotCountTheBytesThatAColumnWalkSkips) {
  const auto json = report(loop(1, 4096), loop(1, 4));
  EXPECT_EQ(json["regions"][0]["verdict"], "same");
  EXPECT_THAT(json["warnings"].dump(), HasSubstr("compared per iteration"));
}

TEST_F(Compare, JudgesAColumnWalkByTheBytesThatItLoads) {
  const auto walk = [](int rows) {
    return fmt::format("1: .rept {}; addsd (%rdi), %xmm0; add %rdx, %rdi; .endr; dec %ecx; jne 1b",
                       rows);
  };
  const auto json = report(marked(walk(1)), marked(walk(4)));
  EXPECT_EQ(json["regions"][0]["verdict"], "same");
  EXPECT_EQ(json["regions"][0]["after"]["bytes_per_iteration"], 32);

  const std::string unit_stride = "1: .rept 4; addsd (%rdi), %xmm0; add $8, %rdi; .endr; jne 1b\n";
  EXPECT_EQ(
      report("f:\n" + marked(walk(1)), "f:\n" + marked(unit_stride) + marked(walk(1)))["same"], 1);
}

TEST_F(Compare, ListsNewLoopsBeforeRemainders) {
  const std::string after = "f:" + loop(2, 32, 7) + loop(1, 4, 7) + loop(1, 4, 9);
  EXPECT_THAT(compare("f:" + loop(1, 4, 7), after).out,
              testing::ContainsRegex("k.c:9[^\n]*dependence\n[^\n]*k.c:7[^\n]*copy of a paired"));
}

TEST_F(Compare, JudgesUnrolledArithmeticByItsCounter) {
  const auto unrolled = [](int multiplies, const std::string& counter) {
    return marked(
        fmt::format("1: .rept {}; imul %rax, %rax; .endr; {}; jne 1b", multiplies, counter));
  };
  const std::string rolled = unrolled(1, "inc %ecx; cmp %ecx, %edx");
  const auto same =
      report(rolled, unrolled(4, "lea 3(%rcx), %esi; lea 1(%rsi), %ecx; cmp %ecx, %edx"));
  EXPECT_EQ(same["regions"][0]["basis"], "count");
  EXPECT_EQ(same["regions"][0]["verdict"], "same");
  const auto unsure = report(rolled, unrolled(4, "dec %ecx"));
  EXPECT_EQ(unsure["regions"][0]["verdict"], "slower");
  EXPECT_THAT(unsure["warnings"].dump(), HasSubstr("compared per iteration"));
}

TEST_F(Compare, AllowsForACalleeThatItCannotSee) {
  const std::string calling = "1: call f\n" + loop(1, 4).substr(3);
  const auto inlined = report(calling, loop(9, 4))["regions"][0];
  EXPECT_EQ(inlined["verdict"], "depends");
  EXPECT_EQ(inlined["break_even"]["of"], "callee_cycles");
  EXPECT_EQ(compare(calling, loop(9, 4), {"--fail-above", "5"}).status, 0);
  EXPECT_EQ(report(calling, loop(0, 4))["regions"][0]["verdict"], "faster");

  EXPECT_EQ(report(loop(9, 4), calling)["unknown"], 1);
  const ProcessResult outlined = compare(loop(9, 4), calling, {"--fail-above", "5"});
  EXPECT_EQ(outlined.status, 1);
  EXPECT_THAT(outlined.out, HasSubstr("now leaves work to f, whose time is unknown"));
  EXPECT_EQ(report("g:" + loop(1, 4) + "ret", "g: call elsewhere\nret")["unknown"], 1);
  EXPECT_EQ(report("g:" + loop(1, 4) + "ret", "g: call memcpy\nret")["faster"], 1);
}

TEST_F(Compare, FailsOnNewCodeThatMayStandForOld) {
  const std::string other =
      ": 1: addsd (%rax), %xmm0; sqrtsd %xmm0, %xmm0; dec %ecx; jne 1b; ret\n";
  const std::string before = "f:" + loop(1, 4) + "ret\ng:" + loop(2, 4) + "ret\n";
  const ProcessResult result = compare(before, "h" + other + "i" + other, {"--fail-above", "5"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("not compared: h and i"));
  EXPECT_EQ(compare(before, before + "h" + other, {"--fail-above", "5"}).status, 0);
}

TEST_F(Compare, FailsOnANewInstructionThatTheCpuLacks) {
  const std::string before = "f:" + loop(1, 4) + "ret\n";
  const std::string wide = "g: vaddps %zmm0, %zmm1, %zmm2\nret\n";
  const ProcessResult result = compare(before + "g: ret\n", before + wide, {"--fail-above", "5"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, testing::ContainsRegex("g: znver3 lacks .*vaddps"));
  EXPECT_EQ(compare(before + wide, before + "g: inc %eax\n" + wide.substr(2), {"--fail-above", "5"})
                .status,
            0);
}

TEST_F(Compare, ListsEffectsOfLayoutApart) {
  const auto at = [](int offset, const std::string& prologue) {
    return fmt::format(
        ".p2align 6\n.skip {}, 0xcc\nf: {}\n1: add (%rdi), %eax; add $4, %rdi; cmp %rdi, %rsi; jne "
        "1b; ret\n",
        offset, prologue);
  };
  for (const std::string& after : {at(58, ""), at(56, "inc %ecx")}) {
    const ProcessResult result = compare(at(0, ""), after, {"--fail-above", "0", "--json"});
    EXPECT_EQ(result.status, 0);
    const auto json = nlohmann::json::parse(result.out);
    EXPECT_EQ(json["same"], 1);
    EXPECT_GT(json["layout"].at(0)["change_percent"], 20);
  }
}

TEST_F(Compare, NamesTheCountAtWhichItBreaksEven) {
  // For each row, 3 cycles an element; or 60, and then 3 for each 4 elements.
  const auto rows = [](int setup, int step) {
    return fmt::format(
        "f: 1: .rept {}; imul %rax, %rax; .endr; xor %ecx, %ecx\n2: imul %rax, %rax; add ${}, "
        "%rcx; cmp %rsi, %rcx; jl 2b; dec %rdi; jne 1b; ret\n",
        setup, step);
  };
  const std::string other = "g:" + loop(1, 4) + "ret\n";
  const ProcessResult result =
      compare(other + rows(0, 1), other + rows(20, 4), {"--fail-above", "5", "--json"});
  EXPECT_EQ(result.status, 0);
  const auto first = nlohmann::json::parse(result.out)["regions"][0];
  EXPECT_EQ(first["verdict"], "depends");
  EXPECT_EQ(first["break_even"]["slower"], "below");
  EXPECT_NEAR(first["break_even"]["value"], 27, 4);
  EXPECT_EQ(compare(rows(0, 1), rows(20, 4), {"--fail-above", "5", "--trips", "8"}).status, 1);
}

TEST_F(Compare, TakesASecondWayBackForTheSameLoop) {
  const std::string once = R"(
f: 1: cmpq $0, (%rdi); jne 2f; movq $0, (%rsi)
2: imul %rcx, %rax; mov 8(%rdi), %rdi; test %rdi, %rdi; jne 1b
  ret)";
  const std::string twice = R"(
f: cmpq $0, (%rdi); jne 2f
1: movq $0, (%rsi)
2: imul %rcx, %rax; mov 8(%rdi), %rdi; test %rdi, %rdi; je 3f; cmpq $0, (%rdi); jne 2b; jmp 1b
3: ret)";
  const auto json = report(once, twice);
  EXPECT_EQ(json["slower"], 0);
  EXPECT_EQ(json["depends"], 0);
}

TEST_F(Compare, SizesATableThatIsGivenByItsLogarithm) {
  const std::string plain = "f: lea (%rdi,%rsi,4), %rsi\n" + loop(1, 4) + "ret\n";
  const std::string table = "f: mov %esi, %ecx; mov $1, %esi; shl %cl, %rsi\n" + plain.substr(2);
  const auto json = report(table, plain);
  EXPECT_EQ(json["same"], 1);
  EXPECT_EQ(json["slower"], 0);
}

TEST_F(Compare, KnowsThatAnAligningLoopIsShort) {
  const auto padding = [](int start) {
    return fmt::format(R"(
f: mov 8(%rdi), %rcx; add ${}, %rcx; xor %eax, %eax
1: cmp %rdx, %rax; jae 2f; movb $0, (%rsi,%rax); inc %rax; lea (%rcx,%rax), %r10; and $3, %r10d
  jne 1b
2: ret)",
                       start);
  };
  for (const int start : {1, 2, 3}) EXPECT_EQ(report(padding(0), padding(start))["slower"], 0);
}

TEST_F(Compare, DoesNotFailLargeCodeForWhatItHadToGuess) {
  // It reads a list whose end is in the data, up to a limit that only one version shows.
  const auto list = [](const std::string& limit, const std::string& more = "nop") {
    return fmt::format(R"(
f: .rept 100
  add %r8, %r9
  .endr
  {}; xor %ecx, %ecx
1: imul %r8, %r11; {}; inc %rcx; cmp %rdx, %rcx; je 2f; cmpb $0, (%rsi,%rcx); jne 1b
2: ret)",
                       limit, more);
  };
  const std::string short_list = "mov 8(%rdi), %edx; and $255, %edx";
  const auto json = report(list(short_list), list("mov (%rdi), %rdx"));
  EXPECT_EQ(json["slower"], 0);
  EXPECT_EQ(json["depends"], 1);
  EXPECT_THAT(compare(list(short_list), list("mov (%rdi), %rdx")).out, HasSubstr("make equal"));
  EXPECT_EQ(report(list("nop"), list("nop", "imul %r8, %r11"))["slower"], 1);
}

TEST_F(Compare, FailsLargeCodeWhoseLoopGoesRoundMoreOften) {
  const auto strided = [](int step) {
    return fmt::format(R"(
f: .rept 100
  add %r8, %r9
  .endr
  xor %ecx, %ecx
1: imul (%rdi,%rcx,8), %r11; add ${}, %rcx; cmp %rsi, %rcx; jb 1b
  ret)",
                       step);
  };
  EXPECT_EQ(report(strided(4), strided(1))["slower"], 1);
}

TEST_F(Compare, OverlooksACycleBesideACallee) {
  const auto caller = [](const std::string& more) {
    return "f: push %rbx\n2: call unseen; imul %r12, %r13; imul %r12, %r13;" + more +
           "; dec %rbx; jne 2b; pop %rbx; ret\n";
  };
  EXPECT_EQ(report(caller(""), caller("xor %r12, %r13"))["slower"], 0);
  EXPECT_EQ(report(caller(""), caller("imul %r12, %r13"))["slower"], 1);
}

TEST_F(Compare, BlamesAnUnseenCallOnTheFunctionThatMakesIt) {
  const std::string caller = "f: push %rbx\n2: call g; dec %rbx; jne 2b; pop %rbx; ret\n";
  const std::string type = ".type f, @function\n.type g, @function\n";
  const auto json =
      report(type + caller + "g:" + loop(1, 4) + "ret\n", type + caller + "g: jmp *chosen(%rip)\n");
  EXPECT_EQ(json["unknown"], 1);
}

#if defined(__x86_64__)
TEST_F(Compare, SkipsWhatHasOnlyMovedInALargeLibrary) {
  struct Edit {
    int nops = 0;  // In the first function. They move all other code, and change its padding.
    int multiplies = 1;
    int trips = 4;
  };
  const auto library = [&](const std::string& name, const Edit& edit) {
    std::string text = fmt::format(
        ".bss\ncount: .zero 4\n.text\n.type first, @function\n"
        "first: .fill {}, 1, 0x90\nret\n",
        edit.nops);
    for (int i = 0; i < 1000; ++i) {
      text += fmt::format(
          ".type f{0}, @function\nf{0}: call first; mov count(%rip), %eax\n{1}\n"
          "{2}ret\n",
          i, i % 100 == 0 ? ".p2align 5" : "", loop(1, 4));
    }
    text += fmt::format(R"(
        .type callee, @function; callee: .rept {}; imul %rax, %rax; .endr; ret
        .type caller, @function; caller: 1: call callee; dec %rbx; jne 1b; ret
        .type fixed, @function; fixed: 1: movl ${}, count(%rip)
        2: imul %rax, %rax; decl count(%rip); jne 2b; dec %rbx; jne 1b; ret
        )",
                        edit.multiplies, edit.trips);
    test::run_tool(
        {"gcc", "-shared", "-nostdlib", "-o", folder.path(name), folder.write("all.s", text)});
    return folder.path(name);
  };
  const std::string first = library("first", {});
  const auto compared = [&](const Edit& edit) {
    return nlohmann::json::parse(
        test::run_takt({"compare", "--cpu", "znver3", "--json", first, library("other", edit)})
            .out);
  };
  EXPECT_EQ(compared({})["skipped"], 1002);
  EXPECT_EQ(compared({.nops = 7})["skipped"], 1002);
  for (const auto& [edit, name] : {std::pair(Edit{.nops = 7, .multiplies = 3}, "caller"),
                                   {Edit{.nops = 7, .trips = 40}, "fixed"}}) {
    const auto changed = compared(edit);
    EXPECT_EQ(changed["skipped"], 1001);
    EXPECT_EQ(changed["slower"], 1);
    EXPECT_THAT(changed["regions"].at(0)["name"].get<std::string>(), HasSubstr(name));
  }
}
#endif

TEST_F(Compare, PutsARegressionOnItsLineInSarif) {
  const auto json = nlohmann::json::parse(
      compare(loop(1, 4, 7), loop(2, 4, 9), {"--sarif", "--fail-above", "5"}).out);
  const auto& result = json["runs"][0]["results"].at(0);
  EXPECT_EQ(result["level"], "error");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "k.c");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], 9);
}

TEST_F(Compare, FailsOnlyAboveTheLimit) {
  EXPECT_EQ(compare(loop(2, 4), loop(3, 4)).status, 0);
  EXPECT_EQ(compare(loop(2, 4), loop(3, 4), {"--fail-above", "50"}).status, 0);
  EXPECT_EQ(compare(loop(2, 4), loop(3, 16), {"--fail-above", "0"}).status, 0);
  const ProcessResult failed = compare(loop(2, 4), loop(3, 4), {"--fail-above", "49%"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, HasSubstr("+50.0%, 1.50x slower"));

  for (const char* bad : {"", "-1", "nan", "much"}) {
    EXPECT_EQ(compare(loop(1, 4), loop(1, 4), {"--fail-above", bad}).status, 2) << bad;
  }
}

TEST_F(Compare, KeepsNamesAsTextInMarkdown) {
  const std::string named = "# LLVM-MCA-BEGIN a|<b>\n";
  EXPECT_THAT(compare(named + loop(1, 4), named + loop(2, 4), {"--markdown"}).out,
              HasSubstr("| a\\|\\<b\\> | 3.00 | 6.00 | **+100.0%, 2.00x slower** | dependence |"));
}

TEST_F(Compare, MatchesStrippedFunctionsByCodeAndPosition) {
  const auto library = [&](const std::string& name, const std::vector<int>& multiplies) {
    std::string text;
    for (const int count : multiplies)
      text += ".cfi_startproc\n" + loop(count, 4) + "ret\n.cfi_endproc\n";
    test::run_tool({"clang-22", "--target=x86_64-linux", "-fuse-ld=lld", "-shared", "-nostdlib",
                    "-s", folder.write("l.s", text), "-o", folder.path(name)});
    return folder.path(name);
  };
  const auto json = nlohmann::json::parse(
      test::run_takt({"compare", "--cpu", "znver3", "--json", library("a.so", {1, 2, 3}),
                      library("b.so", {5, 1, 4, 3})})
          .out);
  EXPECT_EQ(json["same"], 2);
  EXPECT_EQ(json["regions"][1]["matched_by"], "position");
  EXPECT_EQ(json["regions"][1]["change_percent"], 100);
}

#if defined(__x86_64__)
TEST_F(Compare, MeasuresUnderEachVersionsAnnotations) {
  const std::string code = "1: xor %edx, %edx\ndiv %rsi\ndec %rcx\njnz 1b\n";
  const std::string by_zero = "# LLVM-EXEGESIS-DEFREG RSI 0\n" + code;
  const auto report = nlohmann::json::parse(compare(by_zero, by_zero, {"--measure", "--json"}).out);
  EXPECT_THAT(report["warnings"].dump(), testing::ContainsRegex("not measured.*divi"));
}
#endif

}  // namespace
}  // namespace takt
