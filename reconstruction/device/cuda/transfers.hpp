#pragma once

#include <memory>

#include "reconstruction/device/transfers.hpp"

namespace tomonest::cuda {

std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source, int gpu);
std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid, int gpu);

}  // namespace tomonest::cuda
