#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "helpers/profiled.h"
#include "profile/recording.h"
#include "session/profile_file.h"
#include "support/file.h"
#include "support/text.h"

namespace takt::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr double share_tolerance = 0.12;

std::string two_spinners(const TempFolder& folder, const std::vector<std::string>& flags = {}) {
  return build_c(folder, "two",
                 spinner("major") + spinner("minor") + "int main() { major(0.12); minor(0.04); }",
                 flags);
}

TEST(Sampling, GivesEachLoopItsShare) {
  const TempFolder folder;
  for (const char* linking : {"-pie", "-static"}) {
    const json report = profile_json(folder, {"--", two_spinners(folder, {linking})});
    EXPECT_NEAR(sum_over(report, "major"), 0.75, share_tolerance) << linking;
    EXPECT_NEAR(sum_over(report, "minor"), 0.25, share_tolerance) << linking;
    EXPECT_GT(report["explained"], 0.9);
    const json& first = report["regions"][0];
    EXPECT_EQ(first["function"], "major");
    EXPECT_EQ(first["kind"], "loop");
    EXPECT_GT(first["cycles"], 1);
    EXPECT_EQ(first["limited_by"], "core");
  }
}

TEST(Sampling, FollowsThreadsChildrenExecAndDlopen) {
  const TempFolder folder;
  const std::string plugin = build_c(folder, "plugin", spinner("loaded"), {"-shared", "-fPIC"});
  const std::string other = build_c(folder, "other", spinner("run") + "int main() { run(0.06); }");
  const std::string program = build_c(folder, "all", spinner("threaded") + spinner("forked") + R"(
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
void* start(void* unused) { threaded(0.06); return unused; }
int main(int count, char** arguments) {
  pthread_t thread;
  pthread_create(&thread, 0, start, 0);
  pthread_join(thread, 0);
  if (fork() == 0) { forked(0.06); _exit(0); }
  wait(0);
  void* library = dlopen(arguments[1], RTLD_NOW);
  ((void (*)(double))dlsym(library, "loaded"))(0.06);
  dlclose(library);
  execl(arguments[2], "other", (char*)0);
})");
  const json report = profile_json(folder, {"--", program, plugin, other});
  for (const char* function : {"threaded", "forked", "loaded", "run"}) {
    EXPECT_NEAR(sum_over(report, function), 0.25, share_tolerance) << function;
  }
}

TEST(Sampling, CountsCalleesInTheShareOfTheLoopThatCallsThem) {
  const TempFolder folder;
  const std::string program = build_c(folder, "calls", spinner("callee") + R"(
volatile int rounds = 4;
__attribute__((noinline)) void often(void) { for (int i = 0; i < 3 * rounds; i++) callee(0.01); }
__attribute__((noinline)) void seldom(void) { for (int i = 0; i < rounds; i++) callee(0.01); }
int main() { often(); seldom(); })");
  const json report = profile_json(folder, {"--", program});
  EXPECT_NEAR(sum_over(report, "often", "share"), 0.75, share_tolerance);
  EXPECT_NEAR(sum_over(report, "seldom", "share"), 0.25, share_tolerance);
  EXPECT_LT(sum_over(report, "often"), 0.05);
  EXPECT_LE(report["explained"], 1);
}

TEST(Sampling, AttachesToARunningProcess) {
  const TempFolder folder;
  const std::string program = build_c(folder, "busy", spinner("busy") + "int main() { busy(60); }");
  const ProcessResult result = run_script(
      R"("$1" & "$0" profile --json --pid $! --seconds 0.4; status=$?; kill $! && exit $status)",
      {program});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_GT(sum_over(json::parse(result.out), "busy"), 0.7);
}

TEST(Sampling, ReadsTheKernelsOwnLibrary) {
  const TempFolder folder;
  const json report = profile_json(folder, {"--", build_c(folder, "clock", R"(
#include <time.h>
int main() {
  struct timespec now;
  for (int i = 0; i < 20000000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
})")});
  double share = 0;
  for (const json& region : report["regions"]) {
    if (region["file"] == "[vdso]" && region["cycles"] > 0)
      share += region["own_share"].get<double>();
  }
  EXPECT_GT(share, 0.1);
  EXPECT_GT(sum_over(report, "main", "share"), 0.8);
}

// It copies a function to new memory, and tells of it in the way that its argument says.
constexpr std::string_view tiny_jit = R"(
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
extern char __start_model[], __stop_model[];
__attribute__((section("model"), used)) long original(long n) {
  long x = 3;
  for (long i = 0; i < n; i++) x = x * x + i;
  return x;
}
int main(int count, char** words) {
  uint64_t size = __stop_model - __start_model;
  char* code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, __start_model, size);
  __builtin___clear_cache(code, code + size);
  char path[4096];
  sprintf(path, words[1], getpid());
  puts(path);
  FILE* file = fopen(path, "w+");
  if (strstr(path, ".dump")) {
    uint32_t header[10] = {0x4a695444, 1, sizeof header};
    uint64_t load[7] = {(sizeof load + 9 + size) << 32, 0, 0, (uint64_t)code, (uint64_t)code, size};
    fwrite(header, sizeof header, 1, file);
    fwrite(load, sizeof load, 1, file);
    fwrite("made hot", 9, 1, file);
    fwrite(code, size, 1, file);
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
  } else {
    fprintf(file, "%lx %lx made hot\n", (long)code, (long)size);
  }
  fclose(file);
  return ((long (*)(long))code)(150000000) == 1234;
})";

TEST(Sampling, NamesAndPredictsGeneratedCode) {
  const TempFolder folder;
  const std::string jit = build_c(folder, "jit", tiny_jit);
  const auto report_with = [&](const std::string& pattern) {
    const ProcessResult result =
        run_takt({"profile", "--json", "-o", folder.path("report"), "--", jit, pattern});
    std::filesystem::remove(trim(result.out));
    return json::parse(read_file(folder.path("report")));
  };
  for (const std::string& pattern : {folder.path("jit-%d.dump"), std::string("/tmp/perf-%d.map")}) {
    const json report = report_with(pattern);
    EXPECT_GT(sum_over(report, "made hot"), 0.8) << pattern;
    EXPECT_EQ(report["regions"][0]["kind"], "loop");
    EXPECT_GT(report["regions"][0]["cycles"], 1);
  }
  EXPECT_THAT(report_with(folder.path("untold"))["warnings"].dump(), HasSubstr("generated code"));
}

TEST(Sampling, KeepsItsMemoryBoundedByDroppingOuterCallers) {
  profile::SampleCounts counts(1000);
  for (std::uint64_t i = 0; i < 5000; ++i) counts.add({0, i % 10}, {{0, i % 7}, {0, 1}, {0, i}});
  std::uint64_t total = 0;
  for (const auto& [callers, places] : counts.table()) {
    EXPECT_EQ(callers.size(), 2);
    for (const auto& [place, count] : places) total += count;
  }
  EXPECT_EQ(total, 5000);
}

TEST(SavedProfile, IsTakenForItsOwnBuildAlone) {
  const TempFolder folder;
  const std::string program = two_spinners(folder);
  const std::string saved = folder.path("saved");
  profile_json(folder, {"--save", saved, "--", program, "a-secret-argument"});
  EXPECT_THAT(read_file(saved), testing::Not(HasSubstr("secret")));
  for (const std::string& profile : {saved, folder.path("report.json")}) {
    const ProcessResult result = run_takt({program, "--function", "major", "--profile", profile});
    EXPECT_EQ(result.status, 0) << result.err;
  }
  const ProcessResult other = run_takt({two_spinners(folder, {"-O1"}), "--profile", saved});
  EXPECT_EQ(other.status, 1);
  EXPECT_THAT(other.err, HasSubstr("the profile is not of this build"));
}

TEST(SavedProfile, RanksTheLoopsByTheirSamples) {
  const TempFolder folder;
  const std::string program = two_spinners(folder);
  const std::string saved = folder.path("saved");
  profile_json(folder, {"--save", saved, "--", program});
  const std::string table = run_takt({program, "--summary", "--profile", saved}).out;
  EXPECT_THAT(table, HasSubstr("the hottest first"));
  EXPECT_THAT(table, testing::ContainsRegex("own share.*[5-9][0-9]% .*major.*minor"));
}

TEST(SavedProfile, OneOfTheFirstFormatOpensWhole) {
  const std::string path = project_path("tests/data/profile_format_1.json");
  const auto saved = nlohmann::json::parse(session::saved_profile(session::load_profile(path)));
  const auto stored = nlohmann::json::parse(read_file(path)).flatten();
  ASSERT_GT(stored.size(), 100);
  for (const auto& [key, value] : stored.items()) {
    if (!value.is_null()) {
      EXPECT_EQ(saved.at(nlohmann::json::json_pointer(key)), value) << key;
    }
  }
}

TEST(SavedProfile, NamesWhatIsWrongWithAFile) {
  const TempFolder folder;
  const auto error_for = [&](std::string_view contents) {
    return run_takt({project_path("examples/dot.s"), "--profile", folder.write("bad", contents)})
        .err;
  };
  EXPECT_THAT(error_for(R"({"profile":{"format":1,"modu)"), HasSubstr("no whole profile"));
  EXPECT_THAT(error_for(R"({"profile":{"format":2}})"), HasSubstr("newer takt"));
  EXPECT_THAT(error_for(R"({"profile":{"format":1,"modules":[{"regions":[{"share":-1}]}]}})"),
              HasSubstr("damaged"));
  EXPECT_THAT(error_for(std::string(100'000, '[')), HasSubstr("nested too deeply"));
}

}  // namespace
}  // namespace takt::test
