#include "reconstruction/device/cuda/handles.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <thread>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::cuda {
namespace {

/// The runtime cannot tell this without creating the context.
bool first_gpu_has_context() {
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  void* get_state = driver ? dlsym(driver.get(), "cuDevicePrimaryCtxGetState") : nullptr;
  unsigned flags = 0;
  int active = 0;
  return get_state != nullptr && reinterpret_cast<int (*)(int, unsigned*, int*)>(get_state)(0, &flags, &active) == 0 &&
         active != 0;
}

}  // namespace

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would be blamed for it
  throw MachineError(fmt::format("CUDA failed while {}: {}", doing, cudaGetErrorString(status)));
}

DeviceScope::DeviceScope(int gpu) {
  int current = 0;
  check(cudaGetDevice(&current), "starting");
  check(cudaSetDevice(gpu), "choosing a GPU");
  // A thread that never chose a GPU reports GPU 0, and going back to that could create a context there.
  if (current != gpu && (current != 0 || first_gpu_has_context())) previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

int attribute(cudaDeviceAttr which) {
  int gpu = 0;
  int value = 0;
  check(cudaGetDevice(&gpu), "asking for the GPU");
  check(cudaDeviceGetAttribute(&value, which, gpu), "asking for a GPU's properties");
  return value;
}

void* allocate_device(Index bytes) {
  void* memory = nullptr;
  if (bytes > 0) check(cudaMalloc(&memory, bytes), "allocating " + format_bytes(bytes) + " of GPU memory");
  return memory;
}

void* allocate_pinned(Index bytes) {
  void* memory = nullptr;
  if (bytes > 0) check(cudaMallocHost(&memory, bytes), "pinning " + format_bytes(bytes) + " of host memory");
  return memory;
}

Stream make_stream(bool urgent) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? -1 : 0), "creating a stream");
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

void poll(const Event& event) {
  cudaError_t status = cudaEventQuery(event.get());
  for (; status == cudaErrorNotReady; status = cudaEventQuery(event.get())) std::this_thread::yield();
  check(status, "running on the GPU");
}

void copy_rows_async(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes, Index rows,
                     cudaStream_t stream) {
  if (rows == 1 || (to_pitch == bytes && from_pitch == bytes)) return copy_async(to, from, rows * bytes, stream);
  // CUDA takes no larger pitch.
  if (std::max(to_pitch, from_pitch) < 2 * kGiB) {
    return check(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows, cudaMemcpyDefault, stream),
                 "copying between the host and the GPU");
  }
  for (Index row = 0; row < rows; ++row)
    copy_async(static_cast<std::byte*>(to) + row * to_pitch, static_cast<const std::byte*>(from) + row * from_pitch,
               bytes, stream);
}

double seconds_between(const Event& start, const Event& end) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "reading a timer");
  return milliseconds / 1e3;
}

}  // namespace tomonest::cuda
