#include "volume/resampled.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "io/image/adapters.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

io::ImageInfo reoriented_info(const io::ImageInfo& theirs, const Reorientation& how) {
  io::ImageInfo ours = theirs;
  ours.type = PixelType::float32;
  ours.scale = {1, 0, how.scale == 1 ? theirs.scale.unit : ""};
  const auto to_ours = [&](Vec3 v, bool with_sign) {
    Vec3 out;
    for (int i = 0; i < 3; ++i) out[i] = (with_sign && how.flipped[i] ? -1 : 1) * v[how.axes[i]];
    return out;
  };
  std::array<Index, 3> first{};
  for (int i = 0; i < 3; ++i) {
    ours.size[i] = theirs.size[how.axes[i]];
    ours.axes[i] = (how.flipped[i] ? -1 : 1) * to_ours(theirs.axes[how.axes[i]], true);
    if (how.flipped[i]) first[how.axes[i]] = ours.size[i] - 1;
  }
  if (theirs.spacing) ours.spacing = to_ours(*theirs.spacing, false);
  if (theirs.origin) ours.origin = to_ours(theirs.position(first), true);
  return ours;
}

class ReorientedImage : public io::Image {
 public:
  ReorientedImage(io::ImageInfo info, std::shared_ptr<const io::Image> image, const Reorientation& how)
      : io::Image(std::move(info), "the volume"), image_(std::move(image)), how_(how) {}

  void read(const Box& box, void* out) const override {
    Box theirs;
    for (int i = 0; i < 3; ++i) {
      theirs[how_.axes[i]] =
          how_.flipped[i] ? Range{info().size[i] - box[i].end, info().size[i] - box[i].begin} : box[i];
    }
    const std::array<Index, 3> strides{1, theirs.x.size(), theirs.x.size() * theirs.y.size()};
    std::array<Index, 3> steps{};
    Index start = 0;
    for (int i = 0; i < 3; ++i) {
      steps[i] = how_.flipped[i] ? -strides[how_.axes[i]] : strides[how_.axes[i]];
      if (how_.flipped[i]) start -= steps[i] * (box[i].size() - 1);
    }
    const std::vector<float> values = image_->values(theirs);
    auto* target = static_cast<float*>(out);
    for (Index z = 0; z < box.z.size(); ++z) {
      for (Index y = 0; y < box.y.size(); ++y) {
        const Index line = start + y * steps[1] + z * steps[2];
        for (Index x = 0; x < box.x.size(); ++x)
          *target++ = static_cast<float>(values[line + x * steps[0]] * how_.scale);
      }
    }
  }

  CellShape grain() const override {
    const CellShape cell = image_->grain();
    const std::array sides{cell.x, cell.y, cell.z};
    return {sides[how_.axes[0]], sides[how_.axes[1]], sides[how_.axes[2]]};
  }
  std::vector<fs::path> files() const override { return image_->files(); }

 private:
  std::shared_ptr<const io::Image> image_;
  Reorientation how_;
};

io::ImageInfo binned_info(const io::ImageInfo& whole, const Box& region, Index binning) {
  io::ImageInfo info{.format = whole.format, .axes = whole.axes, .scale = {.unit = whole.scale.unit}};
  const auto factor = static_cast<double>(binning);
  info.spacing = factor * whole.spacing_or_one();
  info.origin = whole.position({region.x.begin, region.y.begin, region.z.begin});
  for (int axis = 0; axis < 3; ++axis) {
    info.size[axis] = region[axis].size() / binning;
    info.origin = *info.origin + (factor - 1) / 2 * whole.spacing_or_one()[axis] * whole.axes[axis];
    if (info.size[axis] > 0) continue;
    throw InputError(
        fmt::format("a binning of {} is more than the {} voxels along {}", binning, region[axis].size(), "xyz"[axis]));
  }
  return info;
}

class BinnedImage : public io::Image {
 public:
  BinnedImage(std::shared_ptr<const io::Image> image, const Box& region, Index binning)
      : io::Image(binned_info(image->info(), region, binning), "the volume"),
        image_(std::move(image)),
        region_(region),
        binning_(binning) {}

  void read(const Box& box, void* out) const override {
    const Tiling bands(box,
                       {.x = kMaxSide, .y = std::max<Index>(kBandVoxels / (box.x.size() * binning_ * binning_), 1)});
    for (Index i = 0; i < bands.count(); ++i) {
      const std::vector<float> means = means_of(bands[i]);
      io::copy_overlap(bands[i], means.data(), box, out, kFloatBytes);
    }
  }

  /// The stored numbers, their floats, the sums and the means.
  Index scratch_bytes() const override {
    return image_->scratch_bytes() + kBandVoxels * (bytes_of(image_->info().type) + 2 * kFloatBytes);
  }
  std::vector<fs::path> files() const override { return image_->files(); }

 private:
  /// What is read of the image at a time.
  static constexpr Index kBandVoxels = kMiB / 4;

  /// `band` is one slice deep.
  std::vector<float> means_of(const Box& band) const {
    Box fine;
    for (int axis = 0; axis < 3; ++axis)
      fine[axis] = Range{band[axis].begin * binning_, band[axis].end * binning_}.shifted(region_[axis].begin);
    if (binning_ == 1) return image_->values(fine);
    std::vector<double> sums(band.count());
    for (Index z = fine.z.begin; z < fine.z.end; ++z) {
      const std::vector<float> slice = image_->values({fine.x, fine.y, {z, z + 1}});
      const float* value = slice.data();
      for (Index y = 0; y < fine.y.size(); ++y) {
        double* row = &sums[y / binning_ * band.x.size()];
        for (Index x = 0; x < band.x.size(); ++x, value += binning_)
          row[x] = std::accumulate(value, value + binning_, row[x]);
      }
    }
    for (double& sum : sums) sum /= static_cast<double>(binning_ * binning_ * binning_);
    return {sums.begin(), sums.end()};
  }

  std::shared_ptr<const io::Image> image_;
  Box region_;
  Index binning_;
};

}  // namespace

Reorientation Reorientation::parse(std::string_view text) {
  Reorientation how;
  const std::vector<std::string_view> words = io::split(text, ',');
  unsigned seen = 0;
  for (std::size_t i = 0; words.size() == 3 && i < 3; ++i) {
    std::string word = lower_case(io::trim(words[i]));
    how.flipped[i] = word.starts_with('-');
    if (how.flipped[i] || word.starts_with('+')) word.erase(0, 1);
    if (word != "x" && word != "y" && word != "z") break;
    how.axes[i] = word[0] - 'x';
    seen |= 1U << how.axes[i];
  }
  if (seen != 7) throw InputError(fmt::format("--axes takes x, y and z once each, as in x,-z,y, not '{}'", text));
  return how;
}

std::unique_ptr<io::Image> reoriented(std::shared_ptr<const io::Image> image, const Reorientation& how) {
  io::ImageInfo info = reoriented_info(image->info(), how);
  return std::make_unique<ReorientedImage>(std::move(info), std::move(image), how);
}

std::unique_ptr<io::Image> binned(std::shared_ptr<const io::Image> image, const Box& region, Index binning) {
  return std::make_unique<BinnedImage>(std::move(image), region, binning);
}

std::unique_ptr<io::Image> upright(std::shared_ptr<const io::Image> image) {
  // Headers give directions to about six digits.
  constexpr double kSlack = 1e-5;
  const io::ImageInfo& theirs = image->info();
  const std::array<Vec3, 3> frame = io::ImageInfo{}.axes;
  Reorientation how;
  std::array<Index, 3> first{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto* along =
        std::ranges::find_if(theirs.axes, [&](Vec3 way) { return norm(cross(unit(way), frame[axis])) < kSlack; });
    if (along == theirs.axes.end())
      throw InputError("the volume's axes are oblique, and only volumes along x, y and z can be written");
    how.axes[axis] = static_cast<int>(along - theirs.axes.begin());
    how.flipped[axis] = (*along)[axis] < 0;
    if (how.flipped[axis]) first[how.axes[axis]] = theirs.size[how.axes[axis]] - 1;
  }
  io::ImageInfo info = reoriented_info(theirs, how);
  info.axes = frame;
  info.origin = theirs.position(first);
  // Our slices cut across its rows or its slices. So it is read in blocks, which have long runs of its own rows.
  constexpr std::array<Index, 3> kBlock{512, 16, 64};
  const auto side = [&](int axis) { return std::min(kBlock[how.axes[axis]], info.size[axis]); };
  auto turned = std::make_unique<ReorientedImage>(info, std::move(image), how);
  if (how.axes[2] == 2) return turned;
  return with_decoded_chunks(std::move(turned), {side(0), side(1), side(2)});
}

}  // namespace tomonest
