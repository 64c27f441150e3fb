#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "model/front_end.h"
#include "profile/address_spaces.h"
#include "profile/branch_model.h"
#include "profile/cache_model.h"
#include "profile/excerpt_cutter.h"
#include "profile/observations.h"
#include "profile/replay.h"

namespace takt::profile {

// Adds up the traces of a run by the places in its code. It keeps nothing that grows with them.
class TraceReader {
  struct Run;

 public:
  // What the reader knows of the blocks of one Replayer, by their numbers.
  using Blocks = std::vector<Run*>;

  // What is known of a trace besides its log.
  struct Setting {
    pid_t process = 0;
    const AddressSpaces& spaces;
    Modules& modules;
    const Residence& residence;
    Callers callers;           // At its start.
    double samples = 0;        // That it stands for.
    std::size_t excerpts = 0;  // To be timed, at most.
    double l3_lifetime = 0;    // In cycles.
  };

  TraceReader(const Hierarchy& hierarchy, const FrontEnd& front_end, TimeExcerpt time);

  void read(const Trace& trace, Blocks& blocks, const Setting& setting);
  double cycles_per_instruction() const { return cutter_.cycles_per_instruction(); }
  // Call it once.
  Observations observations();

 private:
  struct Access {
    Place place;
    bool on_stack = false;
    CacheModel::Site site;
    std::uint64_t stored_at = 0;  // On clock_.
    // The store that a load most often follows, by Boyer and Moore's vote.
    const Access* store = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t votes = 0;
    std::uint64_t agreements = 0;
    std::uint64_t loaded = 0;
  };
  struct Branch {
    BranchModel::Branch model;
    double judged = 0;
    double weight = 0;
    double wrong = 0;
  };
  struct Run {
    Place first, last, end;
    std::uint32_t number = 0;
    Flow flow = Flow::next;
    Branch* branch = nullptr;       // If it needs a guess.
    std::vector<Access*> accesses;  // Null for one that is not followed.
    std::uint64_t count = 0;
    std::vector<std::pair<const Run*, std::uint64_t>> jumps;
    std::uint64_t fetched_at = 0;               // On fetch_clock_.
    std::vector<PathTimes::Stretch> stretches;  // Once it has been in an excerpt.
  };
  struct Store {
    std::uint64_t address = 0;
    std::uint64_t time = 0;
    const Access* access = nullptr;
  };

  Run& run_of(const ReplayedBlock& block, pid_t process, const AddressSpaces& spaces);
  void follow(Run& from, const Run& to, bool is_warm);
  void fetch(Run& run, const ReplayedBlock& block, std::span<Excerpt::Step> steps);
  void access(const Run& run, const ReplayedBlock& block, std::span<const std::uint64_t> addresses);
  void note_load(Access& load, std::uint64_t address);
  void note_store(Access& store, std::uint64_t address);

  BranchModel predictor_;
  CacheModel caches_;
  std::size_t uop_line_slots_;
  CacheLevel uop_cache_;
  ExcerptCutter cutter_;
  std::uint64_t fetch_clock_ = 0;  // Counts instructions.
  std::uint64_t code_line_ = 0;    // The latest that was fetched.
  std::map<std::pair<Place, Place>, Run> runs_;
  std::map<Place, Branch> branches_;
  std::map<Place, Access> accesses_;
  std::vector<Store> stores_ = std::vector<Store>(1024);  // The latest to each word, by a hash.
  std::uint64_t clock_ = 0;                               // Counts accesses.
};

}  // namespace takt::profile
