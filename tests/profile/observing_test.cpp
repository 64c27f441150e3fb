#include <algorithm>
#include <string>

#include <gmock/gmock.h>

#include "helpers/profiled.h"
#include "profile/replay.h"
#include "support/file.h"

namespace takt::test {
namespace {

using nlohmann::json;

// The region of a function that has the most samples of its own.
json hottest_in(const json& report, std::string_view function) {
  json hottest{{"own_share", -1}};
  for (const json& region : report["regions"]) {
    if (region["function"] == function && region["own_share"] > hottest["own_share"]) {
      hottest = region;
    }
  }
  return hottest;
}

bool has_warning(const json& report, std::string_view kind) {
  return std::ranges::any_of(report["diagnostics"], [&](auto& one) { return one["kind"] == kind; });
}

constexpr std::string_view sift_source = R"(
#include <stdio.h>
static unsigned char bytes[1 << 18], kept[1 << 18];
__attribute__((noinline)) long sift(long n) {
  long count = 0;
  for (long i = 0; i < n; i++) if (bytes[i] < 64) { kept[count++] = bytes[i]; __asm__(""); }
  return count;
}
volatile long size = 1 << 18, sink;
void work(int rounds) {
  unsigned long state = 1;
  for (long i = 0; i < size; i++) bytes[i] = (state = state * 6364136223846793005 + 1) >> 56;
  for (int round = 0; round < rounds; round++) sink = sift(size);
}
)";

TEST(Observing, FindsHowBranchesGoAndCountsExactlyInASecondRun) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program =
      build_c(folder, "sift", std::string(sift_source) + "int main() { work(150); }");
  const json report = profile_json(folder, {"--runs", "2", "--", program});
  const json loop = hottest_in(report, "sift");
  EXPECT_EQ(loop["iterations"], 150 << 18);
  EXPECT_EQ(loop["trips"], 1 << 18);
  EXPECT_GT(loop["observed"], 1);
  EXPECT_EQ(loop["limited_by"], "branches");

  int found = 0;
  for (const json& module : report["profile"]["modules"]) {
    for (const json& branch : module["branches"]) {
      const double frequency = branch["value"]["shares"][0]["frequency"];
      if (module["path"] != program || std::abs(std::abs(frequency - 0.5) - 0.25) > 0.01) continue;
      EXPECT_NEAR(branch["value"]["mispredicted"], 0.25, 0.05);
      ++found;
    }
  }
  EXPECT_EQ(found, 1);
}

TEST(Observing, CountsAProgramWithNoRoomBelowItsCode) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program =
      build_c(folder, "low", std::string(sift_source) + "int main() { work(50); }",
              {"-no-pie", "-Wl,-Ttext-segment=0x10000"});
  EXPECT_EQ(hottest_in(profile_json(folder, {"--runs", "2", "--", program}), "sift")["iterations"],
            50 << 18);
}

TEST(Observing, CountsThreadsChildrenAndLibrariesThatAreOpenedLate) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string plugin = build_c(folder, "plugin", sift_source, {"-shared", "-fPIC"});
  const std::string program = build_c(folder, "host", R"(
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
void (*work)(int);
void* start(void* unused) { work(20); return unused; }
int main(int count, char** arguments) {
  work = dlsym(dlopen(arguments[1], RTLD_NOW), "work");
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(threads + i, 0, start, 0);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
  if (fork() == 0) { work(30); _exit(0); }
  wait(0);
  puts("once");
})",
                                      {"-no-pie"});
  const std::string report = folder.path("report");
  const ProcessResult result = run_takt({"profile", "--runs", "2", "--json", "-o", report, "--",
                                         "sh", "-c", R"("$0" "$1"; true)", program, plugin});
  EXPECT_EQ(result.out, "once\n");
  EXPECT_EQ(hottest_in(json::parse(read_file(report)), "sift")["iterations"], 70 << 18);
}

TEST(Observing, RepeatsInputFromAFileAndDistrustsARunThatWentOtherwise) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program = build_c(folder, "reads", std::string(sift_source) + R"(
int main() { int rounds = 0; if (scanf("%d", &rounds) == 1) work(rounds); })");
  const auto report_of = [&](const std::string& script) {
    return json::parse(run_script(script, {program, folder.write("input", "100\n")}).out);
  };
  const json repeated = report_of(R"("$0" profile --runs 2 --json -- "$1" < "$2")");
  EXPECT_EQ(hottest_in(repeated, "sift")["iterations"], 100 << 18);
  const json piped = report_of(R"(cat "$2" | "$0" profile --runs 2 --json -- "$1")");
  EXPECT_TRUE(has_warning(piped, "input_not_repeated")) << piped["warnings"];
}

TEST(Observing, CountsAProgramThatSkipsItsWorkIfNobodyLooks) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program = build_c(folder, "lazy", std::string(sift_source) + R"(
#include <sys/stat.h>
int main() {
  struct stat output, nothing;
  fstat(1, &output), stat("/dev/null", &nothing);
  if (output.st_rdev != nothing.st_rdev) work(60);
})");
  const json report = profile_json(folder, {"--runs", "2", "--", program});
  EXPECT_EQ(hottest_in(report, "sift")["iterations"], 60 << 18);
}

TEST(Observing, CountsALongLoopFromItsRegistersInOneRun) {
  const TempFolder folder;
  const std::string program = build_c(folder, "long", R"(
volatile long size = 400000000, sink;
int main() {
  unsigned long state = 1;
  for (long i = 0, n = size; i < n; i++) state = (state ^ state >> 7) * 6364136223846793005 + i;
  sink = state;
})");
  const json report = profile_json(folder, {"--", program});
  if (!report["diagnostics"].empty() && !has_warning(report, "few_samples")) GTEST_SKIP();
  EXPECT_NEAR(hottest_in(report, "main")["iterations"], 4e8, 4e7);
}

TEST(Observing, CountsALoopThatIsShorterThanASampleAndLongerThanATrace) {
  const TempFolder folder;
  const std::string program = build_c(folder, "laps", R"(
__attribute__((noipa)) long work(long state, long n) {
  for (long i = 0; i < n; i++) state = state * state + i;
  return state;
}
volatile long sink, rounds = 2400;
int main(int skips, char** words) {
  for (long round = 0, n = rounds; round < n; round++) {
    sink = work(round, skips > 1 && round % 2 ? 0 : 250000);
  }
})");
  const double all = 2400.0 * 250000;
  const json always = hottest_in(profile_json(folder, {"--", program}), "work")["iterations"];
  ASSERT_TRUE(always.is_number());
  EXPECT_NEAR(always.get<double>() / all, 1, 0.15);
  // The outer loop's count alone would give twice as many.
  const json half = hottest_in(profile_json(folder, {"--", program, "skip"}), "work")["iterations"];
  if (half.is_number()) {
    EXPECT_NEAR(half.get<double>() / all, 0.5, 0.15);
  }
}

TEST(Observing, PredictsTheChainThroughPointersThatReallyOverlap) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program = build_c(folder, "overlap", R"(
static double cells[2000];
#define SCALE(name) __attribute__((noinline)) void name(double* to, double* from, long n) { \
  for (long i = 0; i < n; i++) { to[i] = from[i] * 0.5 + __LINE__; __asm__(""); } }
SCALE(near)
SCALE(far)
double* volatile data = cells;
volatile long size = 999;
int main() {
  for (int round = 0; round < 20000; round++) {
    near(data + 1, data, size);
    for (int again = 0; again < 8; again++) far(data + 1000, data, size);
  }
})");
  const json report = profile_json(folder, {"--cpu", "znver3", "--", program});
  EXPECT_GT(hottest_in(report, "near")["cycles"], 12);
  EXPECT_LT(hottest_in(report, "far")["cycles"], 2.5);
}

TEST(Observing, CountsALoopWhoseCounterItsCalleeHasSaved) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program = build_c(folder, "saved", R"(
__attribute__((noipa)) unsigned long inner(unsigned long state, long n) {
  for (long i = 0; i < n; i++) {
    state = state * state + 1;
    __asm__ volatile("xor %%ebx, %%ebx; xor %%ebp, %%ebp" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
  }
  return state;
}
int main() {
  unsigned long state = 1;
  for (long round = 0; round < 8000000; round++) state = inner(state, 100);
  return state == 42;
})");
  const json report = profile_json(folder, {"--", program});
  EXPECT_NEAR(hottest_in(report, "inner")["iterations"], 8e8, 1.2e8);
}

TEST(Observing, IncludesACalleeInAnotherLibrary) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string library = build_c(folder, "libpower.so", R"(
unsigned long power(unsigned long x) {
  __asm__(".rept 20; imul %0, %0; .endr" : "+r"(x));
  return x;
})",
                                      {"-shared", "-fPIC"});
  const std::string program = build_c(folder, "caller", R"(
unsigned long power(unsigned long);
int main() {
  unsigned long x = 3;
  for (long i = 0; i < 15000000; i++) x = power(x);
  return x == 42;
})",
                                      {library});
  const json report = profile_json(folder, {"--cpu", "znver3", "--", program});
  const auto loop = std::ranges::find_if(report["regions"], [](const json& region) {
    return region["function"] == "main" && region["kind"] == "loop";
  });
  ASSERT_NE(loop, report["regions"].end());
  EXPECT_NEAR((*loop)["cycles"], 60, 5);
  EXPECT_EQ((*loop)["lower_bound"], false);
}

// Alone, its chain of multiplications would take 9 cycles a trip.
TEST(Observing, LetsAShortLoopOverlapWithItsNextRun) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program = build_c(folder, "short", R"(
volatile long trips = 4, sink;
int main() {
  for (long round = 0; round < 50000000; round++) {
    long x = round, left = trips;
    do __asm__ volatile(".rept 3; imul %0, %0; .endr" : "+r"(x)); while (--left != 0);
    sink = x;
  }
})");
  const json loop = hottest_in(profile_json(folder, {"--cpu", "znver3", "--", program}), "main");
  EXPECT_NEAR(loop["trips"], 4, 0.1);
  EXPECT_NEAR(loop["cycles"], 3.5, 1.2);
}

// The code alone does not show where its jumps lead.
TEST(Observing, CountsTheWorkOfAnInterpreter) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string program = build_c(folder, "machine", R"(
unsigned char code[] = {0, 1, 0, 1, 1, 2};
volatile unsigned long sink;
int main() {
  static void* const ways[] = {&&square, &&cube, &&again};
  unsigned long value = 3, left = 40000000;
  unsigned char* next = code;
  goto* ways[*next++];
square: value *= value; goto* ways[*next++];
cube: value *= value * value; goto* ways[*next++];
again: next = code; if (--left != 0) goto* ways[*next++];
  sink = value;
})",
                                      {"-fno-pie", "-no-pie"});
  const json report = profile_json(folder, {"--runs", "2", "--cpu", "znver3", "--", program});
  // A round has a chain of eight multiplications.
  EXPECT_NEAR(report["predicted_cycles"].get<double>() / 4e7, 24, 7);
}

}  // namespace
}  // namespace takt::test
