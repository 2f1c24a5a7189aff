#pragma once

#include <memory>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/projectors/body.hpp"

namespace tomonest::cpu {

/// Samples exactly, on all threads. `geometry` and `observer` must outlive it.
std::unique_ptr<Body> make_body(const SystemGeometry& geometry, const Observer& observer);

/// Windows of one height in `buffer`, one ViewLayout after another.
Views views_by_columns(float* buffer, Index columns, Windows windows);

}  // namespace tomonest::cpu
