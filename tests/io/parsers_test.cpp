#include "tests/io/parsers.hpp"

#include "tests/support/properties.hpp"

namespace tomonest::test {
namespace {

TEST(Parsers, AcceptTheirSamples) {
  for (std::size_t which = 0; which < kSamples.size(); ++which) EXPECT_TRUE(parse(which, kSamples[which])) << which;
}

TEST(Parsers, AnswerDamagedFilesWithAResultOrAnInputError) {
  EXPECT_TRUE(holds(5000, [] {
    const auto which = static_cast<std::size_t>(draw(0, kSamples.size() - 1));
    std::string text = kSamples[which];
    for (Index edits = draw(1, 6); edits > 0; --edits) {
      const auto piece = *rc::gen::oneOf(
          rc::gen::arbitrary<std::string>(),
          rc::gen::element<std::string>("", "\n", "\"", "'", ",", "=", "[", "-1", "1e999", "0", "#", "\\", "*v", ": "));
      text.replace(draw(0, std::ssize(text)), draw(0, 8), piece);
    }
    parse(which, text);
  }));
}

TEST(Parsers, AnyTextSurvivesQuoting) {
  EXPECT_TRUE(holds(2000, [] {
    const std::string text = *rc::gen::container<std::string>(rc::gen::inRange<char>(1, 127));
    const io::Document document("key: " + io::quote(text) + "  # note", "c.yaml");
    RC_ASSERT(document.root().items.size() == 1U && document.root().items[0].text == text);
  }));
}

}  // namespace
}  // namespace tomonest::test
