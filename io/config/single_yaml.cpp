#include "io/config/single_yaml.hpp"

#include <yaml-cpp/eventhandler.h>

#include <sstream>

namespace tomonest::io {
namespace {

/// Notes where a document starts, and whether it holds anything.
struct Outline : YAML::EventHandler {
  YAML::Mark start;
  bool has_value = false;

  void OnDocumentStart(const YAML::Mark& mark) override { start = mark; }
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {
    has_value = true;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}
};

}  // namespace

YAML::Node load_single_yaml(const std::string& text) {
  // YAML::Load ignores later documents, and YAML::LoadAll never returns from a stray comma: it finds an endless run of
  // empty documents there.
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  int previous = -1;
  for (Outline outline; parser.HandleNextDocument(outline); previous = outline.start.pos, outline.has_value = false) {
    if (outline.start.pos == previous)
      throw YAML::ParserException(outline.start, "a character here belongs to no value");
    if (previous >= 0 && outline.has_value)
      throw YAML::ParserException(outline.start, "a second YAML document starts here");
  }
  return YAML::Load(text);
}

}  // namespace tomonest::io
