#pragma once

#include <nlohmann/json.hpp>

#include "reconstruction/geometry/vec3.hpp"

namespace tomonest {

using Json = nlohmann::ordered_json;

inline Json json_of(Vec3 v) { return {v.x, v.y, v.z}; }

/// UTF-8, whatever bytes the file names in it have. Numbers that are not finite become null.
inline std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace tomonest
