#include "reconstruction/estimation/inspection/thumbnails.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/inspection/sums.hpp"

namespace tomonest {
namespace {

constexpr Index kThumbnailBands = 8;
constexpr Index kMostCells = 256;
constexpr Index kLeastCells = 16;
/// For all views together. Only the fewest cells of a single band may pass it.
constexpr Index kMostBytes = 16 * kMiB;
/// A narrow cell joins rows until it has this many pixels. The windows of neighbouring slabs share as many rows, so a
/// band lies whole in one of them.
constexpr Index kCellPixels = Index{2} * kRepairReach;

/// Leaves out the pixels that have no valid flat.
CountRange counts_of_row(const std::vector<float>& counts, const float* gain, float wrapped_below) {
  CountRange found;
  for (std::size_t c = 0; c < counts.size(); ++c) {
    if (gain != nullptr && std::isnan(gain[c])) continue;
    found.add(counts[c]);
    found.wrapped += counts[c] < wrapped_below ? 1 : 0;
  }
  return found;
}

/// Adds a row to the cells, and counts in `summed` the pixels that each has taken.
void add_to_cells(const CorrectedView& image, const float* pixels, Index width, Index count, float* __restrict cells,
                  float* __restrict summed) {
  // No counts are a value here, since they may be the fault.
  const auto is_sound = [&](float value) { return image.is_sound(1 + std::abs(value)); };
  const bool all_sound = is_sound(sum_of(count * width, [&](Index i) { return std::abs(pixels[i]); }));
  for (Index within = 0; all_sound && within < width; ++within) {
    for (Index cell = 0; cell < count; ++cell) cells[cell] += pixels[cell * width + within];
  }
  for (Index cell = 0; all_sound && cell < count; ++cell) summed[cell] += static_cast<float>(width);
  for (Index i = 0; !all_sound && i < count * width; ++i) {
    if (!is_sound(pixels[i])) continue;
    cells[i / width] += pixels[i];
    ++summed[i / width];
  }
}

/// Spots that are to be removed are no sign of another fault. Only the band's own rows are at hand for that.
void remove_spots(std::vector<float>& row, float threshold) {
  constexpr Index kReach = 2;
  for (Index c = 0; c < std::ssize(row); ++c) {
    if (!(std::abs(row[c] - row[c > 0 ? c - 1 : row.size() - 1]) > threshold)) continue;
    const Range near = Range{c - kReach, c + kReach + 1} & Range{0, std::ssize(row)};
    std::vector<float> around(row.begin() + near.begin, row.begin() + near.end);
    std::erase_if(around, [](float value) { return std::isnan(value); });
    const float usual = quantile(around, 0.5);
    if (std::abs(row[c] - usual) > threshold) row[c] = usual;
  }
}

void fill_band(Thumbnails& thumbnails, const PixelRules& rules, const CorrectedView& image, PixelType type,
               Index place) {
  const Range rows = thumbnails.bands[place % thumbnails.band_count()];
  const Range crop{rules.first_column, rules.end_column};
  float* cells = &thumbnails.values[place * thumbnails.cells];
  std::vector<float> values(crop.size());
  std::array<float, kMostCells> summed{};
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (rules.logarithm) {
      image.stored_row(crop, row, values.data());
      const float* gain = rules.gain != nullptr ? rules.gain + row * rules.pitch + crop.begin : nullptr;
      thumbnails.counts[place].merge(counts_of_row(values, gain, wrapped_below(type)));
    }
    image.normalized_row(crop, row, values.data());
    if (rules.outlier_reach > 0) remove_spots(values, rules.outlier_threshold);
    add_to_cells(image, &values[thumbnails.first_column - crop.begin], thumbnails.cell_width, thumbnails.cells, cells,
                 summed.data());
  }
  for (Index cell = 0; cell < thumbnails.cells; ++cell) cells[cell] /= summed[cell];
  if (!std::isnan(sum_of(thumbnails.cells, [&](Index cell) { return cells[cell]; }))) return;
  // A cell with no value is repaired from its neighbour, as its pixels will be.
  const float* first = std::find_if(cells, cells + thumbnails.cells, [](float value) { return !std::isnan(value); });
  float last = first != cells + thumbnails.cells ? *first : 0;
  for (Index cell = 0; cell < thumbnails.cells; ++cell) {
    if (std::isnan(cells[cell])) cells[cell] = last;
    last = cells[cell];
  }
}

}  // namespace

void CountRange::merge(const CountRange& other) {
  if (other.range.high > range.high) at_highest = 0;
  if (other.range.high >= range.high) at_highest += other.at_highest;
  range.merge(other.range);
  pixels += other.pixels;
  wrapped += other.wrapped;
}

Thumbnails::Thumbnails(const PixelRules& rules, Range rows, Index views) : views(views) {
  const Index columns = rules.end_column - rules.first_column;
  const Index room = kMostBytes / kFloatBytes / views;
  cell_width = ceil_div(columns, std::clamp(room, kLeastCells, kMostCells));
  cells = columns / cell_width;
  first_column = rules.first_column + columns % cell_width / 2;
  const Index count = std::clamp<Index>(room / cells, 1, std::min(kThumbnailBands, rows.size()));
  const Index height = std::min(ceil_div(kCellPixels, cell_width), rows.size() / count);
  for (Index band = 0; band < count; ++band) {
    const Range share = share_of(rows, band, count);
    const Index top = share.begin + (share.size() - height) / 2;
    bands.push_back({top, top + height});
  }
  values.resize(views * size());
  counts.resize(views * count);
}

double Thumbnails::mean(Index view, Index band, Range of_cells) const {
  const float* first = at(view, band) + of_cells.begin;
  return sum_of(of_cells.size(), [&](Index i) { return double{first[i]}; }) / static_cast<double>(of_cells.size());
}

CountRange Thumbnails::counts_of(Index view) const {
  CountRange all;
  for (Index band = 0; band < band_count(); ++band) all.merge(counts[view * band_count() + band]);
  return all;
}

ThumbnailSource::ThumbnailSource(const ProjectionSource& source, const PixelRules& rules, Range rows)
    : source_(source),
      rules_(rules),
      thumbnails_(rules, rows, source.shape().views),
      taken_(thumbnails_.counts.size()) {}

void ThumbnailSource::read(Index view, Range rows, void* out) const {
  source_.read(view, rows, out);
  const PixelType type = shape().type;
  for (Index band = 0; band < thumbnails_.band_count(); ++band) {
    const Range wanted = thumbnails_.bands[band];
    const Index place = view * thumbnails_.band_count() + band;
    if ((wanted & rows) == wanted && !taken_[place].exchange(true))
      fill_band(thumbnails_, rules_, {rules_, {out, type}, rows.begin, view}, type, place);
  }
}

Thumbnails ThumbnailSource::complete(Range views, const Observer& observer) {
  const std::vector<Range>& bands = thumbnails_.bands;
  // A source that needs scratch decodes more than it is asked for, so it is asked once.
  const std::vector<Range> reads = scratch_bytes() > 0 ? std::vector{Range{bands[0].begin, bands.back().end}} : bands;
  const auto read_view = [&](Index view, RawRows& raw) {
    observer.check_stop();
    for (Index band = 0; band < std::ssize(bands); ++band) {
      if (!taken_[view * std::ssize(bands) + band]) raw.read(*this, view, reads[band % std::ssize(reads)]);
    }
  };
  if (source_.in_host_memory()) {
    // Nothing waits, so the threads that are there already will do.
    parallel_for(views.size(), [&](Index i) {
      RawRows raw;
      read_view(views.begin + i, raw);
    });
  } else {
    // Copies from a GPU take turns, and many threads would only keep the sweep waiting for the driver.
    std::vector<RawRows> lanes(on_device() != nullptr ? 2 : pass_lanes(source_, reads[0].size()));
    parallel_lanes(views.size(), static_cast<int>(lanes.size()),
                   [&](Index i, int lane) { read_view(views.begin + i, lanes[lane]); });
  }
  return std::move(thumbnails_);
}

}  // namespace tomonest
