#pragma once

#include "io/image/image.hpp"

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

}  // namespace tomonest::io
