// Sorts each row's winners in place and in one launch, with the smallest of CUB's collectives that holds them.

#pragma once

#include <cub/block/block_merge_sort.cuh>
#include <cub/warp/warp_bitonic_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cuda/std/functional>

namespace peer {

// The largest k that sort_in_place takes.
constexpr uint32_t MOST_IN_A_BLOCK = 4096;

// The winners of a batch. `Bits` is the unsigned integer of the values' width.
template <class Bits>
struct Winners {
    Bits *values;
    uint32_t *indices;
    uint64_t rows;
    uint32_t k;
    bool largest;

    static constexpr Bits SIGN = Bits{1} << (8 * sizeof(Bits) - 1);

    // A value's key above its index, such that the best is the least. A place past the end sorts last.
    __device__ uint64_t load(uint64_t row, uint32_t place) const {
        if (row >= rows || place >= k) return UINT64_MAX;
        const Bits bits = values[row * k + place];
        const Bits rising = bits & SIGN ? Bits(~bits) : Bits(bits | SIGN);
        return uint64_t{largest ? Bits(~rising) : rising} << 32 | indices[row * k + place];
    }

    __device__ void store(uint64_t row, uint32_t place, uint64_t packed) const {
        if (row >= rows || place >= k) return;
        const Bits key = packed >> 32, rising = largest ? Bits(~key) : key;
        values[row * k + place] = rising & SIGN ? Bits(rising ^ SIGN) : Bits(~rising);
        indices[row * k + place] = uint32_t(packed);
    }
};

// A block has at least this many threads, and so may sort several rows.
constexpr int FEWEST_THREADS = 128;

// A group of GROUP threads sorts a row, and each thread holds ITEMS of it.
template <int GROUP, int ITEMS, class Bits>
__global__ void __launch_bounds__(GROUP > FEWEST_THREADS ? GROUP : FEWEST_THREADS) sort_rows(Winners<Bits> winners) {
    const uint32_t group = threadIdx.x / GROUP, lane = threadIdx.x % GROUP;
    const uint64_t row = uint64_t{blockIdx.x} * (blockDim.x / GROUP) + group;
    const cuda::std::less<uint64_t> less;
    uint64_t items[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; item++) items[item] = winners.load(row, item * GROUP + lane);
    if constexpr (GROUP < 32) {
        using Sort = cub::WarpMergeSort<uint64_t, ITEMS, GROUP>;
        __shared__ typename Sort::TempStorage storage[FEWEST_THREADS / GROUP];
        Sort(storage[group]).Sort(items, less);
    } else if constexpr (GROUP == 32) {
        // CUB 3.6 has not made this one public yet.
        using Sort = cub::detail::WarpBitonicSort<uint64_t, ITEMS>;
        typename Sort::TempStorage nothing;
        Sort(nothing).Sort(items, less);
    } else {
        using Sort = cub::BlockMergeSort<uint64_t, GROUP, ITEMS>;
        __shared__ typename Sort::TempStorage storage;
        Sort(storage).Sort(items, less);
    }
    // The bitonic sort leaves neighbours in neighbouring threads, and the merge sorts leave them in one thread.
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        winners.store(row, GROUP == 32 ? item * GROUP + lane : lane * ITEMS + item, items[item]);
    }
}

template <int GROUP, int ITEMS, class Bits>
cudaError_t launch_sort(const Winners<Bits> &winners, cudaStream_t stream) {
    constexpr int threads = GROUP > FEWEST_THREADS ? GROUP : FEWEST_THREADS, rows_in_block = threads / GROUP;
    sort_rows<GROUP, ITEMS><<<(winners.rows + rows_in_block - 1) / rows_in_block, threads, 0, stream>>>(winners);
    return cudaGetLastError();
}

template <class Bits>
cudaError_t sort_in_place(const Winners<Bits> &winners, cudaStream_t stream) {
    const uint32_t k = winners.k;
    if (k <= 8) return launch_sort<4, 2>(winners, stream);
    if (k <= 32) return launch_sort<32, 1>(winners, stream);
    if (k <= 64) return launch_sort<32, 2>(winners, stream);
    if (k <= 128) return launch_sort<32, 4>(winners, stream);
    if (k <= 256) return launch_sort<128, 2>(winners, stream);
    if (k <= 1024) return launch_sort<256, 4>(winners, stream);
    if (k <= 2048) return launch_sort<512, 4>(winners, stream);
    return launch_sort<512, MOST_IN_A_BLOCK / 512>(winners, stream);
}

}  // namespace peer
