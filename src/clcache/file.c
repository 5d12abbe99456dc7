/* Loading, saving and updating cache files. */
#include "os/file.h"
#include "clcache/codec.h"
#include "os/process.h"

/* A writer holds the lock for some milliseconds, so only a longer wait is worth a word. */
static const double QUIET_SECONDS = 0.25, RETRY_SECONDS = 0.005;

static tosart_status fill_from_file(const void *path, arena *memory, tosart_clcache *cache, tosart_error *error) {
    /* Not mapped, because MNN rewrites its caches in place. */
    byte_span bytes;
    TRY(file_read(memory, path, &bytes, error));
    return clcache_decode(memory, bytes, cache, error);
}

tosart_status tosart_clcache_load_file(const char *path, const tosart_clcache **cache, tosart_error *error) {
    return within(error, clcache_create(fill_from_file, path, cache, error), "%s", path);
}

static tosart_status fill_from_memory(const void *argument, arena *memory, tosart_clcache *cache, tosart_error *error) {
    const byte_span *bytes = argument;
    return clcache_decode(memory, (byte_span){arena_copy(memory, bytes->data, bytes->size), bytes->size}, cache, error);
}

tosart_status tosart_clcache_load_memory(const void *data, size_t size, const tosart_clcache **cache,
                                         tosart_error *error) {
    return clcache_create(fill_from_memory, &(byte_span){data, size}, cache, error);
}

typedef struct saving {
    arena memory;
    const tosart_clcache *cache; /* NULL until it has been made from what the file holds */
    const tosart_clcache *additions;
    const char *path;
    tosart_clcache_editor edit;
    tosart_clcache_waiter wait;
    void (*write)(void *user, const void *data, size_t size);
    void *user;
} saving;

static tosart_status run_saving(tosart_status (*body)(void *, tosart_error *), saving *job, tosart_error *error) {
    tosart_status status = arena_guard(body, job, error);
    arena_release(&job->memory);
    return job->path ? within(error, status, "%s", job->path) : status;
}

static tosart_status save_to_memory(void *argument, tosart_error *error) {
    saving *job = argument;
    byte_span bytes;
    TRY(clcache_encode(&job->memory, job->cache, &bytes, error));
    job->write(job->user, bytes.data, bytes.size);
    return TOSART_OK;
}

tosart_status tosart_clcache_save_memory(const tosart_clcache *cache, void (*write)(void *, const void *, size_t),
                                         void *user, tosart_error *error) {
    return run_saving(save_to_memory, &(saving){.cache = cache, .write = write, .user = user}, error);
}

static void unlock(void *folder) {
    os_unlock_and_close(*(int *)folder);
}

/* The lock is on the folder: the file is replaced and may not exist yet, and a lock file would be left behind. */
static tosart_status lock_folder(saving *job, tosart_error *error) {
    int *folder = NEW(&job->memory, int);
    TRY(file_failure(os_open_folder_of(job->path, folder), "open its folder", error));
    arena_on_release(&job->memory, unlock, folder);
    tosart_error waiting;
    fail(&waiting, TOSART_OK, "%s: waiting for another program's lock on its folder", job->path);
    const char *notice = waiting.message;
    for (double start = os_seconds();; os_sleep(RETRY_SECONDS)) {
        bool is_taken;
        TRY(file_failure(os_try_lock(*folder, &is_taken), "lock its folder", error));
        if (is_taken)
            return TOSART_OK;
        if (!job->wait || os_seconds() < start + QUIET_SECONDS)
            continue;
        if (!job->wait(job->user, notice))
            return fail(error, TOSART_CANCELLED, "gave up waiting for the lock on its folder");
        notice = NULL;
    }
}

static tosart_status read_replaced(arena *memory, const char *path, tosart_clcache *cache, tosart_error *error) {
    os_file_facts facts;
    if (os_facts_at(path, &facts) || !facts.is_regular)
        return TOSART_OK;
    /* Renaming needs no right to the file itself. */
    if (!os_is_writable(path))
        return fail(error, TOSART_IO_ERROR, "is read-only");
    return facts.size ? within(error, fill_from_file(path, memory, cache, error), "not overwritten") : TOSART_OK;
}

static void release_cache(void *cache) {
    tosart_clcache_release(cache);
}

static tosart_status save_to_file(void *argument, tosart_error *error) {
    saving *job = argument;
    tosart_clcache current = {0};
    TRY(lock_folder(job, error));
    TRY(read_replaced(&job->memory, job->path, &current, error));
    if (!job->cache) {
        tosart_error ignored;
        if (job->additions)
            TRY(tosart_clcache_merge((const tosart_clcache *[]){&current, job->additions}, 2, &job->cache, error));
        else
            TRY(job->edit(job->user, &current, &job->cache, error ? error : &ignored));
        arena_on_release(&job->memory, release_cache, (void *)job->cache);
    }
    byte_span bytes;
    TRY(clcache_encode(&job->memory, job->cache, &bytes, error));
    return file_replace(job->path, &bytes, 1, error);
}

tosart_status tosart_clcache_save_file_waiting(const tosart_clcache *cache, const char *path,
                                               tosart_clcache_waiter wait, void *user, tosart_error *error) {
    return run_saving(save_to_file, &(saving){.cache = cache, .path = path, .wait = wait, .user = user}, error);
}

tosart_status tosart_clcache_update_file_waiting(const tosart_clcache *additions, const char *path,
                                                 tosart_clcache_waiter wait, void *user, tosart_error *error) {
    return run_saving(save_to_file, &(saving){.additions = additions, .path = path, .wait = wait, .user = user}, error);
}

tosart_status tosart_clcache_edit_file_waiting(const char *path, tosart_clcache_editor edit, tosart_clcache_waiter wait,
                                               void *user, tosart_error *error) {
    return run_saving(save_to_file, &(saving){.path = path, .edit = edit, .wait = wait, .user = user}, error);
}

tosart_status tosart_clcache_save_file(const tosart_clcache *cache, const char *path, tosart_error *error) {
    return tosart_clcache_save_file_waiting(cache, path, NULL, NULL, error);
}

tosart_status tosart_clcache_update_file(const tosart_clcache *additions, const char *path, tosart_error *error) {
    return tosart_clcache_update_file_waiting(additions, path, NULL, NULL, error);
}

tosart_status tosart_clcache_edit_file(const char *path, tosart_clcache_editor edit, void *user, tosart_error *error) {
    return tosart_clcache_edit_file_waiting(path, edit, NULL, user, error);
}
