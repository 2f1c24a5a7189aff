#pragma once

#include <cuda_fp16.h>

#include "reconstruction/device/cuda/constants.cuh"

// The instructions of sm_80 that the strips need. For older GPUs they compile to nothing, and are never launched.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define TOMONEST_SM80(...) __VA_ARGS__
#else
#define TOMONEST_SM80(...)
#endif

namespace tomonest::cuda {

__device__ inline unsigned bits_of(__half2 pair) { return *reinterpret_cast<unsigned*>(&pair); }
__device__ inline __half2 halves_of(unsigned bits) { return *reinterpret_cast<__half2*>(&bits); }
__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

/// sums (16 x 8) += weights (16 x 16) x texels (16 x 8), each spread over the warp.
__device__ inline void multiply_add(float (&sums)[4], const __half2 (&weights)[4], uint2 texels) {
  TOMONEST_SM80(
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(bits_of(weights[0])), "r"(bits_of(weights[1])), "r"(bits_of(weights[2])), "r"(bits_of(weights[3])),
            "r"(texels.x), "r"(texels.y)));
}

/// The same with the texels of two views, or with four of each: sums += weights (16 x 8) x texels (8 x 8).
__device__ inline void multiply_add(float (&sums)[4], const __half2 (&weights)[4], const unsigned (&texels)[2]) {
  multiply_add(sums, weights, uint2{texels[0], texels[1]});
}
__device__ inline void multiply_add(float (&sums)[4], const __half2 (&weights)[2], const unsigned (&texels)[1]) {
  TOMONEST_SM80(asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                    : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                    : "r"(bits_of(weights[0])), "r"(bits_of(weights[1])), "r"(texels[0])));
}

/// The same with the operands as the forward projection has them: sums += voxels (16 x 16) x weights (16 x 8).
__device__ inline void multiply_add(float (&sums)[4], uint4 voxels, __half2 first_weights, __half2 last_weights) {
  multiply_add(sums, {halves_of(voxels.x), halves_of(voxels.y), halves_of(voxels.z), halves_of(voxels.w)},
               uint2{bits_of(first_weights), bits_of(last_weights)});
}

/// A 16 x 16 matrix, spread over the warp. Each lane gives the address in shared memory of eight of its half floats.
__device__ inline uint4 load_matrix(unsigned address) {
  uint4 matrix{};
  TOMONEST_SM80(asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                             : "=r"(matrix.x), "=r"(matrix.y), "=r"(matrix.z), "=r"(matrix.w)
                             : "r"(address)));
  return matrix;
}

/// Four matrices of 8 x 8, each transposed. Lane 8 m + r gives the address of row r of matrix m.
__device__ inline uint4 load_transposed(unsigned address) {
  uint4 matrices{};
  TOMONEST_SM80(asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                             : "=r"(matrices.x), "=r"(matrices.y), "=r"(matrices.z), "=r"(matrices.w)
                             : "r"(address)));
  return matrices;
}

/// A value that all lanes have. The compiler then knows that branches on it do not split the warp.
__device__ inline unsigned uniform(unsigned value) { return __shfl_sync(kWholeWarp, value, 0); }

/// The value in a register of its own, so that it is not worked out again at each use.
__device__ inline unsigned kept(unsigned value) { return __shfl_sync(kWholeWarp, value, threadIdx.x % 32); }

/// The least of the warp's values.
__device__ inline int least_in_warp(int value) {
  TOMONEST_SM80(value = __reduce_min_sync(kWholeWarp, value));
  return value;
}

/// The greatest of the warp's values.
__device__ inline int most_in_warp(int value) { return -least_in_warp(-value); }

/// An atomic addition in global memory that returns nothing.
__device__ inline void add_globally(unsigned long long* to, unsigned long long amount) {
  asm volatile("red.global.add.u64 [%0], %1;" : : "l"(to), "l"(amount));
}

/// first + row * bytes, in one instruction.
__device__ inline const char* row_address(const char* first, int row, int bytes) {
  const char* address;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(row), "r"(bytes), "l"(first));
  return address;
}

/// The thread block's dynamic shared memory. Its address is kept, and not read from a slow register at each use.
template <class Shared>
__device__ Shared& shared_memory() {
  extern __shared__ float4 shared_words[];
  return *static_cast<Shared*>(__cvta_shared_to_generic(uniform(shared_address(shared_words))));
}

/// Starts to copy 16 bytes to shared memory, if they are `wanted`. Unless the source `exists`, zeros arrive instead.
__device__ inline void start_copy(unsigned to, const void* from, bool wanted, bool exists) {
  TOMONEST_SM80(
      asm volatile("{ .reg .pred w, z; setp.ne.u32 w, %2, 0; setp.eq.u32 z, %3, 0;"
                   "@w cp.async.cg.shared.global [%0], [%1], 16, z; }"
                   :
                   : "r"(to), "l"(from), "r"(unsigned{wanted}), "r"(unsigned{exists})
                   : "memory"));
}

/// The same for one float.
__device__ inline void start_copy(float* to, const float* from, bool exists) {
  TOMONEST_SM80(asm volatile("{ .reg .pred z; setp.eq.u32 z, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, z; }"
                             :
                             : "r"(shared_address(to)), "l"(from), "r"(unsigned{exists})
                             : "memory"));
}

/// Closes this thread's group of copies, and waits until only its last `kPending` groups are under way.
template <int kPending>
__device__ void await_copies() {
  TOMONEST_SM80(asm volatile("cp.async.commit_group; cp.async.wait_group %0;" : : "n"(kPending) : "memory"));
}

/// Asks for a line of global memory to be brought to the L2 cache.
__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" : : "l"(address)); }

/// A barrier for the first `kThreads` of a thread block, or for as many after those.
template <int kThreads>
__device__ void synchronise(int group) {
  asm volatile("bar.sync %0, %1;" : : "r"(group + 1), "n"(kThreads) : "memory");
}

/// A barrier in shared memory at which some threads arrive, and for which others wait. It is used again and again, in
/// phases that are even and odd by turns. Phase -1 counts as ended.
class PhasedBarrier {
 public:
  __device__ void start(int arrivals) {
    TOMONEST_SM80(asm volatile("mbarrier.init.shared.b64 [%0], %1;" : : "r"(address()), "r"(arrivals) : "memory"));
  }

  __device__ void arrive() {
    TOMONEST_SM80(asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }"
                               :
                               : "r"(address())
                               : "memory"));
  }

  /// The thread arrives once the copies that it has started are done.
  __device__ void arrive_after_copies() {
    TOMONEST_SM80(asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" : : "r"(address()) : "memory"));
  }

  /// For the end of the phase of this parity.
  __device__ void await(unsigned parity) {
#if __CUDA_ARCH__ >= 900
#define TOMONEST_WAIT "try_wait"
#else
#define TOMONEST_WAIT "test_wait"
#endif
    TOMONEST_SM80(asm volatile("{ .reg .pred done; again: mbarrier." TOMONEST_WAIT
                               ".parity.shared.b64 done, [%0], %1; @!done bra.uni again; }"
                               :
                               : "r"(address()), "r"(parity)
                               : "memory"));
#undef TOMONEST_WAIT
  }

 private:
  __device__ unsigned address() const { return shared_address(&state_); }

  unsigned long long state_;
};

/// The thread's number, read anew. What follows from it is then worked out again, and not kept in scarce registers.
__device__ inline unsigned fresh_thread() {
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

}  // namespace tomonest::cuda
