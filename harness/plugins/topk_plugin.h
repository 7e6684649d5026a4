/* The C ABI of a topk-lab plugin, for C, C++ and CUDA. Licence: MIT OR Apache-2.0.
 *
 * A shared library exports one function, topk_plugin_at. A struct that starts with `size` may gain
 * fields at its end in a later release, and zero in such a field will mean what happens today. */

#ifndef TOPK_PLUGIN_H
#define TOPK_PLUGIN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TOPK_ABI_VERSION 1

/* Element types. A plugin ORs together those that it takes, and a problem has one. A mask with any
 * other bit, such as ~0, stands for no type after TOPK_U64, so no plugin gets one that it never knew. */
enum {
    TOPK_F32 = 1 << 0,
    TOPK_F64 = 1 << 1,
    TOPK_F16 = 1 << 2,
    TOPK_BF16 = 1 << 3,
    TOPK_I32 = 1 << 4,
    TOPK_U32 = 1 << 5,
    TOPK_I64 = 1 << 6,
    TOPK_U64 = 1 << 7,
    TOPK_I8 = 1 << 8,
    TOPK_U8 = 1 << 9,
    TOPK_I16 = 1 << 10,
    TOPK_U16 = 1 << 11,
    TOPK_F8E4M3 = 1 << 12, /* It has no infinity, and its NaNs are 0x7f and 0xff. */
    TOPK_F8E5M2 = 1 << 13  /* The top byte of an f16. */
};

enum { TOPK_CPU = 0, TOPK_CUDA = 1 };

/* With no flag a plugin is exact, may choose any of equal values, and never sees NaN or ragged rows. */
enum {
    TOPK_LOWER_INDEX_TIES = 1 << 0, /* Of equal values the lower index wins. -0 equals +0. */
    TOPK_HANDLES_NAN = 1 << 1,      /* Every NaN ranks above +inf, and ties with other NaNs. */
    TOPK_APPROXIMATE = 1 << 2,      /* It may leave out values that belong in the answer. */
    TOPK_RAGGED = 1 << 3            /* It honours row_lens and row_ks. */
};

/* What prepare and run return. */
enum {
    TOPK_OK = 0,
    TOPK_FAILED = 1,
    TOPK_UNSUPPORTED = 2,  /* The problem is outside what the plugin takes, which is no fault. */
    TOPK_OUT_OF_MEMORY = 3 /* The GPU has too little free memory. */
};

/* A setting that --param can sweep. Parameters lie in an array, so this struct never grows. */
typedef struct topk_param {
    const char *name;
    const char *summary;
    const char *default_value;
    const char *choices; /* Separated by commas, or NULL to allow any value. */
} topk_param;

/* What to select, without the data. rows >= 1 and 1 <= k <= n < 2^32, since the harness answers
 * an empty selection itself. It stays valid and unchanged from prepare until release. */
typedef struct topk_problem {
    uint32_t size;
    uint32_t dtype;
    uint64_t rows;
    uint64_t n;
    uint64_t stride; /* Elements from one row's start to the next. */
    uint64_t k;
    uint32_t largest; /* 1 for the largest values, 0 for the smallest. */
    uint32_t sorted;  /* 1 if the best must come first, 0 if any order will do. */
    uint64_t threads; /* The most that may work on a call, the caller's included. */
    /* Both NULL, or both with an entry for each row: its length, up to n, and its k, up to that
     * length and to k. Either may be 0. They are in host memory. */
    const uint32_t *row_lens;
    const uint32_t *row_ks;
    const char *const *params; /* A value for each declared parameter, in their order. */
    /* The task's settings: a name, its value, the next name and so on, and then NULL. */
    const char *const *settings;
} topk_problem;

/* The value of one of the task's settings, such as "width", or NULL if it has no such setting. */
static inline const char *topk_setting(const topk_problem *problem, const char *name) {
    if (problem->size < sizeof(topk_problem)) return NULL;
    for (const char *const *pair = problem->settings; *pair; pair += 2) {
        if (strcmp(pair[0], name) == 0) return pair[1];
    }
    return NULL;
}

/* The buffers of one call: device memory for a TOPK_CUDA plugin. Each is aligned for one element. */
typedef struct topk_call {
    uint32_t size;
    const void *input; /* Read-only. Row r starts at element r * stride. */
    uint32_t *indices; /* Row r's answer starts at element r * k, here and in values. */
    void *values;      /* The input's values at those indices, bit for bit. */
    void *stream;      /* The cudaStream_t to queue all work on. NULL on a CPU. */
} topk_call;

/* Strings are UTF-8. A function that does not return TOPK_OK may point *error at the reason, which
 * must stay valid until the library is next called. No exception may leave a function. */
typedef struct topk_plugin {
    uint32_t size;        /* sizeof(topk_plugin) */
    uint32_t abi_version; /* TOPK_ABI_VERSION */
    const char *name;     /* What --algo takes. */
    const char *summary;  /* May be NULL. */
    const char *version;  /* Recorded in results. May be NULL. */
    uint32_t device;
    uint32_t dtypes;
    uint32_t flags;
    uint32_t param_count;
    const topk_param *params;
    uint64_t max_n; /* 0 for no limit. */
    uint64_t max_k; /* 0 for no limit. */
    /* Sets up for one problem, untimed, and may leave its state in *job. May be NULL. */
    int32_t (*prepare)(const topk_problem *problem, void **job, const char **error);
    /* Selects. This is what is timed. On a GPU it need not wait for its work. */
    int32_t (*run)(const topk_problem *problem, void *job, const topk_call *call, const char **error);
    /* Frees what a prepare that succeeded made. May be NULL. */
    void (*release)(void *job);
    const char *task; /* What a call does: one of `topk list`'s tasks, or NULL for plain top-k. */
} topk_plugin;

/* The library's plugins, from index 0, and NULL after the last. They must live as long as it does. */
__attribute__((visibility("default"))) const topk_plugin *topk_plugin_at(uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
