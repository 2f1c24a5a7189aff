#pragma once

#include "reconstruction/core/store.hpp"

namespace tomonest::cuda {

/// Host memory that every GPU can copy by itself, unless the system refuses to pin so much. Its floats are undefined.
std::shared_ptr<Storage> pinned_storage(Index floats);

}  // namespace tomonest::cuda
