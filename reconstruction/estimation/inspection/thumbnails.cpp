#include "reconstruction/estimation/inspection/thumbnails.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tomonest {
namespace {

constexpr Index kMostBands = 8;
constexpr Index kMostCells = 256;
constexpr Index kLeastCells = 16;
/// For all views together. Only the fewest cells of a single band may pass it.
constexpr Index kMostBytes = 16 * kMiB;
/// A narrow cell joins rows until it has this many pixels. The windows of neighbouring slabs share as many rows, so a
/// band lies whole in one of them.
constexpr Index kCellPixels = Index{2} * kRepairReach;

/// Leaves out the pixels that have no valid flat.
template <class Raw>
CountRange counts_of_row(const Raw* raw, const float* gain, Range columns, float wrapped_below) {
  const auto usable = [&](Index c) { return gain == nullptr || !std::isnan(gain[c]); };
  CountRange found;
  for (Index c = columns.begin; c < columns.end; ++c) {
    if (!usable(c)) continue;
    const auto value = static_cast<float>(raw[c]);
    found.add(value);
    found.wrapped += value < wrapped_below ? 1 : 0;
  }
  return found;
}

void fill_band(Thumbnails& thumbnails, const PixelRules& rules, const RawWindow& raw, Index band) {
  const Range rows = thumbnails.bands[band];
  const Index place = raw.view * thumbnails.band_count() + band;
  float* cells = &thumbnails.values[place * thumbnails.cells];
  raw.visit(rules, [&]<class Raw>(const CorrectedView<Raw>& view) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Raw* pixels = static_cast<const Raw*>(raw.pixels) + (row - raw.first_row) * rules.pitch;
      const float* gain = rules.gain != nullptr ? rules.gain + row * rules.pitch : nullptr;
      thumbnails.counts[place].merge(
          counts_of_row(pixels, gain, {rules.first_column, rules.end_column}, wrapped_below(raw.type)));
    }
    for (Index cell = 0; cell < thumbnails.cells; ++cell) {
      const Range columns = thumbnails.columns_of({cell, cell + 1});
      float sum = 0;
      int count = 0;
      for (Index row = rows.begin; row < rows.end; ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) {
          const float value = view.normalized(static_cast<int>(column), static_cast<int>(row));
          // No counts are a value here, since they may be the fault.
          if (!view.is_sound(1 + std::abs(value))) continue;
          sum += value;
          ++count;
        }
      }
      cells[cell] = count > 0 ? sum / static_cast<float>(count) : NAN;
    }
  });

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
  const Index count = std::clamp<Index>(room / cells, 1, std::min(kMostBands, rows.size()));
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
  const float* row = at(view, band);
  return std::accumulate(row + of_cells.begin, row + of_cells.end, 0.0) / static_cast<double>(of_cells.size());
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
  const RawWindow raw{.pixels = out, .type = shape().type, .view = view, .first_row = rows.begin};
  for (Index band = 0; band < thumbnails_.band_count(); ++band) {
    const Range wanted = thumbnails_.bands[band];
    if ((wanted & rows) == wanted && !taken_[view * thumbnails_.band_count() + band].exchange(true))
      fill_band(thumbnails_, rules_, raw, band);
  }
}

Thumbnails ThumbnailSource::complete(Range views, const Observer& observer) {
  const std::vector<Range>& bands = thumbnails_.bands;
  // A source that needs scratch decodes more than it is asked for, so it is asked once.
  const std::vector<Range> reads = scratch_bytes() > 0 ? std::vector{Range{bands[0].begin, bands.back().end}} : bands;
  // Copies from a GPU take turns, and many threads would only keep the sweep waiting for the driver.
  std::vector<RawRows> lanes(on_device() != nullptr ? 2 : pass_lanes(source_, reads[0].size()));
  parallel_lanes(views.size(), static_cast<int>(lanes.size()), [&](Index i, int lane) {
    const Index view = views.begin + i;
    observer.check_stop();
    for (Index band = 0; band < std::ssize(bands); ++band) {
      if (!taken_[view * std::ssize(bands) + band]) lanes[lane].read(*this, view, reads[band % std::ssize(reads)]);
    }
  });
  return std::move(thumbnails_);
}

}  // namespace tomonest
