#include "job/cure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/config/keys.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

void warn_of_idle_keys(const Settings& given, const Observer& observer) {
  const Settings usual;
  const Method method = given.method;
  const std::array idle{std::pair{"strength", given.strength != usual.strength && method != Method::iterative},
                        std::pair{"passes", given.passes && method == Method::fbp},
                        std::pair{"weights", given.weights != usual.weights && method == Method::fbp},
                        std::pair{"filter", given.filter != usual.filter && method != Method::fbp},
                        std::pair{"cutoff", given.cutoff != usual.cutoff && method != Method::fbp}};
  for (const auto& [key, is_idle] : idle) {
    if (is_idle) observer.warn(fmt::format("reconstruction.{} has no effect with method: {}", key, name_of(method)));
  }
}

Keys keys_of(const Cures& cures) {
  Keys all;
  for (const Cure& cure : cures) all.insert(all.end(), cure.keys.begin(), cure.keys.end());
  return all;
}

/// The keys that are found by reprojection, each with what it says if the scan proves nothing.
constexpr std::array<std::pair<const char*, const char*>, 3> kReprojectedKeys{
    {{"geometry.central_row", "null"}, {"geometry.detector_slant_deg", "0"}, {"geometry.shifts", "off"}}};

/// So that a resolved config starts no search.
Keys unproven_autos(const Job& job) {
  Keys keys;
  for (const auto& [key, value] : kReprojectedKeys) {
    if (job.value_of(key) == "auto") keys.emplace_back(key, value);
  }
  return keys;
}

/// The same with the keys of the beam.
Keys unproven_searches(const Job& job) {
  Keys keys = unproven_autos(job);
  if (job.request.corrections.curve_search != CurveSearch::none) keys.emplace_back("corrections.beam_hardening", "off");
  if (job.request.corrections.finds_metal) keys.emplace_back("corrections.metal", "off");
  return keys;
}

/// The axis and the roll first, as far as opposite rays tell them.
Cures settle_geometry(Job& job, const Observer& observer) {
  if (unproven_autos(job).empty()) {
    job.resolve_alignment(observer);
    return {};
  }
  Job start = job;
  try {
    start.resolve_alignment({.should_stop = observer.should_stop});
  } catch (const InputError&) {
    start = job;  // motion can hide the axis
  }
  Cures cures =
      start.traced([&] { return examine_geometry(start, false, job.config.geometry.unknowns, observer); }).cures;
  std::erase_if(cures, [&](const Cure& cure) { return job.value_of(cure.keys[0].first) != "auto"; });
  job = start.changed(keys_of(cures));
  job.resolve_alignment(observer);
  return cures;
}

/// Only what the config says is `auto`.
Diagnosis settle_as_given(Job& job, bool inspects, const Observer& observer) {
  Diagnosis found;
  if (job.config.projections.finds_offset) {
    found.cures.push_back(job.traced([&] { return measure_offset(job, observer); }));
    job = job.changed(keys_of(found.cures));
  }
  std::ranges::move(settle_geometry(job, observer), std::back_inserter(found.cures));
  const Examination beam = job.traced([&] { return examine_beam(job, observer); });
  if (!beam.cures.empty()) job = job.changed(keys_of(beam.cures));
  found.cures.insert(found.cures.end(), beam.cures.begin(), beam.cures.end());
  found.advice = beam.advice;
  if (!inspects) return found;
  found.inspection = job.traced([&] {
    const PreparedScan scan(*job.source, job.request.scan, job.request.corrections, observer);
    scan.require_usable();
    return has_orbit(job.request.scan, job.request.corrections) ? inspect(scan, observer) : Inspection{};
  });
  Findings& findings = found.inspection->findings;
  findings.insert(findings.end(), job.doubts.begin(), job.doubts.end());
  return found;
}

/// Each thread of an examination holds a few whole views. Nothing else has taken from the budget yet.
Index threads_within_budget(const Job& job) {
  constexpr Index kCopies = 4;
  const StackShape shape = job.source->shape();
  const Index budget =
      host_budget(job.request.settings.host_memory, available_host_memory(), 1) - job.source->held_bytes();
  return std::max<Index>(budget / (kCopies * shape.columns * shape.rows * kFloatBytes), 2);
}

Diagnosis examine_on_first_rank(Job& job, const std::string& held_key, const Observer& observer, Cluster& cluster) {
  Examination found;
  if (cluster.rank() == 0) {
    const std::shared_ptr<void> limit = limit_threads(threads_within_budget(job));
    found = job.traced([&] { return examine(job, held_key, observer); });
  }
  const Keys keys = nlohmann::json::parse(cluster.exchange(nlohmann::json(keys_of(found.cures)).dump())[0]);
  if (!keys.empty()) job = job.changed(keys);
  return {.cures = std::move(found.cures), .inspection = std::move(found.inspection), .advice = found.advice};
}

}  // namespace

Diagnosis cure(Job& job, const CureOptions& options, const Observer& observer, Cluster& cluster) {
  // What is back-projected with no filter need not be a CT scan.
  const bool is_ct = job.request.settings.method != Method::fbp || job.request.settings.filter != Filter::none;
  const bool cures = is_ct && job.config.inspection.cure;
  const bool inspects = options.always_inspects || (is_ct && !job.config.inspection.accepts_all());
  if (cures || inspects) job.keep_views(cluster.local_size());
  Diagnosis found = cures ? examine_on_first_rank(job, options.held_key, observer, cluster)
                          : settle_as_given(job, inspects, observer);
  if (const Keys keys = unproven_searches(job); !keys.empty()) job = job.changed(keys);
  job.guard.require_unchanged();
  warn_of_idle_keys(job.request.settings, observer);
  for (const Finding& finding : found.inspection ? found.inspection->findings : job.doubts)
    observer.warn(finding.message);
  return found;
}

Findings withholding(const Findings& findings, const io::InspectionConfig& config) {
  Findings left = findings;
  std::erase_if(left,
                [&](const Finding& finding) { return !finding.spoils || config.accepted.contains(finding.kind); });
  return left;
}

Json json_of(const Findings& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", name_of(finding.kind)},
                    {"views", finding.views},
                    {"message", finding.message},
                    {"spoils", finding.spoils}});
  }
  return list;
}

Json json_of(const Cures& cures) {
  Json list = Json::array();
  for (const Cure& cure : cures) {
    Json keys = Json::object();
    for (const auto& [key, value] : cure.keys) keys[key] = io::json_of(io::parse_value(value));
    list.push_back({{"kind", name_of(cure.kind)}, {"keys", keys}, {"message", cure.message}});
  }
  return list;
}

}  // namespace tomonest
