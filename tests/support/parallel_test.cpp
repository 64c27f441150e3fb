#include "support/parallel.h"

#include <atomic>
#include <latch>
#include <memory>
#include <numeric>
#include <vector>

#include <gtest/gtest.h>

#include "support/error.h"

namespace takt {
namespace {

TEST(Parallel, KeepsTheOrderOnAnyNumberOfThreads) {
  for (const std::size_t count : {0, 1, 3, 5000}) {
    for (const std::size_t threads : {1, 2, 7}) {
      std::vector<std::size_t> expected(count);
      std::iota(expected.begin(), expected.end(), 10);
      std::vector<std::size_t> results;
      const auto make_worker = [] {
        return [base = std::make_unique<std::size_t>(10)](std::size_t i) { return *base + i; };
      };
      parallel_map(count, threads, make_worker, [&](std::size_t index, std::size_t result) {
        EXPECT_EQ(index, results.size());
        results.push_back(result);
      });
      EXPECT_EQ(results, expected);
    }
  }
}

TEST(Parallel, AnErrorComesAfterExactlyTheEarlierResults) {
  const auto make_worker = [] {
    return [](std::size_t index) {
      if (index >= 1234) fail("item {}", index);
      return index;
    };
  };
  std::size_t consumed = 0;
  try {
    parallel_map(9000, 4, make_worker, [&](std::size_t, std::size_t) { ++consumed; });
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "item 1234");
  }
  EXPECT_EQ(consumed, 1234U);
}

TEST(Parallel, AFailingConsumerStopsAnEndlessStreamThatNeverRanFarAhead) {
  std::atomic<int> produced = 0;
  int consumed = 0;
  const auto produce = [&](int&) { return ++produced > 0; };
  const auto consume = [&](int&) {
    if (++consumed == 500) fail("the pipe is closed");
  };
  EXPECT_THROW(parallel_stream<int>(3, produce, [] { return [](int&) {}; }, consume), Error);
  EXPECT_EQ(consumed, 500);
  EXPECT_LT(produced, 600);
}

TEST(Parallel, TwoJobsRunAtOnceOnTwoThreads) {
  std::latch both(2);
  const auto make_worker = [&] {
    return [&](std::size_t index) {
      both.arrive_and_wait();
      return index;
    };
  };
  std::size_t sum = 0;
  parallel_map(2, 2, make_worker, [&](std::size_t, std::size_t index) { sum += index; });
  EXPECT_EQ(sum, 1U);
}

TEST(Parallel, SideBySideThreadsPassOnAFailureOfEither) {
  const auto fails = [] { fail("no"); };
  for (const std::size_t threads : {1, 2}) {
    int calls = 0;
    EXPECT_THROW(side_by_side(threads, fails, [] {}), Error);
    EXPECT_THROW(side_by_side(threads, [&] { ++calls; }, fails), Error);
    EXPECT_EQ(calls, 1);
  }
}

}  // namespace
}  // namespace takt
