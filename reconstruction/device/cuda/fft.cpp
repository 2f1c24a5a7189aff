#include "reconstruction/device/cuda/fft.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <vector>

#include "reconstruction/core/error.hpp"

namespace tomonest::cuda {
namespace {

struct Cufft {
  decltype(&cufftPlan1d) plan;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftExecC2C) execute;
  decltype(&cufftDestroy) destroy;
  decltype(&cufftPlanMany) plan_many;
  decltype(&cufftExecR2C) from_real;
  decltype(&cufftExecC2R) to_real;
};

/// NVIDIA's wheel beside this library's package, the loader's own path, the toolkit's folders, and that wheel in the
/// active Python environment.
std::vector<std::filesystem::path> folders_to_try() {
  std::vector<std::filesystem::path> folders;
  const auto add_wheel_in = [&](const std::filesystem::path& packages) {
    folders.push_back(packages / "nvidia/cufft/lib");
    folders.push_back(packages / fmt::format("nvidia/cu{}/lib", CUDART_VERSION / 1000));
  };
  Dl_info own{};
  if (dladdr(reinterpret_cast<void*>(&require_cufft), &own) != 0)
    add_wheel_in(std::filesystem::path(own.dli_fname).parent_path().parent_path());
  folders.insert(folders.end(), {"", "/usr/local/cuda/lib64", TOMONEST_CUDA_LIBRARIES});
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(name);
    if (prefix == nullptr) continue;
    std::error_code fault;
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(prefix) / "lib", fault)) {
      if (entry.path().filename().string().starts_with("python3")) add_wheel_in(entry.path() / "site-packages");
    }
  }
  return folders;
}

Cufft load() {
  const std::string name = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
  void* library = nullptr;
  for (const std::filesystem::path& folder : folders_to_try()) {
    if (library == nullptr) library = dlopen((folder / name).c_str(), RTLD_LAZY);
  }
  if (library == nullptr) {
    throw MachineError(
        fmt::format("{} was not found; install cuFFT, as pip install 'tomonest[{}]' does, or add it to LD_LIBRARY_PATH",
                    name, CUDART_VERSION < 13000 ? "gpu-cu12" : "gpu"));
  }
  Cufft api{};
  const auto find = [&](auto& function, const char* symbol) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, symbol));
    if (function == nullptr) throw MachineError(name + " lacks " + symbol);
  };
  find(api.plan, "cufftPlan1d");
  find(api.set_stream, "cufftSetStream");
  find(api.execute, "cufftExecC2C");
  find(api.destroy, "cufftDestroy");
  find(api.plan_many, "cufftPlanMany");
  find(api.from_real, "cufftExecR2C");
  find(api.to_real, "cufftExecC2R");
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
  run_on(stream);
}

FftPlan::FftPlan(int width, int height, int count, cufftType type, cudaStream_t stream) {
  std::array sides{height, width};
  check(cufft().plan_many(&handle_, 2, sides.data(), nullptr, 1, 0, nullptr, 1, 0, type, count), "planning");
  run_on(stream);
}

void FftPlan::run_on(cudaStream_t stream) const {
  const cufftResult status = cufft().set_stream(handle_, stream);
  if (status != CUFFT_SUCCESS) cufft().destroy(handle_);
  check(status, "choosing a stream");
}

FftPlan::~FftPlan() { cufft().destroy(handle_); }

void FftPlan::transform(float2* rows, int direction) const {
  check(cufft().execute(handle_, rows, rows, direction), "transforming");
}

ImageFftPlan::ImageFftPlan(int width, int height, int count, cudaStream_t stream)
    : forward_(width, height, count, CUFFT_R2C, stream), inverse_(width, height, count, CUFFT_C2R, stream) {}

void ImageFftPlan::forward(float* images, float2* spectra) const {
  check(cufft().from_real(forward_.handle_, images, spectra), "transforming");
}

void ImageFftPlan::inverse(float2* spectra, float* images) const {
  check(cufft().to_real(inverse_.handle_, spectra, images), "transforming");
}

}  // namespace tomonest::cuda
