#pragma once

#include <functional>

#include "io/image/image.hpp"

// Images whose pixels are made from another's, as they are read.
namespace tomonest::io {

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

}  // namespace tomonest::io
