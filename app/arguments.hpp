#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "volume/greys.hpp"

namespace CLI {
class App;
}

namespace tomonest::app {

/// One command's flags. It keeps CLI11, which is slow to compile, in one file.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(&app) {}

  /// A name without dashes is positional.
  void required(const std::string& name, std::string& value, const std::string& help);
  void required(const std::string& name, std::vector<std::string>& values, const std::string& help);
  /// The positional words that are left, if any.
  void rest(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void option(const std::string& name, std::string& value, const std::string& help);
  void option(const std::string& name, double& value, const std::string& help);
  void option(const std::string& name, std::optional<double>& value, const std::string& help);
  void option(const std::string& name, double& value, double least, double most, const std::string& help);
  void option(const std::string& name, Index& value, Index least, Index most, const std::string& help);
  /// It may be given many times.
  void option(const std::string& name, std::vector<std::string>& values, const std::string& help);
  /// `count` numbers with commas between them. `values` stays empty if it is not given.
  void list(const std::string& name, std::vector<double>& values, int count, const std::string& help);
  /// LOW,HIGH.
  void option(const std::string& name, std::optional<GreyRange>& range, const std::string& help);
  /// A number above zero.
  void positive(const std::string& name, std::optional<double>& value, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  void example(const std::string& command_line);

 private:
  CLI::App* app_;
};

class Command;
struct ConsoleOptions;

/// The command to run, or null once the help or the version has been printed. Throws an InputError for bad arguments.
Command* parse_command_line(int count, const char* const* words, const std::vector<std::unique_ptr<Command>>& commands,
                            ConsoleOptions& options);

}  // namespace tomonest::app
