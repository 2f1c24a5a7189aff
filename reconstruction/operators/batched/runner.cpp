#include "reconstruction/operators/batched/runner.hpp"

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/gpu.hpp"

namespace tomonest::batched {
namespace {

/// Larger rounds are no faster.
constexpr Index kRoundBytes = 512 * kMiB;
/// No kernel takes more members at once.
constexpr Index kMostAtOnce = 16;

/// No kernel here spawns child grids, so a GPU need not be asked whether it can.
Settings without_child_grids(Settings settings) {
  const bool has_gpu = settings.device != Device::cpu && !find_gpus().gpus.empty();
  settings.launch = {.kernel = has_gpu ? Kernel::flat : Kernel::tiles};
  return settings;
}

}  // namespace

Runner::Runner(Settings settings, Observer observer)
    : settings_(without_child_grids(std::move(settings))),
      observer_(std::move(observer)),
      target_(choose_devices(settings_, observer_)),
      device_(make_device(target_.info(0))) {}

Runner::~Runner() {
  const std::shared_ptr<void> scope = device_->settle();
  tables_.clear();
  buffer_.reset();
}

const float* Runner::keep(const void* table, Index bytes) {
  if (bytes == 0) return nullptr;
  const std::shared_ptr<void> scope = device_->enter();
  Storage& copy = *tables_.emplace_back(device_->allocate(bytes / kFloatBytes));
  copy.write(0, bytes / kFloatBytes, static_cast<const float*>(table));
  table_bytes_ += bytes;
  return copy.data();
}

Index Runner::round_size(Index floats, Index shared, Index step) const {
  const Budgets budgets{.host_memory = settings_.host_memory, .gpu_memory = settings_.gpu_memory};
  const Memory allowed = budgets.allowed(target_, {});
  const Index fixed = table_bytes_ + shared * kFloatBytes;
  const Index room = (is_gpu() ? allowed.gpu : allowed.host) - fixed;
  const Index bytes = std::max<Index>(floats * kFloatBytes, 1);
  if (step * bytes > room) budgets.refuse(device_->memory_of(fixed + step * bytes), allowed, target_);
  const Index fit = std::max(std::min(room, kRoundBytes) / bytes, step);
  return fit >= kMostAtOnce ? fit / kMostAtOnce * kMostAtOnce : fit / step * step;
}

void Runner::call(const std::vector<Operand>& operands, Index count, Scratch scratch,
                  std::optional<DeviceStream> stream, const Work& work) {
  const std::shared_ptr<void> limit = limit_threads(settings_.threads);
  const std::shared_ptr<void> scope = device_->enter();
  const bool copies = is_gpu() && !stream;
  Index floats = scratch.floats;
  Index shared = 0;
  for (const Operand& operand : operands) (operand.is_shared ? shared : floats) += copies ? operand.floats : 0;
  const Index step = scratch.members_at_once;
  const Index round = std::min(round_size(floats, shared, step), round_up(count, step));
  if (const Index needed = round * floats + shared; needed > buffer_floats_) {
    device_->wait();
    buffer_.reset();
    buffer_floats_ = 0;
    buffer_ = device_->allocate(needed);
    buffer_floats_ = needed;
  }

  if (stream) device_->follow(*stream);
  for (Index first = 0; first < count; first += round) {
    observer_.check_stop();
    std::vector<Output> callers;
    std::vector<Output> own;
    Index used = round * scratch.floats;
    for (const Operand& operand : operands) {
      const Output part = operand.is_shared ? Output{operand.first, operand.floats, 1}
                                            : Output{operand.first + first * operand.floats, operand.floats,
                                                     std::min(round, count - first)};
      callers.push_back(part);
      own.push_back(part);
      if (!copies) continue;
      own.back().first = buffer_->data() + used;
      if (operand.access != Access::write) buffer_->write(used, part.count * part.floats, part.first);
      used += part.count * part.floats;
    }
    work(own, buffer_ ? buffer_->data() : nullptr);
    if (!copies) continue;
    device_->wait();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].access != Access::read)
        buffer_->read(own[i].first - buffer_->data(), own[i].count * own[i].floats, callers[i].first);
    }
  }
  if (stream) device_->lead(*stream);
}

void Runner::run(const AnyKernel& kernel, Extent extent) const {
#ifdef TOMONEST_HAS_CUDA
  if (is_gpu()) return launch(kernel, extent, device_->stream());
#endif
  run_on_cpu(kernel, extent, observer_);
}

}  // namespace tomonest::batched
