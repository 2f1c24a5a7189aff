#include "app/command.hpp"
#include "app/summary.hpp"
#include "app/viewer/picture.hpp"
#include "app/viewer/scan_chart.hpp"
#include "io/output/replace.hpp"
#include "job/cure.hpp"
#include "job/run/figures.hpp"

namespace tomonest::app {
namespace {

class Check : public Command {
 public:
  Check() : Command("check", "Look through a scan for what would spoil its volume") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    config_.declare_inspection(arguments);
    arguments.option("--png", picture_, "Save a plot of each view's level beside a sinogram");
    arguments.flag("-f,--force", force_, "Let --png replace a PNG that tomonest did not draw");
    arguments.example("tomonest check scan.yaml --png check.png");
  }

  int run(Console& console) override {
    const Stopwatch watch;
    const Observer observer = console.observer();
    Job job(config_.load(), observer);
    if (!picture_.empty()) io::require_free_picture(picture_, job.guard, force_);
    const Diagnosis diagnosis = cure(job, {.always_inspects = true}, observer);
    const Inspection& inspection = *diagnosis.inspection;
    const Findings& findings = inspection.findings;
    const bool is_withheld = !withholding(findings, job.config.inspection).empty();
    const Index views = job.source->shape().views;
    Json report{{"findings", json_of(findings)},
                {"cures", json_of(diagnosis.cures)},
                {"withheld", is_withheld},
                {"views", views}};
    if (!diagnosis.advice.empty()) report["advice"] = diagnosis.advice;
    std::string text = describe_cures(report) + fmt::format("{} views, {} finding{}{}\n", views, findings.size(),
                                                            findings.size() == 1 ? "" : "s",
                                                            is_withheld ? "; the volume would be withheld" : "");
    if (!picture_.empty()) {
      if (inspection.levels.empty()) throw InputError("--png needs views that follow a circle or a helix");
      save_picture(picture_, draw_scan_chart(inspection, *job.source, job.request.corrections.values));
      text += fmt::format("wrote {}\n", picture_);
    }
    report["seconds"] = watch.seconds();
    console.result(report, text);
    return findings.empty() ? kDone : kScanHasFaults;
  }

 private:
  ConfigArguments config_;
  std::string picture_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check() { return std::make_unique<Check>(); }

}  // namespace tomonest::app
