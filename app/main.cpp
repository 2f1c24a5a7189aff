#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "app/command.hpp"

namespace {

using namespace tomonest;
using namespace tomonest::app;

Failure explain_failure() {
  try {
    return current_failure();
  } catch (const Interrupted&) {
    return {.exit_code = 128 + Console::stop_signal(), .message = Console::kInterrupted};
  }
}

/// The next file that a library opened would take a closed stream's descriptor, and get all that is printed.
void fill_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int main(int count, char** words) {
  fill_closed_streams();
  // CUDA takes about 15 ms to start and to end each of its 8 queues. A worker has three streams.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "3", 0);
  Console console;
  std::vector<std::unique_ptr<Command>> commands;
  Command* command = nullptr;
  try {
    for (const auto make :
         {make_init, make_check, make_align, make_preview, make_reconstruct, make_batch, make_view, make_measure,
          make_diff, make_convert, make_compare, make_stitch, make_simulate, make_project, make_info}) {
      commands.push_back(make());
    }
    command = parse_command_line(count, words, commands, console.options);
    return command != nullptr ? command->run(console) : kDone;
  } catch (...) {
    const auto [code, message, details] = explain_failure();
    console.error(message, code, details);
    if (command != nullptr) command->abandon(code);
    return code;
  }
}
