#include "job/projections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "io/config/field.hpp"
#include "io/formats/open.hpp"
#include "io/formats/series.hpp"
#include "io/formats/txrm.hpp"
#include "io/image/adapters.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "job/flat_groups.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

std::vector<Index> all_frames(const io::Image& image) {
  return spread_views(image.info().size[2], image.info().size[2]);
}

std::vector<fs::path> expand_all(const std::vector<fs::path>& patterns, bool numbered) {
  io::Expander expander;
  std::vector<fs::path> files;
  for (const fs::path& pattern : patterns) {
    const std::optional<io::HdfPath> hdf = io::HdfPath::parse(pattern.string());
    const std::vector<fs::path> found = expander.expand(hdf ? hdf->file : pattern);
    if (numbered) {
      io::require_one_order(found);
      io::require_unbroken_numbers(found);
    }
    for (const fs::path& file : found)
      files.push_back(hdf && !hdf->dataset.empty() ? fs::path(io::HdfPath{file, hdf->dataset}.text()) : file);
  }
  return files;
}

/// 0 unless the files are one dataset with four axes.
Index time_points_in(const std::vector<fs::path>& files) {
  const std::optional<io::HdfPath> hdf = files.size() == 1 ? io::HdfPath::parse(files[0].string()) : std::nullopt;
  return hdf && !hdf->dataset.empty() ? io::count_time_points(*hdf) : 0;
}

std::unique_ptr<io::Image> open_frames(const std::vector<fs::path>& files, const io::ProjectionsConfig& config) {
  if (!config.time_point || time_points_in(files) == 0) return io::open_stack(files, config.raw);
  io::HdfPath path = *io::HdfPath::parse(files[0].string());
  path.time_point = config.time_point;
  return io::open_hdf(path);
}

/// The files are stamped before their headers are read, and those that the headers name after it.
std::shared_ptr<const io::Image> open_watched(const std::vector<fs::path>& files, const io::ProjectionsConfig& config,
                                              io::Guard& guard) {
  for (const fs::path& file : files) {
    const std::optional<io::HdfPath> hdf = io::HdfPath::parse(file.string());
    guard.watch(hdf ? hdf->file : file);
  }
  std::shared_ptr<const io::Image> image = open_frames(files, config);
  guard.watch(image->files());
  return image;
}

struct Frames {
  std::vector<Index> projections, flats, darks;
};

/// By NXtomo's image_key. Invalid frames are dropped.
Frames sort_frames(const io::Image& stack, const fs::path& key) {
  if (key.empty()) return {.projections = all_frames(stack)};
  const std::optional<io::HdfPath> path = io::HdfPath::parse(key.string());
  if (!path || path->dataset.empty()) throw InputError("it must be a dataset, as in file.h5:/entry/image_key");
  const std::vector<double> kinds = io::read_image_key(*path);
  if (std::ssize(kinds) != stack.info().size[2]) {
    throw InputError(fmt::format("it has {} entries for {} frames", kinds.size(), stack.info().size[2]));
  }
  Frames frames;
  for (Index i = 0; i < std::ssize(kinds); ++i) {
    if (kinds[i] == 0) frames.projections.push_back(i);
    if (kinds[i] == 1) frames.flats.push_back(i);
    if (kinds[i] == 2) frames.darks.push_back(i);
  }
  if (frames.projections.empty()) throw InputError("it marks no frame as a projection");
  return frames;
}

class BlankImage : public io::Image {
 public:
  explicit BlankImage(std::array<Index, 3> size) : Image({.size = size}, "the detector") {}

  void read(const Box& box, void* out) const override { std::fill_n(static_cast<float*>(out), box.count(), 0.0F); }
  std::vector<fs::path> files() const override { return {}; }
};

/// Those of `keep`, or none if it is absent.
std::set<Index> listed_views(const io::ViewChoice& choice, io::Guard& guard) {
  if (choice.keep_file) guard.watch(*choice.keep_file);
  const std::vector<Index> listed =
      choice.keep_file ? io::parse_view_numbers(io::read_utf8(*choice.keep_file), choice.keep_file->string())
                       : choice.keep;
  std::set<Index> views;
  for (const Index view : listed) {
    if (!views.insert(view).second)
      throw InputError(
          fmt::format("keep has view {} twice; it must list the numbers of the views, and not mark them", view));
  }
  return views;
}

std::vector<Index> choose_views(const io::ViewChoice& choice, Index count, io::Guard& guard) {
  const std::set<Index> skipped(choice.skip.begin(), choice.skip.end());
  const std::set<Index> listed = listed_views(choice, guard);
  const auto last_of = [](const std::set<Index>& views) { return views.empty() ? 0 : *views.rbegin(); };
  const Index highest = std::max({choice.first, choice.last.value_or(0), last_of(skipped), last_of(listed)});
  if (highest >= count)
    throw InputError(fmt::format("there is no view {}; they are numbered from 0 to {}", highest, count - 1));
  std::vector<Index> kept;
  for (Index i = choice.first; i <= choice.last.value_or(count - 1); i += choice.step) {
    if (!skipped.contains(i) && (listed.empty() || listed.contains(i))) kept.push_back(i);
  }
  if (kept.empty()) throw InputError("no view is left");
  return kept;
}

/// `noun` is what the source's views are.
void require_present(const ImageSource& source, const std::string& noun) {
  const std::vector<Index>& frames = source.frames();
  std::vector<Index> absent;
  std::string cause;
  for (const io::Absence& absence : source.image().info().absences) {
    auto at = std::lower_bound(frames.begin(), frames.end(), absence.frames.begin);
    for (; at != frames.end() && *at < absence.frames.end; ++at)
      absent.push_back(source.number_of(at - frames.begin()));
    if (cause.empty() && !absent.empty()) cause = absence.cause;
  }
  if (absent.empty()) return;
  throw InputError(fmt::format("{} lacks the frames of {}: {}{}", source.image().files().front().string(),
                               name_numbers(noun, absent), cause,
                               noun == "view" ? ". To go without them, leave them out with projections.views" : ""));
}

ReferenceFrames read_references(const ImageSource& source) {
  require_present(source, "image");
  return read_reference_frames(source);
}

/// A config that has either key has settled the matter.
void require_settled_orientation(const io::Field& section, const Projections& scan) {
  if (section["flip"] || section["transpose"]) return;
  const io::Image& image = scan.source->image();
  const io::Orientation stated =
      scan.datasets ? io::read_detector_flips(scan.hdf_file, *scan.datasets) : image.info().orientation;
  if (stated == io::Orientation{}) return;
  throw InputError(
      fmt::format("{} states an orientation. To apply it, add '{}' under projections; to take the pixels "
                  "as they are stored, add 'flip: []'",
                  image.files().front().string(), describe(stated)));
}

/// The flats or the darks of a scan.
struct References {
  /// Null if there are none.
  std::shared_ptr<const io::Image> image;
  std::vector<Index> frames;
  std::vector<FlatRun> runs;

  /// Of `frames`, among all that there were.
  std::vector<Index> numbers;

  ReferenceFrames read(const io::ProjectionsConfig& config) const {
    return frames.empty() ? ReferenceFrames() : read_references({image, frames, config, numbers});
  }

  References without(const std::vector<Index>& skipped) const {
    References kept{.image = image, .runs = runs};
    for (const Index number : skipped) {
      if (number >= std::ssize(frames))
        throw InputError(
            fmt::format("there is no frame {} among {}, which are numbered from 0", number, frames.size()));
      for (FlatRun& run : kept.runs) std::erase(run.frames, frames[number]);
    }
    std::erase_if(kept.runs, [](const FlatRun& run) { return run.frames.empty(); });
    for (Index number = 0; number < std::ssize(frames); ++number) {
      if (std::ranges::count(skipped, number) > 0) continue;
      kept.frames.push_back(frames[number]);
      kept.numbers.push_back(number);
    }
    if (kept.frames.empty() && !skipped.empty()) throw InputError("no frame is left");
    return kept;
  }
};

References txrm_flats(const Projections& scan) {
  const std::shared_ptr<const io::Image> image = io::open_txrm_flats(*scan.txrm_file);
  if (!image) return {};
  const std::vector<Index> sizes(image->info().size[2], 1);
  return {.image = image, .frames = all_frames(*image), .runs = even_runs(sizes, std::ssize(scan.frames))};
}

/// From their own files, else from the stack's own `frames`, else none.
References open_references(const Projections& scan, const io::ProjectionsConfig& config,
                           const std::vector<fs::path>& patterns, const std::shared_ptr<const io::Image>& stack,
                           const std::vector<Index>& frames, io::Guard& guard) {
  if (patterns.empty()) return {.image = stack, .frames = frames, .runs = runs_amid(frames, scan.frames)};
  const std::vector<fs::path> files = expand_all(patterns, false);
  io::Guard projections;
  projections.protect(stack->files());
  const auto shared =
      std::find_if(files.begin(), files.end(), [&](const fs::path& file) { return projections.covers(file); });
  if (shared != files.end() && scan.kept.size() == scan.frames.size()) {
    throw InputError(shared->string() + " is among the projections too; narrow projections.files, or skip it in views");
  }
  std::shared_ptr<const io::Image> image = open_watched(files, config, guard);
  // Beside sinograms, flats are plain images, unless they lie in the same HDF5 file and are stored like them.
  const std::optional<io::HdfPath> hdf = io::HdfPath::parse(files[0].string());
  const bool beside = config.layout == io::Layout::sinograms && hdf && hdf->file == scan.hdf_file;
  if (beside && image->info().size[2] == stack->info().size[1]) image = io::views_of_sinograms(image);
  const auto [columns, rows, count] = image->info().size;
  if (columns != stack->info().size[0] || rows != stack->info().size[1]) {
    throw InputError(fmt::format("{} is {} x {}, but the projections are {} x {}", files[0].string(), columns, rows,
                                 stack->info().size[0], stack->info().size[1]));
  }
  if (image->info().orientation != stack->info().orientation)
    throw InputError(files[0].string() + " states another orientation than the projections do");
  std::vector<Index> sizes;
  for (std::size_t i = 0; config.flats_over_time == FlatsOverTime::interpolate && i < patterns.size(); ++i)
    sizes.push_back(open_frames(expand_all({patterns[i]}, false), config)->info().size[2]);
  return {.image = image, .frames = all_frames(*image), .runs = even_runs(sizes, std::ssize(scan.frames))};
}

}  // namespace

Projections open_projections(const io::Config& config, io::Guard& guard) {
  const io::Field section = io::Field(config.document)["projections"];
  io::ProjectionsConfig wanted = config.projections;
  const bool counts = config.corrections.values == Values::intensity;
  const bool wants_flats = counts && !config.corrections.white_level && !config.corrections.estimate_white_level;
  Projections scan;
  const std::shared_ptr<const io::Image> stack = section["files"].blame([&] {
    std::vector<fs::path> files = expand_all(wanted.files, true);
    if (const std::optional<io::HdfPath> hdf =
            files.size() == 1 ? io::HdfPath::parse(files[0].string()) : std::nullopt) {
      const io::HdfScan& datasets = scan.datasets.emplace(io::find_hdf_scan(*hdf));
      scan.hdf_file = hdf->file;
      const auto inside = [&](const std::string& dataset) { return fs::path(io::HdfPath{hdf->file, dataset}.text()); };
      files = {inside(datasets.data)};
      if (datasets.sinograms && section["layout"].is("views"))
        section["layout"].fail("the file's axes say that it holds sinograms");
      if (datasets.sinograms) wanted.layout = io::Layout::sinograms;
      if (wants_flats && wanted.flats.empty() && !datasets.flats.empty()) wanted.flats = {inside(datasets.flats)};
      if (counts && wanted.darks.empty() && !datasets.darks.empty()) wanted.darks = {inside(datasets.darks)};
      if (!wanted.image_key && !datasets.image_key.empty()) wanted.image_key = inside(datasets.image_key);
    }
    if (files.size() == 1 && io::is_txrm(files[0])) scan.txrm_file = files[0];
    if (wanted.raw && io::is_image_name(files[0]))
      throw InputError("these files have a header of their own; remove the key raw");
    if (wanted.time_point) scan.time_points = time_points_in(files);
    if (wanted.time_point && scan.time_points == 0)
      section["time_point"].fail("the projections are not one HDF5 dataset with four axes");
    std::shared_ptr<const io::Image> image = open_watched(files, wanted, guard);
    if (wanted.layout == io::Layout::sinograms) return std::shared_ptr<const io::Image>(io::views_of_sinograms(image));
    if (wanted.files.size() == 1 && std::ssize(files) == image->info().size[2]) scan.series = std::move(files);
    return image;
  });
  if (wanted.image_key) guard.watch(io::HdfPath::parse(wanted.image_key->string()).value_or(io::HdfPath{}).file);

  auto frames = section["image_key"].blame([&] { return sort_frames(*stack, wanted.image_key.value_or("")); });
  if (!wants_flats) frames.flats.clear();
  if (!counts) frames.darks.clear();
  scan.frames = frames.projections;
  scan.kept = section["views"].blame([&] { return choose_views(wanted.views, std::ssize(scan.frames), guard); });
  std::vector<Index> chosen;
  for (const Index place : scan.kept) chosen.push_back(scan.frames[place]);
  scan.source = std::make_shared<ImageSource>(stack, chosen, wanted, scan.kept);
  section["files"].blame([&] {
    require_present(*scan.source, "view");
    require_settled_orientation(section, scan);
  });
  const References all_flats = section["flats"].blame([&] {
    if (scan.txrm_file && wants_flats && wanted.flats.empty()) return txrm_flats(scan);
    return open_references(scan, wanted, wanted.flats, stack, frames.flats, guard);
  });
  const References flats = section["skip_flats"].blame([&] { return all_flats.without(wanted.skip_flats); });
  if (wanted.flats.size() > 1) scan.flat_times = FlatTimes::guessed;
  if (wanted.flats.empty() && flats.runs.size() > 1) scan.flat_times = FlatTimes::known;
  scan.flats = section["flats"].blame([&] { return flats.read(wanted); });
  if (wanted.flats_over_time == FlatsOverTime::interpolate)
    scan.flat_groups =
        section["flats_over_time"].blame([&] { return read_flat_groups(flats.image, flats.runs, wanted, scan.kept); });
  const References all_darks =
      section["darks"].blame([&] { return open_references(scan, wanted, wanted.darks, stack, frames.darks, guard); });
  const References darks = section["skip_darks"].blame([&] { return all_darks.without(wanted.skip_darks); });
  scan.darks = section["darks"].blame([&] { return darks.read(wanted); });
  return scan;
}

Index count_time_points(const io::ProjectionsConfig& config) {
  const std::optional<io::HdfPath> hdf =
      config.files.size() == 1 ? io::HdfPath::parse(config.files[0].string()) : std::nullopt;
  if (!hdf || !fs::is_regular_file(hdf->file)) return 0;
  return io::count_time_points({hdf->file, io::find_hdf_scan(*hdf).data});
}

Projections blank_projections(const io::Config& config, std::array<Index, 3> size, io::Guard& guard) {
  const auto image = std::make_shared<BlankImage>(size);
  Projections scan{.frames = all_frames(*image)};
  scan.kept = io::Field(config.document)["projections.views"].blame(
      [&] { return choose_views(config.projections.views, size[2], guard); });
  scan.source = std::make_shared<ImageSource>(image, scan.kept, io::ProjectionsConfig{}, scan.kept);
  return scan;
}

}  // namespace tomonest
