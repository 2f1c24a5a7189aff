#pragma once

#include <functional>

#include "io/image/image.hpp"

// Images that are made from another, as they are read.
namespace tomonest::io {

/// The base of an image that reads another, and has its files and its costs.
class ForwardingImage : public Image {
 public:
  CellShape grain() const override { return inner_->grain(); }
  Index scratch_bytes() const override { return inner_->scratch_bytes(); }
  Index coded_rows() const override { return inner_->coded_rows(); }
  std::vector<fs::path> files() const override { return inner_->files(); }

 protected:
  ForwardingImage(ImageInfo info, std::unique_ptr<Image>&& inner)
      : Image(std::move(info), inner->files().front()), inner_(std::move(inner)) {}

  const Image& inner() const { return *inner_; }

 private:
  std::unique_ptr<Image> inner_;
};

/// Turns `count` stored pixels into as many of another kind.
using Recoder = std::function<void(const void* stored, Index count, void* out)>;

/// `info` describes what `recode` makes of the image's pixels.
std::unique_ptr<Image> recoded(std::unique_ptr<Image> image, ImageInfo info, Recoder recode);

/// The same, where each pixel is `value_of` its stored number, cast to the type of `info`.
template <class ValueOf>
std::unique_ptr<Image> with_values(std::unique_ptr<Image> image, ImageInfo info, ValueOf value_of) {
  const auto recode = [from = image->info().type, to = info.type, value_of](const void* stored, Index count,
                                                                            void* out) {
    visit_type(from, [&](auto stored_zero) {
      visit_type(to, [&](auto zero) {
        const auto* numbers = static_cast<const decltype(stored_zero)*>(stored);
        for (Index i = 0; i < count; ++i)
          static_cast<decltype(zero)*>(out)[i] = static_cast<decltype(zero)>(value_of(static_cast<double>(numbers[i])));
      });
    });
  };
  return recoded(std::move(image), std::move(info), recode);
}

/// As float32, with the stored scale applied.
std::unique_ptr<Image> as_floats(std::unique_ptr<Image> image);

/// Fills `out` with a `box` of the frames of `size` that `how` makes of stored ones. All pixels are of `type`.
void read_oriented(Orientation how, std::array<Index, 3> size, PixelType type, const Box& box, void* out,
                   const std::function<void(const Box&, void*)>& read_stored);

/// With the orientation that it states applied to each frame.
std::unique_ptr<Image> oriented(std::unique_ptr<Image> image);

/// The views of a stack whose frames are sinograms: its rows and its frames change places.
std::unique_ptr<Image> views_of_sinograms(std::shared_ptr<const Image> sinograms);

/// Once one of the image's files has changed, reading throws a MachineError. New pixels must not meet an old header.
std::unique_ptr<Image> unchanging(std::unique_ptr<Image> image);

/// For an image whose compressed chunks each span several frames, so that reading frame by frame would decode each many
/// times. A chunk is decoded once, into a temporary file. That holds all chunks of the frames that were read last.
std::unique_ptr<Image> with_decoded_chunks(std::unique_ptr<Image> image, CellShape chunk);

}  // namespace tomonest::io
