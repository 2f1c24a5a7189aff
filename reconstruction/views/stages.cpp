#include "reconstruction/views/stages.hpp"

namespace tomonest {

ViewStages make_stages(const Calibration& calibration, const Preparation& preparation,
                       [[maybe_unused]] const DeviceInfo& device) {
#ifdef TOMONEST_HAS_CUDA
  if (device.is_gpu()) return cuda::make_stages(calibration, preparation, device);
#endif
  return cpu::make_stages(calibration, preparation);
}

std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter,
                                                [[maybe_unused]] Index views,
                                                [[maybe_unused]] const DeviceInfo& device) {
#ifdef TOMONEST_HAS_CUDA
  if (device.is_gpu()) return cuda::make_row_filter(calibration, filter, views, device);
#endif
  return cpu::make_row_filter(calibration, filter);
}

}  // namespace tomonest
