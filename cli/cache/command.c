/* `tosart cache`: its actions and their options. */
#include "cache/cache.h"
#include "commands.h"
#include "common/file.h"
#include "common/output.h"
#include "common/report.h"

#include <argp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PREFIX_BYTES 128

typedef struct cache_job cache_job;
/* The caller releases what it returns. */
typedef const tosart_clcache *cache_transform(const cache_job *job, const tosart_clcache *cache);

struct cache_job {
    const struct action *action;
    char **files;
    size_t file_count;
    const char *output, *model, *layout, *device_name, *driver_version;
    bool json, invert, binaries, for_mnn;
    cache_transform *transform; /* for prune and convert */
};

typedef struct action {
    const char *name;
    int (*run)(cache_job *job);
    const char *keys; /* of the options that it takes */
    bool takes_many;
} action;

static bool is_json(const char *path) {
    return has_extension(path, ".json");
}

static const tosart_clcache *load(const char *path) {
    const tosart_clcache *cache;
    if (is_json(path)) {
        cache = cache_read_json(path);
        output_allow(path); /* a cache may be updated in place */
        return cache;
    }
    tosart_error error;
    or_exit(tosart_clcache_load_file(path, &cache, &error), &error);
    return cache;
}

static void save_json(const tosart_clcache *cache, const char *path) {
    struct stat facts;
    if (stat(path, &facts) == 0 && facts.st_size && !holds_cache_json(path))
        die("%s: not overwritten: it is not a cache's JSON", path);
    if (cache->prefix.count)
        warn_user("%s: JSON has no place for the model's first %d bytes", path, PREFIX_BYTES);
    json_t *root = cache_to_json(cache);
    FILE *stream = output_open(path);
    json_dumpf(root, stream, JSON_INDENT(2));
    fputc('\n', stream);
    output_commit();
    json_decref(root);
}

static void report_about(void *path, const char *message) {
    warn_user("%s: %s", (const char *)path, message);
}

static const tosart_clcache *convert(const cache_job *job, const tosart_clcache *cache, const char *path) {
    tosart_clcache_convert_options options = {job->layout, job->device_name, job->driver_version, .warn = report_about,
                                              .user = (void *)path};
    file_bytes model = job->model ? file_open(job->model) : (file_bytes){0};
    if (job->model && model.size < PREFIX_BYTES)
        die("%s: a model has at least %d bytes", job->model, PREFIX_BYTES);
    options.prefix = (tosart_clcache_bytes){model.data, job->model ? PREFIX_BYTES : 0};
    const tosart_clcache *converted;
    tosart_error error;
    if (tosart_clcache_convert(cache, &options, &converted, &error) != TOSART_OK)
        die("%s: %s", path, error.message);
    file_confirm(model.mapping, job->model);
    file_close(&model);
    return converted;
}

static bool is_output(const cache_job *job, const char *path) {
    struct stat input, output;
    return stat(path, &input) == 0 && stat(job->output, &output) == 0 && input.st_dev == output.st_dev &&
           input.st_ino == output.st_ino;
}

/* Ctrl-C ends the command as at any other time, and nothing has been written. */
static bool announce_wait(void *user, const char *notice) {
    (void)user;
    if (notice)
        warn_user("%s", notice);
    return true;
}

static void warn_about_mnn(const cache_job *job, const tosart_clcache *result) {
    tosart_error first;
    if (tosart_clcache_check(result, NULL, NULL, &first) != TOSART_OK ||
        tosart_clcache_check_for_mnn(result, NULL, NULL, &first) != TOSART_OK)
        warn_user("%s: %s; `tosart cache check' lists every cause", job->output, first.message);
}

static int edit_output(cache_job *job, tosart_clcache_editor edit) {
    tosart_error error;
    output_check(job->output);
    or_exit(tosart_clcache_edit_file_waiting(job->output, edit, announce_wait, job, &error), &error);
    return 0;
}

static void save(const tosart_clcache *cache, const char *path) {
    tosart_error error;
    output_check(path);
    if (is_json(path))
        save_json(cache, path);
    else
        or_exit(tosart_clcache_save_file_waiting(cache, path, announce_wait, NULL, &error), &error);
}

static tosart_status transform_in_place(void *user, const tosart_clcache *current, const tosart_clcache **edited,
                                        tosart_error *error) {
    const cache_job *job = user;
    (void)error;
    *edited = job->transform(job, current);
    warn_about_mnn(job, *edited);
    return TOSART_OK;
}

/* Writes what `transform` makes of the one input. In place, that is read under the lock, so that no other writer's
 * work is lost. */
static int rewrite(cache_job *job, cache_transform *transform) {
    job->transform = transform;
    if (is_output(job, job->files[0]) && !is_json(job->output))
        return edit_output(job, transform_in_place);
    const tosart_clcache *cache = load(job->files[0]), *edited = transform(job, cache);
    save(edited, job->output);
    warn_about_mnn(job, edited);
    tosart_clcache_release(edited);
    tosart_clcache_release(cache);
    return 0;
}

static int show_action(cache_job *job) {
    const tosart_clcache *cache = load(job->files[0]);
    if (job->json)
        cache_show_json(cache);
    else
        cache_show(job->files[0], cache);
    tosart_clcache_release(cache);
    return 0;
}

static int check_action(cache_job *job) {
    int code = 0;
    for (size_t i = 0; i < job->file_count; i++) {
        const tosart_clcache *cache = load(job->files[i]);
        bool is_sound = tosart_clcache_check(cache, report_about, job->files[i], NULL) == TOSART_OK;
        bool suits_mnn = tosart_clcache_check_for_mnn(cache, report_about, job->files[i], NULL) == TOSART_OK;
        if (is_sound)
            say("%s: sound%s", job->files[i], suits_mnn ? "" : ", but not for MNN");
        if (!is_sound || (job->for_mnn && !suits_mnn))
            code = EXIT_ERROR;
        tosart_clcache_release(cache);
    }
    return code;
}

static tosart_status merge_into(void *user, const tosart_clcache *current, const tosart_clcache **merged,
                                tosart_error *error) {
    const cache_job *job = user;
    const tosart_clcache **caches = allocate(job->file_count + 1, sizeof(const tosart_clcache *));
    size_t count = 0;
    if (current->backends.at || current->tuned.at)
        caches[count++] = convert(job, current, job->output);
    for (size_t i = 0; i < job->file_count; i++) {
        if (is_output(job, job->files[i]))
            continue;
        const tosart_clcache *cache = load(job->files[i]);
        caches[count++] = convert(job, cache, job->files[i]);
        tosart_clcache_release(cache);
    }
    tosart_status status = tosart_clcache_merge(caches, count, merged, error);
    if (status == TOSART_OK)
        warn_about_mnn(job, *merged);
    while (count)
        tosart_clcache_release(caches[--count]);
    free(caches);
    return status;
}

static int merge_action(cache_job *job) {
    if (is_json(job->output))
        die("%s: merge writes a cache, which `tosart cache convert' can turn into JSON", job->output);
    return edit_output(job, merge_into);
}

static size_t count_entries(const tosart_clcache *cache) {
    size_t count = cache->backends.count;
    for (size_t i = 0; i < cache->backends.count; i++)
        count += cache->backends.at[i].programs.count;
    return count;
}

static const tosart_clcache *prune(const cache_job *job, const tosart_clcache *cache) {
    tosart_clcache_prune_options options = {job->device_name, job->driver_version, job->invert,
                                            .keep_tunings = job->binaries};
    const tosart_clcache *pruned;
    tosart_error error;
    if (tosart_clcache_prune(cache, &options, &pruned, &error) != TOSART_OK)
        die("%s: %s; `tosart cache show' lists the backends", job->files[0], error.message);
    if (count_entries(pruned) == count_entries(cache))
        warn_user("%s: there was nothing to drop", job->files[0]);
    if (!job->layout)
        return pruned;
    const tosart_clcache *converted = convert(&(cache_job){.layout = job->layout}, pruned, job->files[0]);
    tosart_clcache_release(pruned);
    return converted;
}

static int prune_action(cache_job *job) {
    if (!job->device_name && !job->driver_version && (!job->binaries || job->invert))
        die("prune needs --device-name, --driver-version or --binaries");
    return rewrite(job, prune);
}

static const tosart_clcache *convert_one(const cache_job *job, const tosart_clcache *cache) {
    return convert(job, cache, job->files[0]);
}

static int convert_action(cache_job *job) {
    return rewrite(job, convert_one);
}

static const action actions[] = {
    {"show", show_action, "j", false},           {"check", check_action, "M", true},
    {"merge", merge_action, "olndm", true},      {"prune", prune_action, "olndbk", false},
    {"convert", convert_action, "olndm", false},
};

static const struct argp_option options[] = {
    {"output", 'o', "OUT", 0, "merge, prune, convert: the file to write", 0},
    {"json", 'j', 0, 0, "show: print JSON", 0},
    {"layout", 'l', "VERSION", 0, "Write what this release of MNN reads, such as 2.9.4", 0},
    {"device-name", 'n', "NAME", 0, "prune: drop this device; else the name for an old cache, or the device to take",
     0},
    {"driver-version", 'd', "TEXT", 0, "The same for a driver version", 0},
    {"model", 'm', "FILE", 0, "For layouts up to 1.2.5: the MNN model whose first bytes lead the file", 0},
    {"binaries", 'b', 0, 0, "prune: drop only the binaries, and keep the tunings", 0},
    {"keep", 'k', 0, 0, "prune: keep the named device or driver, and prune the others", 0},
    {"mnn", 'M', 0, 0, "check: also fail if MNN would discard the file", 0},
    {0},
};

static void choose_action(cache_job *job, struct argp_state *state) {
    for (size_t i = 0; i < LENGTH(actions); i++)
        if (strcmp(actions[i].name, state->argv[state->next]) == 0)
            job->action = &actions[i];
    if (!job->action)
        die("cache has no action '%s'; `tosart cache --help' lists them", state->argv[state->next]);
    job->files = state->argv + state->next + 1;
    job->file_count = (size_t)(state->argc - state->next - 1);
    if (!job->file_count || (job->file_count > 1 && !job->action->takes_many))
        argp_error(state, "%s takes %s", job->action->name, job->action->takes_many ? "one or more files" : "one file");
    const bool given[] = {job->output, job->json,     job->layout, job->device_name, job->driver_version,
                          job->model,  job->binaries, job->invert, job->for_mnn};
    for (size_t i = 0; i < LENGTH(given); i++)
        if (given[i] && !strchr(job->action->keys, options[i].key))
            argp_error(state, "%s does not take --%s", job->action->name, options[i].name);
    if (strchr(job->action->keys, 'o') && !job->output)
        argp_error(state, "%s needs -o OUT", job->action->name);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    cache_job *job = state->input;
    switch (key) {
    case 'o':
        job->output = text;
        break;
    case 'l':
        job->layout = text;
        break;
    case 'n':
        job->device_name = text;
        break;
    case 'd':
        job->driver_version = text;
        break;
    case 'm':
        job->model = text;
        output_protect(text);
        break;
    case 'j':
        job->json = true;
        break;
    case 'b':
        job->binaries = true;
        break;
    case 'k':
        job->invert = true;
        break;
    case 'M':
        job->for_mnn = true;
        break;
    case ARGP_KEY_ARGS:
        choose_action(job, state);
        break;
    case ARGP_KEY_NO_ARGS:
        argp_usage(state);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

int cache_command(int argc, char **argv) {
    static const struct argp parser = {
        options, parse_option, "show FILE\ncheck FILE...\nmerge FILE... -o OUT\nprune FILE -o OUT\nconvert FILE -o OUT",
        .doc = "Work on CLCache files: the compiled programs and tunings of tosart's and MNN's OpenCL back ends."
               "\vA name that ends in .json means the JSON of `flatc --strict-json'. merge keeps what OUT already "
               "holds. A file that is not a cache is never overwritten."};
    cache_job job = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &job);
    return job.action->run(&job);
}
