#include "job/run/reconstruct.hpp"

#include "app/command.hpp"
#include "app/mpi/join.hpp"
#include "app/summary.hpp"

namespace tomonest::app {
namespace {

class Reconstruct : public Command {
 public:
  Reconstruct() : Command("reconstruct", "Reconstruct the volume that a config describes") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    config_.declare_inspection(arguments);
    arguments.option("-o,--output", output_, "The volume to write, in place of output.volume");
    arguments.flag("-f,--force", options_.force, "Replace an existing output");
    arguments.flag("--resume", options_.resume, "Continue an unfinished run");
    arguments.flag("--strict", options_.strict, "Publish nothing, and exit 2, if the scan has a fault");
    arguments.flag("--dry-run", options_.dry_run,
                   "Tell the geometry, the slabs, the bytes to read and the disk needed");
    arguments.example("tomonest reconstruct scan.yaml -o volume.nrrd --set reconstruction.filter=hann");
  }

  int run(Console& console) override {
    cluster_ = join_cluster();
    if (cluster_->rank() != 0) console.mute();
    io::Config config = output_.empty() ? config_.load() : config_.load({output_assignment(output_)});
    const Json report = reconstruct(std::move(config), options_, console.observer(), *cluster_);
    console.result(report, summarize(report));
    return kDone;
  }

  void abandon(int exit_code) override {
    if (cluster_) cluster_->abort(exit_code);
  }

 private:
  ConfigArguments config_;
  std::string output_;
  RunOptions options_;
  std::unique_ptr<Cluster> cluster_;
};

}  // namespace

std::unique_ptr<Command> make_reconstruct() { return std::make_unique<Reconstruct>(); }

}  // namespace tomonest::app
