#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "reconstruction/core/pixel_type.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::io {

/// Whose volume it is, as DICOM records that. Each is UTF-8 in DICOM's own form, and empty if it is not known.
struct Study {
  std::string patient_name, patient_id, patient_birth_date, patient_sex;
  std::string study_uid, study_id, study_date, study_time, study_description, accession_number, referring_physician;
  std::string series_number, series_description;
};

/// What a stored number means: value = stored * slope + intercept.
struct ValueScale {
  double slope = 1;
  double intercept = 0;
  /// "1/mm", "HU", or empty if unknown.
  std::string unit;

  bool is_identity() const { return slope == 1 && intercept == 0; }
};

/// The value of air in such a unit.
inline double air_in(const std::string& unit) { return unit == "HU" ? -1000 : 0; }

/// What a file says must be done to its stored frames to give the picture: a transpose, and then mirrors.
struct Orientation {
  bool transpose = false;
  bool flip_columns = false;
  bool flip_rows = false;

  bool operator==(const Orientation&) const = default;
  /// As `projections.flip` lists them.
  std::vector<std::string> flips() const;
};

/// In a config's words, as in "transpose: false, flip: [rows]".
std::string describe(Orientation orientation);

/// Frames that a file claims and does not hold. They read as its fill value, or fail.
struct Absence {
  Range frames;
  /// As in "they were never written".
  std::string cause;
};

/// A voxel's size and the first voxel's place, in a detector's pixels.
struct PlaceInPixels {
  Vec3 spacing{1, 1, 1};
  Vec3 origin;
};

struct ImageInfo {
  std::string format;
  /// Columns, rows and frames.
  std::array<Index, 3> size{1, 1, 1};
  PixelType type = PixelType::float32;
  /// In mm, where the file has them.
  std::optional<Vec3> spacing, origin;
  /// The direction of each index.
  std::array<Vec3, 3> axes{Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}};
  ValueScale scale;
  /// This program wrote it. Only the formats that have several files say.
  bool ours = false;
  /// For a writer: `spacing` and `origin` count a detector's pixels, not mm.
  bool in_pixels = false;
  /// Where a reader puts such lengths.
  std::optional<PlaceInPixels> place_in_pixels;
  /// For a writer of DICOM.
  Study study;
  Orientation orientation;
  /// The file calls all of its frames channels of one picture.
  bool only_channels = false;
  std::vector<Absence> absences;

  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
  Index frame_bytes() const { return size[0] * size[1] * bytes_of(type); }
  Vec3 spacing_or_one() const { return spacing.value_or(Vec3{1, 1, 1}); }
  /// For a reader that has found `spacing` and `origin` to count pixels.
  void move_lengths_to_pixels();
  Vec3 position(std::array<Index, 3> voxel) const;
  /// Of an image whose axes run along x, y and z.
  Grid grid() const;
};

/// Throws an InputError that names `path` for sizes past the limits.
void require_within_limits(const ImageInfo& info, const fs::path& path);

/// A picture, a stack of projections or a volume, read part by part. Many threads may read at once.
class Image {
 public:
  virtual ~Image() = default;

  const ImageInfo& info() const { return info_; }
  /// `box` in the stored type and this machine's byte order, x fastest.
  virtual void read(const Box& box, void* out) const = 0;
  /// The shape of the cells that are best read in one call.
  virtual CellShape grain() const { return {info_.size[0], info_.size[1], 1}; }
  /// The memory that one call of `read` takes for itself.
  virtual Index scratch_bytes() const { return 0; }
  /// As for ProjectionSource.
  virtual Index coded_rows() const { return 0; }
  /// Every file that the pixels depend on.
  virtual std::vector<fs::path> files() const = 0;

  /// `box` as floats, with the stored scale applied.
  std::vector<float> values(const Box& box) const;

 protected:
  /// Throws as `require_within_limits` does.
  Image(ImageInfo info, const fs::path& path);

 private:
  ImageInfo info_;
};

/// Copies the voxels that two dense boxes share.
void copy_overlap(const Box& from, const void* source, const Box& to, void* target, Index voxel_bytes);

/// The values at every combination of the picked indices, which rise along each axis; x fastest. It reads little else.
std::vector<float> sample(const Image& image, const std::array<std::vector<Index>, 3>& picks);

}  // namespace tomonest::io
