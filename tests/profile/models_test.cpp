#include <cstdint>
#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "profile/branch_model.h"
#include "profile/cache_model.h"

namespace takt::profile {
namespace {

// Of a branch in a loop, once the model has had time to learn.
double miss_rate(const std::function<std::uint32_t(int)>& outcome_of) {
  constexpr int runs = 30'000;
  BranchModel model;
  BranchModel::Branch branch{.identity = 1};
  int wrong = 0;
  for (int i = 0; i < 2 * runs; ++i) {
    const std::uint32_t outcome = outcome_of(i);
    if (!model.guesses(branch, outcome) && i >= runs) ++wrong;
    if (outcome != 0) model.note_taken(1, outcome);
    model.note_taken(2, 0);
  }
  return static_cast<double>(wrong) / runs;
}

TEST(BranchModel, LearnsPatternsAndNotNoise) {
  std::mt19937 dice(1);
  EXPECT_NEAR(miss_rate([&](int) { return dice() % 2; }), 0.5, 0.02);
  EXPECT_NEAR(miss_rate([&](int) { return dice() % 10 == 0; }), 0.1, 0.01);
  EXPECT_NEAR(miss_rate([&](int) { return dice() % 4; }), 0.75, 0.02);
  EXPECT_LT(miss_rate([](int i) { return i % 40 == 0; }), 0.001);
  EXPECT_NEAR(miss_rate([](int i) { return i % 500 == 0; }), 0.002, 0.0005);
  std::vector<std::uint32_t> program(300);
  for (std::uint32_t& operation : program) operation = dice() % 20;
  EXPECT_LT(miss_rate([&](int i) { return program[i % program.size()]; }), 0.01);
}

// From 40 windows of a run, on caches of 32 KiB, 512 KiB and 16 MiB.
AccessMix mix_over(std::uint64_t bytes, std::uint64_t step, std::uint64_t drift = 0,
                   double lifetime = 1e12) {
  std::mt19937_64 dice(1);
  CacheModel model{Hierarchy()};
  model.note_resident(static_cast<double>(bytes + 40 * drift));
  CacheModel::Site site{.bytes = 8, .loads = true};
  for (int window = 0; window < 40; ++window) {
    model.start_window(1, {});
    std::uint64_t offset = dice() % bytes & ~std::uint64_t{7};
    for (int i = 0; i < 2000; ++i) {
      if (i == 500) model.count_from_here();
      offset = (step != 0 ? offset + step : dice() & ~std::uint64_t{7}) % bytes;
      model.access(site, (std::uint64_t{1} << 32) + offset + window * drift);
    }
    model.end_window(1e5, lifetime);
  }
  return model.mix_of(site);
}

TEST(CacheModel, FindsLevelsThatNoWindowFills) {
  constexpr std::uint64_t mib = 1 << 20;
  EXPECT_LT(mix_over(16 << 10, 0).lines[MemoryLevel::l2], 0.01);
  EXPECT_NEAR(mix_over(256 << 10, 0).lines[MemoryLevel::l2], 7.0 / 8, 0.05);
  EXPECT_NEAR(mix_over(8 * mib, 0).lines[MemoryLevel::l3], 15.0 / 16, 0.05);
  EXPECT_NEAR(mix_over(32 * mib, 0).lines[MemoryLevel::memory], 0.5, 0.1);

  const AccessMix scattered = mix_over(1024 * mib, 0);
  EXPECT_EQ(scattered.pattern, AccessPattern::scattered);
  EXPECT_GT(scattered.lines[MemoryLevel::memory], 0.95);
  EXPECT_GT(scattered.page_walks, 0.95);

  const AccessMix stream = mix_over(1024 * mib, 8);
  EXPECT_EQ(stream.pattern, AccessPattern::stream);
  EXPECT_NEAR(stream.lines[MemoryLevel::memory], 1.0 / 8, 0.005);
  EXPECT_NEAR(mix_over(4 * mib, 64).lines[MemoryLevel::l3], 1, 0.1);
  EXPECT_EQ(mix_over(4 * mib, 320).stride, 320);
}

TEST(CacheModel, FollowsAWorkingSetThatMovesOn) {
  constexpr std::uint64_t mib = 1 << 20;
  // Both cover 26 MiB in all.
  EXPECT_LT(mix_over(6 * mib, 0, mib / 2).lines[MemoryLevel::memory],
            mix_over(26 * mib, 0).lines[MemoryLevel::memory] / 2);
}

TEST(CacheModel, KeepsAChaseInL3ThoughNoWindowMeetsAnother) {
  CacheModel model{Hierarchy()};
  model.note_resident(8 << 20);
  CacheModel::Site site{.bytes = 8, .loads = true};
  std::uint64_t line = 0;
  for (int window = 0; window < 100; ++window) {
    model.start_window(1, {});
    model.count_from_here();
    for (int i = 0; i < 200; ++i) {
      line = (line * 1664525 + 1013904223) % (1 << 16);
      model.access(site, (std::uint64_t{1} << 32) + line * 64);
    }
    model.end_window(1e4, 1e8);
  }
  EXPECT_LT(model.mix_of(site).lines[MemoryLevel::memory], 0.02);
}

// 8 MiB are 131,072 lines, so at 50 cycles for each access a line is used every 6.5 million.
TEST(CacheModel, LosesLinesThatAreNotUsedWithinTheirLifetime) {
  constexpr std::uint64_t mib = 1 << 20;
  EXPECT_NEAR(mix_over(8 * mib, 0, 0, 3e6).lines[MemoryLevel::memory], 0.63, 0.1);
}

TEST(CacheModel, DoesNotTakeAllDataForAsCachedAsItsPopularPart) {
  std::mt19937_64 dice(1);
  CacheModel model{Hierarchy()};
  model.note_resident(1e12);
  CacheModel::Site site{.bytes = 8, .loads = true};
  for (int window = 0; window < 60; ++window) {
    model.start_window(1, {});
    model.count_from_here();
    for (int i = 0; i < 1000; ++i) {
      const std::uint64_t lines = i % 2 == 0 ? 1 << 11 : 1 << 26;
      model.access(site, (std::uint64_t{1} << 32) + dice() % lines * 64);
    }
    model.end_window(1e5, 1e12);
  }
  EXPECT_NEAR(model.mix_of(site).lines[MemoryLevel::memory], 0.5, 0.15);
}

}  // namespace
}  // namespace takt::profile
