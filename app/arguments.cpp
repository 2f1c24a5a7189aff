#include "app/arguments.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "app/command.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::app {
namespace {

double number_of(const std::string& name, const std::string& text) {
  const std::optional<double> value = io::parse_number(text);
  if (!value) throw InputError(fmt::format("{}: '{}' is not a number", name, text));
  return *value;
}

}  // namespace

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->required();
}

void Arguments::option(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->capture_default_str();
}

void Arguments::option(const std::string& name, double& value, const std::string& help) {
  app_->add_option_function<std::string>(
          name, [name, &value](const std::string& text) { value = number_of(name, text); }, help)
      ->type_name("NUMBER")
      ->default_str(fmt::format("{}", value));
}

void Arguments::option(const std::string& name, std::optional<double>& value, const std::string& help) {
  app_->add_option_function<std::string>(
          name, [name, &value](const std::string& text) { value = number_of(name, text); }, help)
      ->type_name("NUMBER");
}

void Arguments::option(const std::string& name, Index& value, Index least, Index most, const std::string& help) {
  const auto take = [name, least, most, &value](const std::string& text) {
    const double number = number_of(name, text);
    if (number != std::floor(number) || number < static_cast<double>(least) || number > static_cast<double>(most)) {
      throw InputError(fmt::format("{} takes a whole number from {} to {}, not {}", name, least, most, text));
    }
    value = static_cast<Index>(number);
  };
  app_->add_option_function<std::string>(name, take, help)
      ->type_name("N")
      ->default_str(value >= least ? std::to_string(value) : "");
}

void Arguments::option(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_->add_option_function<std::string>(
          name, [&values](const std::string& text) { values.push_back(text); }, help)
      ->trigger_on_parse();
}

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
}

void Arguments::example(const std::string& command_line) { app_->footer("Example:\n  " + command_line); }

Command* parse_command_line(int count, const char* const* words, const std::vector<std::unique_ptr<Command>>& commands,
                            ConsoleOptions& options) {
  CLI::App app("Reconstructs CT volumes from X-ray projections.", "tomonest");
  app.set_version_flag("--version", "tomonest " TOMONEST_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Example:\n  tomonest init my-scan -o scan.yaml && tomonest reconstruct scan.yaml\n\n"
      "Exit codes: 0 done, 1 volumes differ, 2 bad input, 3 the machine failed, 128 + n on a signal.");
  std::vector<std::string> names;
  for (const auto& command : commands) {
    names.push_back(command->name());
    Arguments arguments(*app.add_subcommand(command->name(), command->summary()));
    command->declare(arguments);
    arguments.flag("-q,--quiet", options.quiet, "Print only warnings and errors");
    arguments.flag("--json", options.json, "Print one JSON object on standard output");
  }
  if (count > 1 && words[1][0] != '-') choose("the command", words[1], names);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    if (count == 1) std::cerr << app.help();
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  return commands[choose("the command", app.get_subcommands().at(0)->get_name(), names)].get();
}

}  // namespace tomonest::app
