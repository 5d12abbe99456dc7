/* CLCache: the file in which MNN's OpenCL back end, and tosart's, keep compiled programs and tuning results.
 *
 * A cache is a tree of plain structures. To build one, fill them in with memory of your own. Those that the library
 * returns share nothing with its arguments, never change, and are freed with tosart_clcache_release.
 *
 * A NULL string, or a list whose `at` is NULL, is absent from the file. A list with another `at` and a count of 0 is
 * there, and empty. */
#ifndef TOSART_CLCACHE_H
#define TOSART_CLCACHE_H

#include <tosart/types.h>

/* The first release with the current layout. */
#define TOSART_CLCACHE_LAYOUT "3.5.0"

#define TOSART_CLCACHE_LIST(type) \
    struct {                      \
        const type *at;           \
        size_t count;             \
    }

typedef TOSART_CLCACHE_LIST(uint8_t) tosart_clcache_bytes;
typedef TOSART_CLCACHE_LIST(uint32_t) tosart_clcache_sizes;

/* The table Shader. */
typedef struct tosart_clcache_program {
    tosart_clcache_bytes buffer; /* the driver's binary */
    const char *program;         /* `key` in MNN 1.1 */
    const char *kernel;          /* in tosart's own programs, the checksum */
    const char *build_info;
    const char *md5; /* of the source, not of the binary */
} tosart_clcache_program;

/* The table Autotuning. */
typedef struct tosart_clcache_tuning {
    const char *key;
    tosart_clcache_sizes global_size, local_size;
    uint32_t time_cost; /* microseconds; 0 if not measured */
    const char *name, *md5;
} tosart_clcache_tuning;

/* The table GemmInfo. */
typedef struct tosart_clcache_gemm {
    tosart_clcache_sizes gemm_size, param_info;
    const char *md5;
} tosart_clcache_gemm;

/* The table PreParamInfo, of MNN 2.9.4 to 3.1.4. */
typedef struct tosart_clcache_pre_param {
    const char *name;
    uint32_t data;
} tosart_clcache_pre_param;

/* The table BackendInfo. Layouts before 3.1.3 have no such table, and show as one backend with no name. */
typedef struct tosart_clcache_backend {
    const char *device_name, *driver_version;
    const char *mnn_version; /* layouts 3.1.3 and 3.2.0 */
    TOSART_CLCACHE_LIST(tosart_clcache_program) programs;
    TOSART_CLCACHE_LIST(tosart_clcache_tuning) tunings;
    TOSART_CLCACHE_LIST(tosart_clcache_gemm) gemm;
    TOSART_CLCACHE_LIST(tosart_clcache_pre_param) pre_params;
} tosart_clcache_backend;

/* The table TensorInfo. */
typedef struct tosart_clcache_tensor {
    TOSART_CLCACHE_LIST(int32_t) shape;
} tosart_clcache_tensor;

/* The table OpInfo. */
typedef struct tosart_clcache_op {
    const char *name;
    int32_t type; /* MNN's operator number; -1 in tosart's own entries */
    TOSART_CLCACHE_LIST(tosart_clcache_tensor) inputs, outputs;
} tosart_clcache_op;

typedef struct tosart_clcache {
    /* An MNN release from "1.1.0" on, or NULL for the current layout. A file does not state its layout, so loading
     * gives the first release whose layout has all of the file's fields. */
    const char *layout;
    tosart_clcache_bytes prefix; /* the model's first 128 bytes, which MNN up to 1.2.5 puts before the cache */
    TOSART_CLCACHE_LIST(tosart_clcache_backend) backends;
    TOSART_CLCACHE_LIST(tosart_clcache_op) tuned;
} tosart_clcache;

/* Reading. These check the structure; tosart_clcache_check looks at the entries. */
TOSART_API tosart_status tosart_clcache_load_file(const char *path, const tosart_clcache **cache, tosart_error *error);
TOSART_API tosart_status tosart_clcache_load_memory(const void *data, size_t size, const tosart_clcache **cache,
                                                    tosart_error *error);
/* Only for what the library returned. NULL is ignored. */
TOSART_API void tosart_clcache_release(const tosart_clcache *cache);

/* Receives one line of text, in which control characters are escaped. */
typedef void (*tosart_clcache_report)(void *user, const char *message);

/* Reports each entry that lacks what its reader needs, and each binary that fails its checksum. `report` may be
 * NULL. If there is any, returns TOSART_INVALID_FILE and describes the first. */
TOSART_API tosart_status tosart_clcache_check(const tosart_clcache *cache, tosart_clcache_report report, void *user,
                                              tosart_error *error);

/* The same for what makes MNN, from 3.2.1 on, take the whole file for invalid and write over it. A cache with none but
 * tosart's own entries is not meant for MNN, and passes. */
TOSART_API tosart_status tosart_clcache_check_for_mnn(const tosart_clcache *cache, tosart_clcache_report report,
                                                      void *user, tosart_error *error);

/* Writing. A cache is written in its own layout, and refused if it has a field that the layout lacks. */

/* Calls `write` once with the file's bytes. */
TOSART_API tosart_status tosart_clcache_save_memory(const tosart_clcache *cache,
                                                    void (*write)(void *user, const void *data, size_t size),
                                                    void *user, tosart_error *error);
/* The next three lock out other writers, replace the file atomically, and refuse to replace a read-only file or one
 * that is neither empty nor a cache. */
TOSART_API tosart_status tosart_clcache_save_file(const tosart_clcache *cache, const char *path, tosart_error *error);
/* Merges `additions` into what the file holds. */
TOSART_API tosart_status tosart_clcache_update_file(const tosart_clcache *additions, const char *path,
                                                    tosart_error *error);
/* Gets what the file holds, or an empty cache. Sets `*edited` to a cache that the library returned, which is then
 * written and released. It must not write a cache file itself. */
typedef tosart_status (*tosart_clcache_editor)(void *user, const tosart_clcache *current, const tosart_clcache **edited,
                                               tosart_error *error);
TOSART_API tosart_status tosart_clcache_edit_file(const char *path, tosart_clcache_editor edit, void *user,
                                                  tosart_error *error);
/* Called again and again while another writer keeps the lock for more than a moment. The first call has a line for
 * the user in `notice`, and the others NULL. Returning false gives up, with TOSART_CANCELLED. */
typedef bool (*tosart_clcache_waiter)(void *user, const char *notice);
/* The three above, for a caller that reports or ends a wait. `wait` may be NULL. */
TOSART_API tosart_status tosart_clcache_save_file_waiting(const tosart_clcache *cache, const char *path,
                                                          tosart_clcache_waiter wait, void *user, tosart_error *error);
TOSART_API tosart_status tosart_clcache_update_file_waiting(const tosart_clcache *additions, const char *path,
                                                            tosart_clcache_waiter wait, void *user,
                                                            tosart_error *error);
TOSART_API tosart_status tosart_clcache_edit_file_waiting(const char *path, tosart_clcache_editor edit,
                                                          tosart_clcache_waiter wait, void *user, tosart_error *error);

/* Backends with the same device, driver and MNN version become one. Among one device's tunings with the same key,
 * global size and md5, the fastest wins. Of other entries with the same key the last wins, unless it fails its
 * checksum. Layouts before 3.1.3, those before 3.2.1 and the rest do not mix: convert them first. */
TOSART_API tosart_status tosart_clcache_merge(const tosart_clcache *const *caches, size_t count,
                                              const tosart_clcache **merged, tosart_error *error);

/* Zero-initialise, then set what you need. A backend is selected if it has the given device and the given driver. */
typedef struct tosart_clcache_prune_options {
    const char *device_name, *driver_version; /* NULL matches any */
    bool invert;                              /* select all the other backends instead */
    bool keep_tunings;                        /* drop only the binaries of what is selected */
    uint64_t reserved[4];
} tosart_clcache_prune_options;

/* Drops the selected backends. With `invert`, refuses a device or driver that the cache does not have. */
TOSART_API tosart_status tosart_clcache_prune(const tosart_clcache *cache, const tosart_clcache_prune_options *options,
                                              const tosart_clcache **pruned, tosart_error *error);

/* Zero-initialise, then set what you need; NULL stands for the defaults. */
typedef struct tosart_clcache_convert_options {
    const char *layout; /* the MNN release that is to read the result; NULL for the current layout */
    /* For backends that have none; the default name is "unknown". Layouts before 3.1.3 hold one backend, and these
     * choose it where there are several. */
    const char *device_name, *driver_version;
    tosart_clcache_bytes prefix; /* if the cache has none and the layout wants one */
    tosart_clcache_report warn;  /* told what could not carry over */
    void *user;
    uint64_t reserved[4];
} tosart_clcache_convert_options;

TOSART_API tosart_status tosart_clcache_convert(const tosart_clcache *cache,
                                                const tosart_clcache_convert_options *options,
                                                const tosart_clcache **converted, tosart_error *error);

#endif
