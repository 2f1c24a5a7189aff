#pragma once

#include "io/config/config.hpp"
#include "reconstruction/core/source.hpp"

namespace tomonest {

/// Chosen frames of an image, transposed and flipped as a config says.
class ImageSource : public ProjectionSource {
 public:
  /// `numbers` are the user's for the frames, if not 0, 1, 2...
  ImageSource(std::shared_ptr<const io::Image> image, std::vector<Index> frames, const io::ProjectionsConfig& config,
              std::vector<Index> numbers = {});

  StackShape shape() const override { return shape_; }
  void read(Index view, Range rows, void* out) const override;
  Index scratch_bytes() const override;
  Index coded_rows() const override {
    return how_.transpose && image_->coded_rows() > 0 ? shape_.rows : image_->coded_rows();
  }
  Index number_of(Index view) const override { return numbers_.empty() ? view : numbers_[view]; }

  Index held_bytes() const override { return is_kept_ ? shape_.views * image_->info().frame_bytes() : 0; }

  /// The same views, which stay in host memory once they have been read. `other` may hold some already.
  ImageSource kept(const ImageSource* other = nullptr) const;

  const io::Image& image() const { return *image_; }
  /// Of the image, for each view.
  const std::vector<Index>& frames() const { return frames_; }

 private:
  std::shared_ptr<const io::Image> image_;
  std::vector<Index> frames_, numbers_;
  io::Orientation how_;
  StackShape shape_;
  bool is_kept_ = false;
};

}  // namespace tomonest
