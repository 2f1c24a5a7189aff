#include "io/image/file_mapping.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <numeric>
#include <utility>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/tiling.hpp"

namespace tomonest::test {
namespace {

TEST(FileMapping, ThreadsFillALargeFileInMemoryWithPiecesThatShareItsHugePages) {
  const std::string head = "a head of odd length\n";
  constexpr Index kWords = 64 * kMiB + 12345;
  constexpr Index kWordBytes = sizeof(int);
  const Index bytes = std::ssize(head) + kWords * kWordBytes;
  std::error_code fault;
  if (std::cmp_less(fs::space("/dev/shm", fault).available, 2 * bytes) || fault) GTEST_SKIP() << "/dev/shm has no room";
  const fs::path path = fmt::format("/dev/shm/tomonest-test-{}", getpid());
  io::File::create(path).write(0, head);
  io::File::update(path).resize(bytes);
  const io::FileMapping mapping(path, bytes);
  const io::File file = io::File::open(path);
  fs::remove(path);

  const std::vector<Range> pieces = slabs_of({0, kWords}, 300'001);
  const auto words_of = [&](Index piece) {
    std::vector<int> words(pieces[piece].size());
    std::iota(words.begin(), words.end(), static_cast<int>(pieces[piece].begin));
    return std::string(reinterpret_cast<const char*>(words.data()), words.size() * kWordBytes);
  };
  const auto offset_of = [&](Index piece) { return std::ssize(head) + pieces[piece].begin * kWordBytes; };
  parallel_lanes(std::ssize(pieces), 4, [&](Index i, int /*lane*/) {
    EXPECT_TRUE(mapping.write(offset_of(i), words_of(i).data(), pieces[i].size() * kWordBytes));
  });
  EXPECT_EQ(file.size(), bytes);
  EXPECT_EQ(file.read_some(0, std::ssize(head)), head);
  for (Index i = 0; i < std::ssize(pieces); ++i)
    ASSERT_TRUE(file.read_some(offset_of(i), pieces[i].size() * kWordBytes) == words_of(i)) << i;
}

}  // namespace
}  // namespace tomonest::test
