#include <csignal>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "helpers/profiled.h"
#include "profile/replay.h"
#include "support/file.h"

// The program comes first: whatever happens to takt, it runs as it would have.
namespace takt::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// Says "ready", works until the file `stop` is there, and says whether all went as it should.
std::string patient_program(const TempFolder& folder) {
  return build_c(folder, "patient", spinner("work") + R"(
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
volatile int signals;
void note(int number) { signals++; }
int main(int count, char** words) {
  signal(SIGUSR1, note);
  int raised = 0, woken = 0;
  work(0.03);
  puts("ready");
  fflush(stdout);
  while (access(words[1], F_OK) != 0) {
    work(0.002);
    raise(SIGUSR1);
    raised++;
    woken += usleep(100) != 0;
  }
  puts(signals == raised && woken == 0 ? "well" : "disturbed");
})");
}

TEST(ProfiledCommand, HasItsOwnInputOutputAndStatus) {
  const TempFolder folder;
  const ProcessResult result = run_takt(
      {"profile", "-o", folder.path("report"), "--", "sh", "-c", "cat; echo e >&2; exit 7"},
      "typed\n");
  EXPECT_EQ(result.out, "typed\n");
  EXPECT_EQ(result.err, "e\n");
  EXPECT_EQ(result.status, 7);
  EXPECT_THAT(read_file(folder.path("report")), testing::StartsWith("Profile"));
  EXPECT_EQ(run_takt({"profile", "--", "sh", "-c", "kill -USR1 $$"}).status, 128 + SIGUSR1);
}

TEST(ProfiledCommand, ReadsItsTerminal) {
  const TempFolder folder;
  const std::string program = build_c(folder, "asker", spinner("work") + R"(
#include <stdio.h>
#include <unistd.h>
int main() {
  char word[20] = "";
  work(0.05);
  const int has_terminal = tcgetpgrp(0) == getpgrp();
  if (scanf("%19s", word) == 1) work(0.05);
  printf("got %s %d\n", word, has_terminal);
})");
  // Its first words are typed only once the program waits for them.
  const ProcessResult result = run_script(
      R"((sleep 0.4; echo typed) | script -qec "$0 profile -- $1" /dev/null)", {program});
  EXPECT_THAT(result.out, HasSubstr("got typed 1"));
  EXPECT_THAT(result.out, HasSubstr("work+"));
  EXPECT_EQ(result.status, 0);
}

TEST(ProfiledCommand, InheritsWhatTaktDid) {
  const std::string script = R"(
    ulimit -S -n 200
    trap '' HUP QUIT
    [ -n "$1" ] && set -- "$0" profile -o /dev/null --
    "$@" grep -E '^Sig(Blk|Ign)|^Cpus_allowed:' /proc/self/status
    "$@" sh -c 'ulimit -a; ls /proc/$$/fd; env | grep -v ^_=' 5</dev/null)";
  const ProcessResult alone = run_script(script);
  EXPECT_THAT(alone.out, HasSubstr("SigIgn"));
  EXPECT_EQ(run_script(script, {"profiled"}).out, alone.out);
}

TEST(ProfiledCommand, IsNotRunIfTheOptionsAreWrong) {
  for (const std::vector<std::string>& options : std::vector<std::vector<std::string>>{
           {"--cpu", "nonesuch"}, {"-o", "/nonesuch/report"}, {"--pid", "1"}, {"--runs", "3"}}) {
    const ProcessResult result = run_takt({"profile", options[0], options[1], "--", "echo", "ran"});
    EXPECT_NE(result.status, 0);
    EXPECT_EQ(result.out, "") << options[0];
  }
  EXPECT_THAT(run_takt({"profile", "--", "/nonesuch"}).err, HasSubstr("cannot run /nonesuch"));
  EXPECT_THAT(run_takt({"profile", program_path()}).err, HasSubstr("put -- before it"));
}

// The shell waits for the program through its pipe, which a stopped program would hold open.
TEST(ProfiledCommand, OutlivesTaktBeingKilledAtAnyMoment) {
  const TempFolder folder;
  const std::string program = patient_program(folder);
  const std::string started = R"(
    { "$0" profile -- "$1" "$2" & echo $! > "$2.takt"; } | {
      read line; sleep $3; kill -KILL $(cat "$2.takt"); touch "$2"; timeout 60 cat; })";
  const std::string attached = R"(
    { "$1" "$2" & "$0" profile --pid $! >/dev/null & sleep $3; kill -KILL $!; touch "$2"; } |
      timeout 60 cat)";
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    const ProcessResult result = run_script(round % 2 == 0 ? started : attached,
                                            {program, folder.path(fmt::format("stop{}", round)),
                                             fmt::format("0.{:03}", random() % 150)});
    EXPECT_THAT(result.out, testing::EndsWith("well\n")) << round << result.err;
  }
}

// Its output is discarded then, so it tells its progress through files.
TEST(ProfiledCommand, OutlivesTaktBeingKilledInItsSecondRun) {
  if (!profile::Replayer::is_available()) GTEST_SKIP();
  const TempFolder folder;
  const std::string plugin = build_c(folder, "plugin", spinner("late"), {"-shared", "-fPIC"});
  const std::string program = build_c(folder, "twice", spinner("work") + R"(
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
volatile int signals;
void note(int number) { signals++; }
void* start(void* path) { ((void (*)(double))dlsym(dlopen(path, RTLD_NOW), "late"))(0.004); return 0; }
int main(int count, char** words) {
  if (count == 2) return start(words[1]), work(0.004), 7;
  FILE* pipe = access(words[3], F_OK) == 0 ? fopen(words[2], "w") : fopen(words[3], "w");
  fputs("started\n", pipe);
  fflush(pipe);
  signal(SIGUSR1, note);
  int good = 0, status = 0;
  for (int round = 0; round < 6; round++) {
    pthread_t thread;
    pthread_create(&thread, 0, start, words[1]);
    pthread_join(thread, 0);
    if (fork() == 0) _exit(execl(words[0], words[0], words[1], NULL));
    raise(SIGUSR1);
    good += wait(&status) > 0 && status == 7 << 8;
  }
  fputs(good == 6 && signals == 6 ? "well\n" : "disturbed\n", pipe);
})");
  const std::string script = R"(
    mkfifo "$3"
    "$0" profile --runs 2 -- "$1" "$2" "$3" "$3.first" >/dev/null &
    timeout 60 sh -c 'exec < "$0"; read line; sleep $1; kill -KILL $2; cat' "$3" $4 $!)";
  std::mt19937 random(1);
  for (int round = 0; round < 4; ++round) {
    const ProcessResult result =
        run_script(script, {program, plugin, folder.path(fmt::format("pipe{}", round)),
                            fmt::format("0.{:03}", random() % 70)});
    EXPECT_EQ(result.out, "well\n") << round << result.err;
  }
}

TEST(ProfiledCommand, GetsItsReportAfterCtrlC) {
  const TempFolder folder;
  const std::string program = build_c(folder, "typist", spinner("work") + R"(
#include <signal.h>
#include <unistd.h>
void leave(int number) { _exit(3); }
int main(int count, char** words) {
  if (count > 1) signal(SIGINT, leave);
  work(0.06);
  kill(0, SIGINT);
  work(60);
})");
  for (const bool handled : {false, true}) {
    std::vector<std::string> command{
        "env",  "--default-signal=INT", "setsid", program_path(), "profile", "--json", "--",
        program};
    if (handled) command.emplace_back("handle");
    const ProcessResult result = run_process(command);
    EXPECT_EQ(result.status, handled ? 3 : 128 + SIGINT);
    const json report = json::parse(result.out);
    EXPECT_EQ(report["interrupted"], true);
    EXPECT_GT(sum_over(report, "work"), 0.7);
  }
}

// Runs its arguments as a container does whose seccomp profile refuses system calls.
std::string refusing_launcher(const TempFolder& folder, const std::string& second_call) {
  return build_c(folder, "refuse", R"(
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SECOND, 1, 0), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)};
  struct sock_fprog filter = {5, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  return execv(words[1], words + 1);
})",
                 {"-DSECOND=" + second_call});
}

TEST(RefusedSampling, LeavesPausingAndNamesTheSetting) {
  const TempFolder folder;
  // Its children end before takt can look at them twice. It makes no system call while it works:
  // on a busy machine it would lose its CPU there, and a thread in a call gives no sample.
  const std::string program = build_c(folder, "app", R"(
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
__attribute__((noipa)) long work(long n) {
  long x = 3;
  for (long i = 0; i < n; i++) x = x * x + i;
  return x;
}
int main(int count, char** words) {
  work(400000000);
  for (int child = 0; child < 40; child++, wait(0)) if (fork() == 0) _exit(work(3000000));
  struct rusage own, children;
  getrusage(RUSAGE_SELF, &own), getrusage(RUSAGE_CHILDREN, &children);
  fprintf(fopen(words[1], "w"), "%f", own.ru_utime.tv_sec + children.ru_utime.tv_sec +
                                      (own.ru_utime.tv_usec + children.ru_utime.tv_usec) * 1e-6);
})");
  const ProcessResult result = run_process(
      std::vector<std::string>{refusing_launcher(folder, "-1"), program_path(), "profile", "--json",
                               "--", program, folder.path("seconds")});
  ASSERT_EQ(result.status, 0) << result.err;
  const json report = json::parse(result.out);
  EXPECT_GT(sum_over(report, "work"), 0.6);
  EXPECT_NEAR(report["user_seconds"], std::stod(read_file(folder.path("seconds"))), 0.03);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("perf_event_paranoid"));
}

TEST(RefusedSampling, StillRunsTheCommandIfNothingIsLeft) {
  const TempFolder folder;
  const std::string program =
      build_c(folder, "app", spinner("work") + "int main() { work(0.2); return 5; }");
  // LeakSanitizer needs ptrace too.
  const ProcessResult result = run_process(std::vector<std::string>{
      "env", "LSAN_OPTIONS=detect_leaks=0", refusing_launcher(folder, "SYS_ptrace"), program_path(),
      "profile", "--json", "--", program});
  EXPECT_EQ(result.status, 5) << result.err;
  EXPECT_THAT(json::parse(result.out)["warnings"].dump(),
              testing::AllOf(HasSubstr("perf_event_paranoid"), HasSubstr("ptrace_scope")));
}

}  // namespace
}  // namespace takt::test
