#include "reconstruction/device/cuda/fft.hpp"

#include <cuda_runtime_api.h>
#include <cufftXt.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "reconstruction/core/error.hpp"

namespace tomonest::cuda {
namespace {

struct Cufft {
  decltype(&cufftPlanMany) plan;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftXtExec) execute;
  decltype(&cufftDestroy) destroy;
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
  find(api.plan, "cufftPlanMany");
  find(api.set_stream, "cufftSetStream");
  find(api.execute, "cufftXtExec");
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

FftPlan::FftPlan(std::vector<int> sides, Index count, cufftType type, cudaStream_t stream) {
  const auto rank = static_cast<int>(sides.size());
  check(cufft().plan(&handle_, rank, sides.data(), nullptr, 1, 0, nullptr, 1, 0, type, static_cast<int>(count)),
        "planning");
  const cufftResult status = cufft().set_stream(handle_, stream);
  if (status != CUFFT_SUCCESS) cufft().destroy(handle_);
  check(status, "choosing a stream");
}

FftPlan::~FftPlan() { cufft().destroy(handle_); }

void FftPlan::transform(void* in, void* out, int direction) const {
  check(cufft().execute(handle_, in, out, direction), "transforming");
}

}  // namespace tomonest::cuda
