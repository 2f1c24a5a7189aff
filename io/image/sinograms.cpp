#include <fmt/format.h>

#include "io/image/adapters.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

ImageInfo info_of_views(const Image& sinograms) {
  ImageInfo info = sinograms.info();
  const std::string name = sinograms.files().front().string();
  if (info.orientation != Orientation{})
    throw InputError(name + " states an orientation, which is not applied to sinograms; save them upright");
  if (!info.absences.empty())
    throw InputError(
        fmt::format("{} lacks sinogram {}: {}", name, info.absences[0].frames.begin, info.absences[0].cause));
  std::swap(info.size[1], info.size[2]);
  info.spacing.reset();
  info.origin.reset();
  return info;
}

class SinogramViews : public Image {
 public:
  explicit SinogramViews(std::shared_ptr<const Image> sinograms)
      : Image(info_of_views(*sinograms), sinograms->files().front()), sinograms_(std::move(sinograms)) {}

  void read(const Box& box, void* out) const override {
    // With one view or one row, both orders are the same.
    if (box.y.size() == 1 || box.z.size() == 1) return sinograms_->read({box.x, box.z, box.y}, out);
    for (Index z = box.z.begin; z < box.z.end; ++z)
      read({box.x, box.y, {z, z + 1}},
           static_cast<std::byte*>(out) + box.offset(box.x.begin, box.y.begin, z) * bytes_of(info().type));
  }

  Index scratch_bytes() const override { return sinograms_->scratch_bytes(); }
  std::vector<fs::path> files() const override { return sinograms_->files(); }

 private:
  std::shared_ptr<const Image> sinograms_;
};

}  // namespace

std::unique_ptr<Image> views_of_sinograms(std::shared_ptr<const Image> sinograms) {
  const bool decodes = sinograms->coded_rows() > 0;
  const CellShape one{.x = sinograms->info().size[0], .z = sinograms->info().size[1]};
  auto views = std::make_unique<SinogramViews>(std::move(sinograms));
  if (decodes) return with_decoded_chunks(std::move(views), one);
  return views;
}

}  // namespace tomonest::io
