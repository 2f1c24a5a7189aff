#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "reconstruction/core/index.hpp"

namespace tomonest::test {

/// Checks a RapidCheck property with a fixed seed, so that a failure repeats.
template <class Property>
testing::AssertionResult holds(int trials, const Property& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = trials;
  const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  if (result.is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream story;
  rc::detail::printResultMessage(result, story);
  return testing::AssertionFailure() << story.str();
}

/// Inside a property: from `least` to `most`, over the whole range from the first trial on.
inline Index draw(Index least, Index most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

}  // namespace tomonest::test
