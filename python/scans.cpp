
#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <mutex>

#include "io/config/keys.hpp"
#include "job/cure.hpp"
#include "job/init/init.hpp"
#include "job/job.hpp"
#include "job/run/align.hpp"
#include "job/run/figures.hpp"
#include "job/run/preview.hpp"
#include "job/run/reconstruct.hpp"
#include "python/arrays.hpp"
#include "python/geometry.hpp"
#include "python/interruptible.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

/// Text comes as bytes, as the paths in it do.
std::string text_in(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// What `init` would write, with the same warnings.
io::Document drafted(const fs::path& scan, const std::vector<std::string>& assignments) {
  return run_interruptibly([&](const Observer& observer) {
    const fs::path config = fs::absolute("scan.yaml");
    const io::Draft draft = draft_config(scan, config, assignments, "volume.mha", observer);
    if (!draft.unknown_keys().empty())
      throw InputError(fmt::format("{} does not tell {}; give them as overrides", scan.string(),
                                   fmt::join(draft.unknown_keys(), ", ")));
    for (const std::string& warning : draft.warnings) observer.warn(warning);
    if (!draft.guessed_keys().empty()) observer.warn(fmt::format("guessed: {}", fmt::join(draft.guessed_keys(), ", ")));
    return io::Document(draft.text(), {});
  });
}

std::string reconstruct_document(const io::Document& document, bool force, bool resume, bool dry_run) {
  return run_interruptibly([&](const Observer& observer) {
    const RunOptions options{.force = force, .resume = resume, .dry_run = dry_run};
    return to_text(reconstruct(io::Config(document), options, observer));
  });
}

/// A Job that lasts from call to call.
class OpenJob {
 public:
  explicit OpenJob(const io::Document& document)
      : job_(run_interruptibly(
            [&](const Observer& observer) { return std::make_shared<Job>(io::Config(document), observer); })) {
    // It would hold for the whole process, between calls too.
    job_->thread_limit.reset();
  }

  /// With absolute paths. What the run works out is left to it.
  io::Document document() const {
    io::Document whole = job_->config.document;
    const io::Document resolved = io::resolved_document(job_->config);
    for (const io::Key& key : io::config_keys()) {
      if (key.type.takes_paths() && resolved.find(key.name) != nullptr) whole.set(key.name, *resolved.find(key.name));
    }
    return whole;
  }

  std::string shape() {
    return observed([&](const Observer& observer) {
      const Job& job = *cured(observer);
      const Scan binned = job.traced([&] { return binned_scan(job.request.scan, job.request.corrections); });
      return to_text({binned.view_count(), binned.rows, binned.columns});
    });
  }

  std::string check() {
    return observed([&](const Observer& observer) {
      if (!diagnosis_.inspection) cure_anew({.always_inspects = true}, {.should_stop = observer.should_stop});
      return to_text(json_of(diagnosis_.inspection->findings));
    });
  }

  std::string cures() {
    return observed([&](const Observer& observer) {
      cured(observer);
      return to_text(json_of(diagnosis_.cures));
    });
  }

  std::string align() {
    return observed([&](const Observer& observer) {
      const Aligned found = align_job(*job_, observer);
      if (!found.axis.doubt.empty()) observer.warn("low confidence: " + found.axis.doubt);
      return to_text(json_of(found));
    });
  }

  std::string geometry() {
    return observed([&](const Observer& observer) {
      const Job& job = *cured(observer);
      const Request& request = job.request;
      return to_text(job.circular ? arguments_of(binned_geometry(*job.circular, request))
                                  : arguments_of(binned_scan(request.scan, request.corrections)));
    });
  }

  std::string grid() {
    return observed([&](const Observer& observer) {
      const Job& job = *cured(observer);
      return to_text(arguments_of(job.traced([&] { return resolve_grid(job.request); })));
    });
  }

  std::unique_ptr<io::Image> line_integrals() {
    return observed([&](const Observer& observer) { return line_integrals_of(cured(observer), observer); });
  }

  nb::object preview(std::optional<double> row) {
    const Slice slice = observed([&](const Observer& observer) {
      const Job& job = *cured(observer);
      return tomonest::preview(job, diagnosis_, row, observer);
    });
    return host_array(slice.grid.size, [&](float* out) { std::ranges::copy(slice.voxels, out); });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work, Observer> observed(const Work& work) {
    return run_interruptibly([&](const Observer& observer) {
      const std::scoped_lock lock(mutex_);
      const std::shared_ptr<void> limit = limit_threads(job_->config.settings.threads);
      return work(observer);
    });
  }

  void cure_anew(const CureOptions& options, const Observer& observer) {
    auto job = std::make_shared<Job>(*job_);
    diagnosis_ = cure(*job, options, observer);
    job->thread_limit.reset();
    cured_ = std::move(job);
  }

  const std::shared_ptr<Job>& cured(const Observer& observer) {
    if (!cured_) cure_anew({}, observer);
    return cured_;
  }

  std::mutex mutex_;
  /// As its config gives it, and once that is first needed, with its cures.
  std::shared_ptr<Job> job_, cured_;
  Diagnosis diagnosis_;
};

}  // namespace

void define_scans(nb::module_& module) {
  nb::class_<io::Document>(module, "Config")
      .def_static("load", &io::Document::load)
      .def_static("parse", [](const nb::bytes& text) { return io::Document(text_in(text), {}); })
      .def_static("draft",
                  [](const fs::path& scan, const std::vector<nb::bytes>& assignments) {
                    std::vector<std::string> texts;
                    std::ranges::transform(assignments, std::back_inserter(texts), text_in);
                    return drafted(scan, texts);
                  })
      .def("apply", [](io::Document& document, const nb::bytes& assignment) { document.apply(text_in(assignment)); })
      .def("relax", &io::relax_inspection)
      .def("reconstruct", reconstruct_document);
  nb::class_<OpenJob>(module, "Job")
      .def(nb::init<const io::Document&>())
      .def("config", &OpenJob::document)
      .def("shape", &OpenJob::shape)
      .def("check", &OpenJob::check)
      .def("cures", &OpenJob::cures)
      .def("align", &OpenJob::align)
      .def("geometry", &OpenJob::geometry)
      .def("grid", &OpenJob::grid)
      .def("line_integrals", &OpenJob::line_integrals)
      .def("preview", &OpenJob::preview, nb::arg("row").none());
}

}  // namespace tomonest::python
