#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "helpers/program.h"
#include "helpers/regions.h"
#include "support/file.h"

namespace takt {
namespace {

using test::project_path;
using test::run_takt;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

ProcessResult analyze_on_zen3(std::vector<std::string> arguments, std::string_view input = {}) {
  arguments.insert(arguments.begin(), {"--cpu", "znver3"});
  return run_takt(std::move(arguments), input);
}

// In `script`, $0 is the program and $1 the path.
ProcessResult in_shell(const std::string& script, const std::string& path) {
  return run_process(std::vector<std::string>{"sh", "-c", script, test::program_path(), path});
}

// Loop n is a chain of n + 1 multiplications.
std::string listing_of_loops(int count) {
  std::string text;
  for (int index = 0; index < count; ++index) {
    text +=
        fmt::format("f{0}:\n.L{0}:\n.rept {1}\nimul %rax, %rax\n.endr\ndec %ecx\njnz .L{0}\nret\n",
                    index, index + 1);
  }
  return text;
}

TEST(Analyze, GivesEditorsALineForEachPieceOfAdvice) {
  const std::string listing = "nop\n1: addsd (%rdi), %xmm0\nadd $8, %rdi\ndec %ecx\njne 1b\n";
  EXPECT_THAT(analyze_on_zen3({"-", "--editor"}, listing).out,
              testing::MatchesRegex("(<stdin>:2: warning: [^\n]* faster.\n)+"));
  EXPECT_THAT(analyze_on_zen3({project_path("examples/dot.s"), "--editor"}).out,
              ContainsRegex("^dot.c:4: warning: .* takes 4.00 cycles/iteration. Use 4 accum"));
  EXPECT_EQ(analyze_on_zen3({"-", "--editor", "--json"}, listing).status, 2);
}

TEST(Analyze, SuggestsOnlyCpusOfTheInputsIsa) {
  EXPECT_THAT(run_takt({"-", "--cpu", "zen33"}, "add %eax, %ebx").err, HasSubstr("mean zen3"));
  EXPECT_THAT(run_takt({"-", "--cpu", "zen33"}, "add w0, w1, w2").err, Not(HasSubstr("mean zen")));
}

TEST(Analyze, GivesRustNoneOfGccsFlagsAndAnUnknownCountNoHighEnd) {
  const auto from = [](const std::string& file) {
    return analyze_on_zen3({"-"}, ".file 1 \"" + file +
                                      "\"\n.loc 1 3\n1: addsd (%rdi,%rcx,8), %xmm0\n"
                                      "inc %rcx\ncmp %rcx, %rsi\njne 1b\n")
        .out;
  };
  EXPECT_THAT(from("a.c"), HasSubstr("-ffast-math"));
  EXPECT_THAT(from("a.rs"), Not(HasSubstr("-ffast-math")));
  EXPECT_THAT(analyze_on_zen3({"-"}, "rep movsb").out, HasSubstr("cycles or more"));
}

TEST(Analyze, AnswersFirstAndThenExplains) {
  const ProcessResult result = analyze_on_zen3({project_path("examples/dot.s")});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(result.out, ContainsRegex("^[^\n]*dot.s:[0-9]+  dot, loop .L3   znver3   4.00 "
                                        "cycles/iteration\nbound by a dependence: vfmadd231sd"));
  EXPECT_THAT(result.out, HasSubstr("advice: Use 4 accumulators"));
  EXPECT_THAT(result.out, ContainsRegex("A  ●  vfmadd231sd"));
  EXPECT_THAT(result.out, HasSubstr("dot.c:4"));
  EXPECT_THAT(result.out, Not(HasSubstr("\x1b")));
}

TEST(Analyze, DoesNotTakeTheFileForAnEmptyValue) {
  EXPECT_EQ(analyze_on_zen3({"--function=", project_path("examples/dot.s")}).status, 0);
}

TEST(Analyze, PlacesALoopOfASourceFileAtItsStatement) {
  const test::TempFolder folder;
  folder.write("h.h", "static inline int get(volatile int* p) { return *p; }\n");
  const std::string path = folder.write("k.c",
                                        "#include \"h.h\"\nint f(int* p) {\nint s = 0;\ndo {\n"
                                        "s += get(p++);\n} while (s < 99);\nreturn s; }\n");
  EXPECT_THAT(run_takt({path}).out, HasSubstr("k.c:6  loop f"));
}

TEST(Analyze, ReadsEachIsaAndSaysWhichCpuItAssumed) {
  for (const char* example : {"examples/dot_aarch64.s", "examples/dot_riscv64.s"}) {
    const ProcessResult result = run_takt({project_path(example), "--timeline"});
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr("fmadd"));
    EXPECT_THAT(result.out, HasSubstr("[1,0]"));
  }
  EXPECT_THAT(run_takt({project_path("examples/dot_riscv64.s")}).out, HasSubstr("--cpu"));
}

TEST(Usage, SuggestsWhatWasMeant) {
  const auto refusal = [](std::vector<std::string> arguments) {
    const ProcessResult result = run_takt(std::move(arguments));
    return result.status == 2 ? result.err : "";
  };
  EXPECT_THAT(refusal({"comapre", "a.s", "b.s"}), HasSubstr("did you mean takt compare?"));
  EXPECT_THAT(refusal({"a.s", "--timelin"}), HasSubstr("did you mean --timeline?"));
  EXPECT_THAT(refusal({"mca", "-iteration=3"}), HasSubstr("did you mean -iterations?"));
  EXPECT_THAT(refusal({"a.s", "b.s"}), HasSubstr("'b.s' is one argument too many"));
  EXPECT_THAT(run_takt({"help", "compare"}).out, HasSubstr("--fail-above"));
}

TEST(Analyze, KeepsTheJsonContract) {
  const auto json =
      nlohmann::json::parse(analyze_on_zen3({"--json", "-"}, "\nimul %rax, %rax\n").out);
  EXPECT_EQ(json["schema"], 1);
  EXPECT_EQ(json["cpu"], "znver3");
  EXPECT_EQ(json["warnings"], nlohmann::json::array());
  ASSERT_EQ(json["regions"].size(), 1);
  const auto& region = json["regions"][0];
  EXPECT_TRUE(region["name"].is_string());
  EXPECT_EQ(region["cycles"], 3);
  EXPECT_EQ(region["bottleneck"], "dependence");
  for (const char* bound : {"frontend", "issue", "ports", "memory", "dependence"}) {
    EXPECT_TRUE(region["bounds"][bound].is_number()) << bound;
  }
  EXPECT_EQ(region["instructions"][0]["text"], "imul %rax, %rax");
  EXPECT_EQ(region["instructions"][0]["line"], 2);
}

TEST(Analyze, RepeatsARegionsWarningsAtTheTopOfTheJson) {
  const auto json = nlohmann::json::parse(
      analyze_on_zen3({"--json", "--timeline", "-"}, "1: call exp\ndec %ebx\njnz 1b\n").out);
  EXPECT_THAT(json["regions"][0]["warnings"].dump(), HasSubstr("unseen"));
  EXPECT_THAT(json["warnings"].dump(), HasSubstr("unseen"));
  EXPECT_TRUE(json["regions"][0].contains("timeline"));
  EXPECT_TRUE(json["regions"][0].contains("statistics"));
}

TEST(Analyze, WarnsOfRepeatedAddressesInTheSummaryToo) {
  const ProcessResult result = analyze_on_zen3(
      {"-", "--summary", "--json"}, "1: movzbl (%rdi), %eax; incl (%rsi,%rax,4); inc %rdi; jnz 1b");
  EXPECT_THAT(result.out, HasSubstr("taken never to repeat"));
}

TEST(Analyze, KeepsTheUsersTextAsTextInEveryFormat) {
  const std::string listing = "# LLVM-MCA-BEGIN \x1b=\xe9\"\\</script><!--\nnop\n# LLVM-MCA-END\n";
  EXPECT_THAT(analyze_on_zen3({"-"}, listing).out, HasSubstr("region \\x1b=\\xe9\""));
  EXPECT_THAT(analyze_on_zen3({"--dot", "-"}, listing).out, HasSubstr(R"(\\x1b=\\xe9\"\\<)"));
  const auto json = nlohmann::json::parse(analyze_on_zen3({"--json", "-"}, listing).out);
  EXPECT_EQ(json["regions"][0]["name"], "\x1b=\uFFFD\"\\</script><!--");
  const std::string page = analyze_on_zen3({"--html", "-", "-"}, listing).out;
  EXPECT_THAT(page, HasSubstr("\\u003c/script>\\u003c!--"));
  EXPECT_THAT(page, Not(HasSubstr("<!--")));
}

TEST(Analyze, GivesColumnsToTheBusiestPorts) {
  const std::string mix =
      "imul %rax, %rbx; shl %rcx; mov %rdx, (%rdi); mov (%rsi,%r8), %r9; divsd %xmm0, %xmm1; "
      "pshufb %xmm2, %xmm3";
  const std::string brief = run_takt({"-", "--cpu", "skylake"}, mix).out;
  EXPECT_THAT(brief, ContainsRegex("latency [^\n]* div "));
  EXPECT_THAT(brief, HasSubstr("less busy"));
  EXPECT_THAT(run_takt({"-", "--cpu", "skylake", "--all-ports"}, mix).out,
              Not(HasSubstr("less busy")));
}

TEST(Analyze, ColoursOnlyWhenAsked) {
  EXPECT_THAT(analyze_on_zen3({"--hex", "480fafc0", "--color", "always"}).out,
              HasSubstr("\x1b[1m3.00"));
}

TEST(Analyze, DrawsTheDependenceGraph) {
  const std::string graph =
      analyze_on_zen3({"--dot", "-"}, "imul %rbx, %rax\nadd %rax, %rbx\n").out;
  EXPECT_THAT(graph, HasSubstr("r0_0 -> r0_1 [label=\"%rax: 3\", color=red"));
  EXPECT_THAT(graph, HasSubstr("r0_1 -> r0_0 [label=\"%rbx: 1 (+1)\", style=dashed"));
}

TEST(Analyze, RanksManyLoopsAndSaysHowToOpenOne) {
  const std::string listing = listing_of_loops(40);
  const std::string table = analyze_on_zen3({"-", "--top", "2"}, listing).out;
  EXPECT_THAT(table, HasSubstr("40 loops on znver3, the slowest 2"));
  EXPECT_THAT(table, ContainsRegex("120.00  dependence +42 [^\n]*f39[^\n]*\n +117.00[^\n]*\n\n"));
  EXPECT_THAT(analyze_on_zen3({"-"}, listing).out, HasSubstr("Open a loop with --function"));
  EXPECT_THAT(analyze_on_zen3({"-", "--function", "f3"}, listing).out,
              HasSubstr("12.00 cycles/iteration"));
}

// Each comes after the table has filled, and is short in all but the one respect.
TEST(Analyze, RanksALoopWhoseTimeDoesNotShowInItsLength) {
  const auto function = [](const std::string& name, const std::string& code) {
    return ".type " + name + ",@function\n" + name + ":\n" + code + "\n";
  };
  const std::string roots = ".rept 20\nsqrtsd %xmm0, %xmm0\n.endr\n";
  const std::string others = function("leaf", roots + "ret") + function("tail", "jmp leaf") +
                             function("forks", "test %edi, %edi\nje 2f\n" + roots + "2: ret");
  for (const std::string body :
       {"call leaf", "call tail", "call forks", "mov $4000, %ecx\nrep movsq",
        "# LLVM-MCA-LATENCY 500\nadd %rax, %rax"}) {
    const std::string listing =
        listing_of_loops(40) + function("late", "1:\n" + body + "\ndec %rbx\njne 1b\nret") + others;
    const std::string table = analyze_on_zen3({"-", "--top", "1", "--jobs", "1"}, listing).out;
    EXPECT_THAT(table, HasSubstr("late+0x0")) << body;
  }
}

TEST(Analyze, RanksAFewLoopsWithTheirLoopingCallees) {
  const std::string listing =
      listing_of_loops(10) + ".type late,@function\nlate:\n1: call f0\ndec %rbx\njne 1b\nret\n";
  EXPECT_THAT(analyze_on_zen3({"-", "--top", "1", "--jobs", "1"}, listing).out,
              HasSubstr("late+0x0"));
}

TEST(Analyze, CountsTheWarningsOfTheRowsInATable) {
  const std::string listing =
      listing_of_loops(40) + ".type g,@function\ng:\n1: call unseen\ndec %rbx\njne 1b\nret\n";
  EXPECT_THAT(analyze_on_zen3({"-", "--top", "2"}, listing).out, Not(HasSubstr("a callee")));
  EXPECT_THAT(analyze_on_zen3({"-", "--top", "0"}, listing).out,
              HasSubstr("in 1 of 41 loops, a callee is unseen"));
}

TEST(Analyze, GivesTheSameReportOnAnyNumberOfThreads) {
  const std::string listing = listing_of_loops(40);
  const std::string alone = analyze_on_zen3({"-", "--json", "--jobs", "1"}, listing).out;
  EXPECT_EQ(nlohmann::json::parse(alone)["regions"].size(), 40);
  EXPECT_EQ(analyze_on_zen3({"-", "--json", "--jobs", "2"}, listing).out, alone);
}

TEST(Analyze, ComparesCpusInOneTable) {
  const std::string add = "addsd %xmm1, %xmm0\n";
  const std::string table = run_takt({"-", "--cpu", "SKL,zen3"}, add).out;
  EXPECT_THAT(table, ContainsRegex("skylake +4.00 +dependence[^\n]*\n +znver3 +3.00"));
  const auto json = nlohmann::json::parse(run_takt({"-", "--cpu", "all", "--json"}, add).out);
  EXPECT_THAT(json["cpus"], testing::IsSupersetOf({"haswell", "znver3"}));
  EXPECT_THAT(json["cpus"], Not(testing::Contains("neoverse-v2")));
  EXPECT_EQ(json["regions"][0]["variants"].size(), json["cpus"].size());
}

TEST(Analyze, ShowsTheEffectOfAlignment) {
  const std::string loop = "1: .rept 4; mov $1, %eax; .endr; dec %ecx; jnz 1b\n";
  const auto at = [&](const char* offset) {
    return run_takt({"-", "--cpu", "skylake", "--align", offset}, loop).out;
  };
  EXPECT_THAT(at("10"), HasSubstr("JCC erratum"));
  EXPECT_THAT(at("0"), Not(HasSubstr("JCC erratum")));
  EXPECT_THAT(at("all"), ContainsRegex("skylake +0-7 "));
}

TEST(Analyze, ReadsSourceTextOnlyFromAllowedFolders) {
  const test::TempFolder folder;
  std::filesystem::create_directory(folder.path("src"));
  const std::string secret = folder.write("secret.c", "the private line\n");
  folder.write("src/kernel.c", "the public line\n");
  std::filesystem::create_symlink(secret, folder.path("src/link.c"));
  const auto page = [&](const std::string& source, std::vector<std::string> options) {
    const std::string listing =
        folder.write("kernel.s", fmt::format(".file 1 \"{}\"\n.loc 1 1\nnop\n", source));
    options.insert(options.end(), {listing, "--html", "-"});
    const ProcessResult result = analyze_on_zen3(options);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  };
  const std::vector<std::string> allowed{"--source", folder.path("src")};
  EXPECT_THAT(page("/built/elsewhere/kernel.c", allowed), HasSubstr("the public line"));
  for (const std::string file : {"a/deep.c", "a/twin.c", "b/twin.c"}) {
    std::filesystem::create_directory(folder.path("src/" + file.substr(0, 1)));
    folder.write("src/" + file, "the line of " + file);
  }
  EXPECT_THAT(page("deep.c", allowed), HasSubstr("the line of a/deep.c"));
  EXPECT_THAT(page("twin.c", allowed), Not(HasSubstr("the line of")));
  EXPECT_THAT(page(secret, {}), Not(HasSubstr("the private line")));
  for (const std::string& way : {secret, std::string("../secret.c"), std::string("link.c")}) {
    EXPECT_THAT(page(way, allowed), Not(HasSubstr("the private line"))) << way;
  }
}

TEST(Analyze, NeverWritesThePageOverItsInput) {
  const test::TempFolder folder;
  const std::string listing = folder.write("kernel.s", "nop\n");
  EXPECT_NE(analyze_on_zen3({listing, "--html", listing}).status, 0);
  EXPECT_EQ(read_file(listing), "nop\n");
  EXPECT_EQ(in_shell(R"("$0" - --html "$1" < "$1")", listing).status, 2);
  EXPECT_EQ(read_file(listing), "nop\n");
}

TEST(Usage, NoCommandWritesOverItsCpuFile) {
  const test::TempFolder folder;
  const std::string contents = "format = 1\ninherits = 'znver3'\n";
  const std::string model = folder.write("mine.toml", contents);
  EXPECT_EQ(run_takt({"score", "-", "--model", model, "--rows", model}, "90,1\n").status, 2);
  EXPECT_EQ(run_takt({"mca", "-model", model, "-o", model}, "nop\n").status, 2);
  EXPECT_EQ(read_file(model), contents);
}

TEST(Usage, AppendsToAFileThatTheShellOpened) {
  const test::TempFolder folder;
  for (const char* output : {"/dev/stdout", "/dev/fd/1"}) {
    const std::string log = folder.write("log", "earlier\n");
    in_shell(fmt::format(R"(echo nop | "$0" mca -o {} >> "$1")", output), log);
    EXPECT_THAT(read_file(log), ContainsRegex("^earlier\n.*Iterations:"));
  }
}

TEST(Usage, SaysWhenACpuFileOverridesTheCpu) {
  const test::TempFolder folder;
  const std::string model = folder.write("mine.toml", "format = 1\ninherits = 'znver3'\n");
  const auto on = [&](const char* cpu) {
    return run_takt({"--hex", "90", "--model", model, "--cpu", cpu});
  };
  EXPECT_THAT(on("skylake").out, HasSubstr("skylake has no effect"));
  EXPECT_THAT(on("Zen 3").out, testing::AllOf(HasSubstr("cycles"), Not(HasSubstr("no effect"))));
  EXPECT_EQ(on("all").status, 2);
}

TEST(Usage, QuotesAnUnknownMnemonicAsWritten) {
  EXPECT_THAT(analyze_on_zen3({"-"}, "<!DOCTYPE html>\n").err,
              testing::AllOf(HasSubstr("invalid"), Not(HasSubstr("takt_name"))));
}

TEST(Analyze, RefusesOptionsThatItCannotHonour) {
  const std::vector<std::vector<std::string>> refused{
      {},
      {"--hex", "90", "file.s"},
      {"--hex", "90", "--json", "--dot"},
      {"--hex", "90", "--html", "--json"},
      {"--hex", "90", "--align", "64"},
      {"--hex", "90", "--align", "all", "--timeline"},
      {"--hex", "90", "--top", "-1"},
      {"--hex", "90", "--timeline-cycles", "-1"},
      {"--hex", "90", "--isa", "vax"}};
  for (const std::vector<std::string>& arguments : refused) {
    const ProcessResult result = analyze_on_zen3(arguments);
    EXPECT_EQ(result.status, 2) << testing::PrintToString(arguments);
    EXPECT_EQ(result.out, "");
  }
}

}  // namespace
}  // namespace takt
