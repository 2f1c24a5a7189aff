// The libFuzzer entry that scripts/fuzz builds. An input's first byte picks the parser.
#include "tests/io/parsers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using tomonest::test::kSamples;
  if (size == 0) return 0;
  const std::size_t which = static_cast<unsigned char>(data[0]) % (2 * kSamples.size());
  // Half of the inputs are added to a valid sample, which gets them past the first checks.
  const std::string start = which < kSamples.size() ? "" : kSamples[which % kSamples.size()];
  tomonest::test::parse(which % kSamples.size(), start + std::string(data + 1, size - 1));
  return 0;
}
