#include "reconstruction/cuda/fft.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "reconstruction/error.hpp"

namespace tomonest::cuda {
namespace {

struct Cufft {
  decltype(&cufftPlan1d) plan;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftExecC2C) execute;
  decltype(&cufftDestroy) destroy;
};

Cufft load() {
  const std::string name = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
  void* library = nullptr;
  for (const char* folder : {"", "/usr/local/cuda/lib64/", TOMONEST_CUDA_LIBRARIES "/"}) {
    if (library == nullptr) library = dlopen((folder + name).c_str(), RTLD_LAZY);
  }
  if (library == nullptr) throw MachineError(name + " was not found; install cuFFT, or add it to LD_LIBRARY_PATH");
  Cufft api{};
  const auto find = [&](auto& function, const char* symbol) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, symbol));
    if (function == nullptr) throw MachineError(name + " lacks " + symbol);
  };
  find(api.plan, "cufftPlan1d");
  find(api.set_stream, "cufftSetStream");
  find(api.execute, "cufftExecC2C");
  find(api.destroy, "cufftDestroy");
  return api;
}

const Cufft& cufft() {
  static const Cufft api = load();
  return api;
}

void check(cufftResult status, const char* doing) {
  if (status == CUFFT_SUCCESS) return;
  throw MachineError(
      fmt::format("cuFFT failed while {}: {}", doing,
                  status == CUFFT_ALLOC_FAILED ? "out of GPU memory" : fmt::format("error {}", int{status})));
}

}  // namespace

void require_cufft() { cufft(); }

FftPlan::FftPlan(Index length, Index rows, cudaStream_t stream) {
  check(cufft().plan(&handle_, static_cast<int>(length), CUFFT_C2C, static_cast<int>(rows)), "planning");
  const cufftResult status = cufft().set_stream(handle_, stream);
  if (status != CUFFT_SUCCESS) cufft().destroy(handle_);
  check(status, "choosing a stream");
}

FftPlan::~FftPlan() { cufft().destroy(handle_); }

void FftPlan::transform(float2* rows, int direction) const {
  check(cufft().execute(handle_, rows, rows, direction), "transforming");
}

}  // namespace tomonest::cuda
