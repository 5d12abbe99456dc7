/* Loads a CLCache file, then checks, merges, prunes, converts and saves it. */
#include <string.h>
#include <tosart/clcache.h>

#include "base/numbers.h"
#include "fuzzer.h"

static void load_again(void *user, const void *data, size_t size) {
    (void)user;
    const tosart_clcache *loaded;
    tosart_error error;
    require(!tosart_clcache_load_memory(data, size, &loaded, &error), "a saved cache does not load", &error);
    tosart_clcache_release(loaded);
}

static void save_and_release(const tosart_clcache *cache) {
    tosart_error error;
    require(!tosart_clcache_save_memory(cache, load_again, NULL, &error) || strstr(error.message, "another layout"),
            "a cache cannot be saved", &error);
    tosart_clcache_release(cache);
}

static void read_message(void *length, const char *message) {
    *(size_t *)length += strlen(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const layouts[] = {"1.1.0", "1.1.4", "1.2.0", "1.2.6", "2.9.2",
                                          "2.9.4", "3.1.3", "3.2.0", "3.2.1", "3.5.0"};
    const tosart_clcache *cache, *result;
    tosart_error error;
    if (tosart_clcache_load_memory(data, size, &cache, &error))
        return 0;
    size_t length = 0;
    tosart_clcache_check(cache, read_message, &length, &error);
    if (!tosart_clcache_merge((const tosart_clcache *[]){cache, cache}, 2, &result, &error))
        save_and_release(result);
    /* The file's size chooses among the variants, so that an input always does the same. */
    tosart_clcache_prune_options pruning = {.device_name = "device", .invert = size & 4, .keep_tunings = size & 8};
    if (!tosart_clcache_prune(cache, &pruning, &result, &error))
        save_and_release(result);
    tosart_clcache_convert_options conversion = {
        .layout = layouts[size % COUNT_OF(layouts)], .warn = read_message, .user = &length};
    if (!tosart_clcache_convert(cache, &conversion, &result, &error))
        save_and_release(result);
    save_and_release(cache);
    return 0;
}
