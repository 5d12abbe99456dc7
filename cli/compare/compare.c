#include "compare/compare.h"

#include "commands.h"
#include "common/options.h"

#include <stdlib.h>
#include <string.h>

typedef struct comparison {
    const char *paths[2];
    compare_rules rules;
    json_t *arrays; /* NULL unless JSON is wanted */
    size_t pairs, differing, unpaired;
    char *first; /* the name of the first pair that differs */
} comparison;

enum { KEY_JSON = 256, KEY_TOLERANCE, KEY_SCALE, KEY_ZERO_POINT, KEY_TYPE };

static tosart_type type_named(const char *name) {
    for (tosart_type type = TOSART_BOOL; name && type <= TOSART_FP64; type++) {
        if (tosart_type_size(type) && strcmp(name, tosart_type_name(type)) == 0)
            return type;
    }
    return TOSART_TYPE_UNKNOWN;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    comparison *self = state->input;
    switch (key) {
    case KEY_JSON:
        self->arrays = self->arrays ? self->arrays : json_array();
        return 0;
    case KEY_TOLERANCE:
        self->rules.tolerance = parse_real("--tolerance", text);
        return 0;
    case KEY_SCALE:
        self->rules.scale = parse_real("--scale", text);
        return 0;
    case KEY_ZERO_POINT:
        self->rules.zero_point = (double)parse_integer("--zero-point", text, INT32_MIN, INT32_MAX);
        return 0;
    case KEY_TYPE:
        self->rules.opaque_type = type_named(text);
        if (self->rules.opaque_type == TOSART_TYPE_UNKNOWN)
            fail("--type takes a type such as bf16 or fp8e5m2, not '%s'", text);
        return 0;
    case ARGP_KEY_ARG:
        self->paths[state->arg_num > 0] = text;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 2)
            argp_error(state, "two files or two folders are needed");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const char *text_field(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Indices and finite values are already JSON; NaN and infinity stay text. */
static json_t *parsed(const short_text *text) {
    json_t *value = json_loads(text->text, JSON_DECODE_ANY, NULL);
    return value ? value : json_string(text->text);
}

static json_t *difference_json(const char *name, const difference *found, const json_t *tensor) {
    json_t *entry = json_pack("{so ss* ss* ss ss sb}", "name", json_text(name), "tensor", text_field(tensor, "name"),
                              "location", text_field(tensor, "location"), "a", found->kinds[0].text, "b",
                              found->kinds[1].text, "equal", found->same_shape && found->differing == 0);
    if (found->same_shape)
        json_object_update_new(entry,
                               json_pack("{sI sI so so}", "count", (json_int_t)found->count, "differing",
                                         (json_int_t)found->differing, "largest_error",
                                         json_finite(found->largest_error), "sqnr_db", json_finite(found->sqnr)));
    if (found->differing)
        json_object_set_new(entry, "first",
                            json_pack("{so so so}", "index", parsed(&found->first_index), "a",
                                      parsed(&found->first_values[0]), "b", parsed(&found->first_values[1])));
    return entry;
}

static void print_difference(const char *name, const difference *found, const json_t *tensor) {
    if (!found->same_shape) {
        say("%s: the shapes differ: %s against %s", name, found->kinds[0].text, found->kinds[1].text);
        return;
    }
    if (found->largest_error == 0) {
        say("%s: all %zu values are equal", name, found->count);
        return;
    }
    if (found->differing) {
        say("%s: %zu of %zu values differ (%.3g%%)", name, found->differing, found->count,
            100.0 * (double)found->differing / (double)found->count);
        say("  first at %s: %s against %s", found->first_index.text, found->first_values[0].text,
            found->first_values[1].text);
    } else {
        say("%s: all %zu values are within the tolerance", name, found->count);
    }
    say("  largest error %.9g at %s; SQNR %.2f dB", found->largest_error, found->largest_index.text, found->sqnr);
    if (text_field(tensor, "operator"))
        say("  from %s%s%s", text_field(tensor, "operator"), text_field(tensor, "location") ? " at " : "",
            text_field(tensor, "location") ? text_field(tensor, "location") : "");
}

static void report_unpaired(comparison *self, const char *name, const char *path) {
    self->unpaired++;
    if (self->arrays)
        json_array_append_new(self->arrays,
                              json_pack("{so sb so}", "name", json_text(name), "equal", 0, "only_in", json_text(path)));
    else
        say("%s: only in %s", name, path);
}

static void receive_pair(void *user, const char *name, const npy_array *const arrays[2], const json_t *tensor) {
    comparison *self = user;
    if (!arrays[0] || !arrays[1]) {
        report_unpaired(self, name, self->paths[!arrays[0]]);
        return;
    }
    compare_rules rules = self->rules;
    if (tensor)
        rules.opaque_type = type_named(text_field(tensor, "type"));
    difference found = compare_arrays(arrays[0], arrays[1], &rules);
    self->pairs++;
    if ((!found.same_shape || found.differing) && self->differing++ == 0)
        self->first = format_text("%s", name);
    if (self->arrays)
        json_array_append_new(self->arrays, difference_json(name, &found, tensor));
    else
        print_difference(name, &found, tensor);
}

int compare_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"tolerance", KEY_TOLERANCE, "SHARE", 0, "Allow errors up to this share of A's largest value, such as 1e-4", 0},
        {"scale", KEY_SCALE, "S", 0, "Read integers that are compared with floats as (value - Z) * S", 0},
        {"zero-point", KEY_ZERO_POINT, "Z", 0, "See --scale", 0},
        {"type", KEY_TYPE, "TYPE", 0, "What opaque or unsigned items are, such as fp8e5m2", 0},
        {"json", KEY_JSON, 0, 0, "Print JSON", 0},
        {0},
    };
    static const struct argp parser = {
        options, parse_option, "A B",
        .doc =
            "Compare two .npy or .npz files, or the .npy files of two folders, with A as the reference. Exits with 0 "
            "if they match, 1 if they differ and 2 on an error."};
    comparison self = {.rules.scale = 1};
    argp_parse(&parser, argc, argv, 0, NULL, &self);
    pair_arrays(self.paths, receive_pair, &self);
    if (self.pairs == 0)
        fail("%s and %s have no array's name in common", self.paths[0], self.paths[1]);

    bool equal = self.differing + self.unpaired == 0;
    if (self.arrays)
        print_json(json_pack("{sb so? so}", "equal", equal, "first", self.first ? json_text(self.first) : NULL,
                             "arrays", self.arrays));
    else if (self.pairs > 1 && self.first)
        say("%zu of %zu arrays differ; the first is %s", self.differing, self.pairs, self.first);
    free(self.first);
    return equal ? 0 : EXIT_DIFFERENT;
}
