#include "support/inline_list.h"

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace takt {
namespace {

TEST(InlineList, KeepsItsValuesAsItOutgrowsItsPlaceAndShrinksBack) {
  InlineList<int, 3> list;
  std::vector<int> expected;
  for (int value = 0; value < 20; ++value) {
    list.push_back(value);
    expected.push_back(value);
    InlineList<int, 3> copy{7, 8, 9, 10};
    copy = list;
    copy.front() = -1;
    EXPECT_THAT(list, testing::ElementsAreArray(expected));
    EXPECT_EQ(copy.size(), list.size());
  }
  while (!expected.empty()) {
    list.erase(list.begin());
    expected.erase(expected.begin());
    EXPECT_THAT(list, testing::ElementsAreArray(expected));
  }
}

template <std::size_t Least = 3>
std::vector<int> padded_values(const InlineList<int, 3>& list) {
  std::vector<int> values;
  list.visit_padded<Least>([&](int value) { values.push_back(value); });
  return values;
}

TEST(InlineList, IsPaddedWithEmptyValuesWhateverItHeld) {
  InlineList<int, 3> list{1, 2, 3, 4};
  EXPECT_THAT(padded_values(list), testing::ElementsAre(1, 2, 3, 4));
  list.erase(list.begin());
  list.erase(list.begin());
  EXPECT_THAT(padded_values(list), testing::ElementsAre(3, 4, 0));
  list.clear();
  EXPECT_THAT(padded_values<2>(list), testing::ElementsAre(0, 0));
}

}  // namespace
}  // namespace takt
