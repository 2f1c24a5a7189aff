#include "reconstruction/core/store.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "reconstruction/core/exact_sum.hpp"

namespace tomonest::test {
namespace {

TEST(Store, ReadsWhatWasWrittenAcrossItsShards) {
  const Box lower{{0, 3}, {0, 2}, {0, 4}};
  const Box upper{{0, 3}, {2, 5}, {0, 4}};
  const Store store({3, 5, 4}, {{lower, new_host_storage(lower.count())}, {upper, new_host_storage(upper.count())}});
  std::vector<float> all(store.box().count());
  std::iota(all.begin(), all.end(), 0.0F);
  store.write(store.box(), all.data());

  std::vector<float> part(12);
  store.numbered_from(10).read({{0, 3}, {1, 3}, {12, 14}}, part.data());
  EXPECT_EQ(part, (std::vector<float>{33, 34, 35, 36, 37, 38, 48, 49, 50, 51, 52, 53}));
  EXPECT_EQ(store.find({{0, 3}, {1, 3}, {0, 1}}, kHost).first, nullptr);
  EXPECT_EQ(*store.find({{0, 3}, {3, 4}, {1, 2}}, kHost).first, 24);
  EXPECT_EQ(store.find(lower, 0).first, nullptr);
}

TEST(ExactSum, IsTheSameInAnyOrderAndLosesNoSmallTerm) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  std::vector<double> terms(1000);
  for (double& term : terms) term = std::pow(10.0, std::uniform_real_distribution(-80.0, 80.0)(random));
  const auto sum = [&] {
    ExactSum total;
    for (const double term : terms) total.add(term);
    return total.value();
  };
  const double first = sum();
  EXPECT_NEAR(first / std::accumulate(terms.begin(), terms.end(), 0.0), 1, 1e-14);
  std::shuffle(terms.begin(), terms.end(), random);
  EXPECT_EQ(sum(), first);

  terms.assign(1025, 0x1p-60);
  terms[0] = 1;
  EXPECT_EQ(sum(), 1 + 0x1p-50);
  terms[7] = INFINITY;
  EXPECT_TRUE(std::isnan(sum()));
}

}  // namespace
}  // namespace tomonest::test
