#pragma once

#include <optional>

#include "io/image/raw.hpp"

// Many files as one image.
namespace tomonest::io {

/// The frames of several files as one stack. Every header is checked now, in parallel.
std::unique_ptr<Image> open_stack(const std::vector<fs::path>& files,
                                  const std::optional<RawFormat>& raw = std::nullopt);

/// The same for a volume. Slices that we wrote must follow one another in space, and reading a file that has changed
/// throws.
std::unique_ptr<Image> open_slices(const std::vector<fs::path>& files);

/// `slices` hold no files open, and lie `step_mm` apart.
std::unique_ptr<Image> stack_of(std::vector<std::unique_ptr<Image>> slices, double step_mm);

}  // namespace tomonest::io
