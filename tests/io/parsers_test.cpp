#include "tests/io/parsers.hpp"

#include <fmt/format.h>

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

TEST(Parsers, AnyBytesSurviveAsValuesAndStayInsideComments) {
  EXPECT_TRUE(holds(2000, [] {
    const auto any_text = [] {
      const auto piece = rc::gen::oneOf(rc::gen::arbitrary<std::string>(),
                                        rc::gen::element<std::string>("\\", "\"", "'", ", ", ": ", "\n", "\u00E9",
                                                                      "\u0085", "\u00A0", "\uFFFE", "\xE9", " #"));
      return fmt::format("{}", fmt::join(*rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(piece)), ""));
    };
    const io::Node pair = io::Node::list({io::Node::string(any_text()), io::Node::string(any_text())});
    io::Document written;
    written.set("section.key", pair);
    const io::Document read(written.root().to_yaml({any_text()}, {{"section.key", any_text()}}), "c.yaml");
    RC_ASSERT(read.root().items.size() == 1U && read.root().items[0].items.size() == 1U);
    const std::vector<io::Node>& found = read.find("section.key")->items;
    RC_ASSERT(found.size() == 2U && found[0].text == pair.items[0].text && found[1].text == pair.items[1].text);
  }));
}

}  // namespace
}  // namespace tomonest::test
