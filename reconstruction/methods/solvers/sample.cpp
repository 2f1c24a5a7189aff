#include "reconstruction/methods/solvers/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tomonest {

std::vector<float> sample_rows(const Store& store, Range layers) {
  // Each row is a copy of its own from a GPU or a file.
  constexpr Index kMostRows = 512;
  const Index width = store.box().x.size();
  const Index height = store.box().y.size();
  const Index rows = std::min({kMostRows, kSampleFloats / width, height * layers.size()});
  std::vector<float> sample(rows * width);
  for (Index i = 0; i < rows; ++i) {
    // Fibonacci's lattice covers the rectangle of rows and layers evenly.
    const auto y =
        static_cast<Index>(std::fmod(static_cast<double>(i) * std::numbers::phi, 1) * static_cast<double>(height));
    const Index z = layers.begin + i * layers.size() / rows;
    store.read({store.box().x, {y, y + 1}, {z, z + 1}}, sample.data() + i * width);
  }
  return sample;
}

}  // namespace tomonest
