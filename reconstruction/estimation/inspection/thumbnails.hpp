#pragma once

#include <atomic>
#include <vector>

#include "reconstruction/core/statistics.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {

/// Of some raw pixels.
struct CountRange {
  VoxelRange range;
  int pixels = 0;
  /// How many have the highest value.
  int at_highest = 0;
  /// How many have overflowed a signed type.
  int wrapped = 0;

  void add(float value) {
    if (value >= range.high) at_highest = value > range.high ? 1 : at_highest + 1;
    range.add(value);
    ++pixels;
  }
  void merge(const CountRange& other);
};

/// A small picture of every view: a few bands of rows, each cut into cells. Inspection works on it.
struct Thumbnails {
  /// Spreads the bands over `rows` of the full detector, and the cells over the crop.
  Thumbnails(const PixelRules& rules, Range rows, Index views);

  Index views = 0;
  std::vector<Range> bands;
  Index cells = 0;
  /// In pixels of the full detector.
  Index first_column = 0;
  Index cell_width = 1;
  /// Each cell's mean after darks and flats: a transmission, or a line integral that was given as one.
  std::vector<float> values;
  /// By view and band. They stay empty for line integrals.
  std::vector<CountRange> counts;

  Index band_count() const { return std::ssize(bands); }
  /// The cells of one view.
  Index size() const { return band_count() * cells; }
  const float* at(Index view, Index band = 0) const { return &values[view * size() + band * cells]; }
  double mean(Index view, Index band, Range of_cells) const;
  CountRange counts_of(Index view) const;
  Range columns_of(Range of_cells) const {
    return {first_column + of_cells.begin * cell_width, first_column + of_cells.end * cell_width};
  }
};

/// Passes reads on to another source, and fills thumbnails from the rows that go by.
class ThumbnailSource : public ProjectionSource {
 public:
  /// `source` and the tables of `rules` must outlive it.
  ThumbnailSource(const ProjectionSource& source, const PixelRules& rules, Range rows);

  StackShape shape() const override { return source_.shape(); }
  void read(Index view, Range rows, void* out) const override;
  Index scratch_bytes() const override { return source_.scratch_bytes(); }
  Index coded_rows() const override { return source_.coded_rows(); }
  const void* on_device() const override { return source_.on_device(); }
  Index number_of(Index view) const override { return source_.number_of(view); }

  /// Reads the bands of `views` that have not gone by, and gives up the thumbnails. No other read may be under way.
  Thumbnails complete(Range views, const Observer& observer);

 private:
  const ProjectionSource& source_;
  PixelRules rules_;
  // A read fills only the bands whose flags it was the first to set.
  mutable Thumbnails thumbnails_;
  mutable std::vector<std::atomic<bool>> taken_;
};

}  // namespace tomonest
