#include "reconstruction/device/compute_device.hpp"

#include <algorithm>

#include "reconstruction/device/cpu/back_end.hpp"
#include "reconstruction/device/cuda/back_end.hpp"

namespace tomonest {

Stretches ComputeDevice::shortened(const Stretches& stretches) {
  Stretches all;
  for (const auto& [storage, in_storage, in_box, count] : stretches) {
    for (Index done = 0; done < count; done += kStretchFloats)
      all.push_back({storage, in_storage + done, in_box + done, std::min(kStretchFloats, count - done)});
  }
  return all;
}

std::unique_ptr<ComputeDevice> make_device(const DeviceInfo& info) {
  return info.is_gpu() ? cuda::make_device(info) : cpu::make_device();
}

}  // namespace tomonest
