#pragma once

#include <memory>

#include "reconstruction/device/transfers.hpp"

namespace tomonest::cpu {

std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source);
std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid);

}  // namespace tomonest::cpu
