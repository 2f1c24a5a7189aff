#pragma once

#include <cmath>
#include <random>

namespace tomonest::test {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  double between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }
  double decades(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }
  int under(int count) { return static_cast<int>(between(0, count)); }
  bool one_in(int count) { return under(count) == 0; }

 private:
  std::mt19937 random_;
};

}  // namespace tomonest::test
