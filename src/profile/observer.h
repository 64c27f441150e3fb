#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "model/cpu.h"
#include "profile/host_speed.h"
#include "profile/observations.h"
#include "profile/progress.h"
#include "profile/recorder.h"
#include "profile/trace_reader.h"

namespace takt::profile {

// Finds the conditions under which a program runs, from short traces that are spread over the run.
class Observer final : public Watcher {
 public:
  // Both are of the CPU that the prediction will be for.
  Observer(const Cpu& cpu, TimeExcerpt time);

  void see(std::span<const Sample> samples, const AddressSpaces& spaces,
           Recording& recording) override;

  // Call it once, when the recording has ended.
  Observations finish();

 private:
  using Clock = std::chrono::steady_clock;

  struct Process {
    pid_t id = 0;
    std::unique_ptr<Replayer> replayer;
    TraceReader::Blocks blocks;
    Residence residence;
    Clock::time_point next_look;  // At its residence.
  };

  Process& process_of(pid_t id);
  void take_window(const Sample& sample, const AddressSpaces& spaces, Recording& recording);

  TraceReader reader_;
  L3Lifetime l3_lifetime_;
  ProgressMeter progress_;
  std::vector<double> clock_rates_;
  std::list<Process> processes_;  // The latest first.
  std::map<pid_t, int> failures_;
  std::uint64_t samples_before_ = 0;  // At the latest trace.
  std::size_t windows_ = 0;
  double familiar_windows_ = 0;  // Since one met new code, or had another pace.
  bool was_refused_ = false;

  Clock::time_point start_, latest_, next_timing_, next_release_;
  // The seconds for which takt may yet hold the program, and may yet work beside it.
  double pause_credit_ = 0;
  double work_credit_ = 0;
  bool may_overdraw_ = false;  // For one trace, so that L3 gets its look in time.
};

}  // namespace takt::profile
