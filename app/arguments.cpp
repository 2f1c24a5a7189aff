#include "app/arguments.hpp"

#include <CLI/CLI.hpp>

#include "app/command.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::app {
namespace {

/// Spells a number as CLI11 must have it to read what a config would: 010 is ten, 1e2 is whole, and nan is no number.
CLI::Validator decimal() {
  const auto respell = [](std::string& text) {
    const std::optional<double> value = io::parse_number(text);
    if (!value) return fmt::format("'{}' is not a number", text);
    text = fmt::format("{}", *value);
    return std::string();
  };
  return {respell, ""};
}

}  // namespace

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->required();
}

void Arguments::required(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help)->required();
}

void Arguments::rest(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help);
}

void Arguments::option(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->capture_default_str();
}

void Arguments::option(const std::string& name, double& value, const std::string& help) {
  app_->add_option(name, value, help)->transform(decimal())->capture_default_str();
}

void Arguments::option(const std::string& name, std::optional<double>& value, const std::string& help) {
  app_->add_option(name, value, help)->transform(decimal());
}

void Arguments::option(const std::string& name, double& value, double least, double most, const std::string& help) {
  app_->add_option(name, value, help)->transform(decimal())->check(CLI::Range(least, most))->capture_default_str();
}

void Arguments::option(const std::string& name, Index& value, Index least, Index most, const std::string& help) {
  CLI::Option* option = app_->add_option(name, value, help)->transform(decimal());
  option->check(CLI::TypeValidator<Index>(""))->check(CLI::Range(least, most));
  if (value >= least) option->capture_default_str();
}

void Arguments::list(const std::string& name, std::vector<double>& values, int count, const std::string& help) {
  app_->add_option(name, values, help)->delimiter(',')->expected(count)->allow_extra_args(false)->transform(decimal());
}

void Arguments::option(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_->add_option_function<std::string>(
          name, [&values](const std::string& text) { values.push_back(text); }, help)
      ->trigger_on_parse();
}

void Arguments::option(const std::string& name, std::optional<GreyRange>& range, const std::string& help) {
  const auto keep = [&range, name](const std::vector<double>& ends) {
    if (ends.size() != 2 || ends[0] >= ends[1]) throw InputError(name + " takes the lower value first");
    range = {ends[0], ends[1]};
  };
  app_->add_option_function<std::vector<double>>(name, keep, help)
      ->delimiter(',')
      ->expected(2)
      ->allow_extra_args(false)
      ->transform(decimal());
}

void Arguments::positive(const std::string& name, std::optional<double>& value, const std::string& help) {
  const auto keep = [&value, name](double number) {
    if (number <= 0) throw InputError(fmt::format("{} must be positive, not {}", name, number));
    value = number;
  };
  app_->add_option_function<double>(name, keep, help)->transform(decimal());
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
      "Exit codes: 0 done, 1 volumes differ or check found a fault, 2 bad input, 3 the machine failed, "
      "128 + n on a signal.");
  std::vector<std::string> names;
  for (const auto& command : commands) {
    names.push_back(command->name());
    Arguments arguments(*app.add_subcommand(command->name(), command->summary()));
    command->declare(arguments);
    arguments.flag("-q,--quiet", options.quiet, "Print only warnings and errors");
    arguments.flag("--json", options.json, "Print one JSON object on standard output");
  }
  options.words.assign(words + std::min(count, 1), words + count);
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
