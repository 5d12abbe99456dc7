/* Which of the user's arrays goes to which input. */
#include "common/report.h"
#include "session/session.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_LISTED_MEMBERS 12

typedef struct member_choice {
    array_file *file;
    size_t index;
} member_choice;

typedef struct member_list {
    member_choice *items;
    size_t count;
} member_list;

typedef struct binding {
    session *job;
    name_index inputs, paths;
    size_t bound;
    member_list unnamed;  /* for the remaining inputs, in order */
    size_t whole_files;   /* how many of them the user named one by one */
    member_list left_out; /* members of .npz files that no input has a use for */
} binding;

static void add_member(member_list *list, array_file *file, size_t index) {
    list->items = grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = (member_choice){file, index};
}

static void assign(binding *self, size_t input, const array_file *file, const npy_array *array) {
    session *job = self->job;
    input_source *source = &job->sources[input];
    if (source->file)
        die("%s: input '%s' is given twice: by %s and by %s", job->model_path,
            tosart_model_input(job->model, input).name, source->array.origin, array->origin);
    *source = (input_source){.file = file, .array = *array};
    self->bound++;
}

static array_file *open_once(binding *self, const char *path) {
    session *job = self->job;
    size_t index = job->file_count;
    if (!name_index_find(&self->paths, path, &index)) {
        job->files[job->file_count++] = array_file_open(path);
        name_index_add(&self->paths, path, index);
    }
    return job->files[index];
}

/* Takes FILE.npz[MEMBER] apart, unless a file has that whole name. */
static bool choose_member(binding *self, const char *text, member_choice *choice) {
    const char *bracket = strcasestr(text, ".npz[");
    if (!bracket || text[strlen(text) - 1] != ']' || access(text, F_OK) == 0)
        return false;
    bracket += strlen(".npz");
    char *path = format_text("%.*s", (int)(bracket - text), text);
    char *name = format_text("%.*s", (int)strlen(bracket) - 2, bracket + 1);
    choice->file = open_once(self, path);
    if (!name_index_find(&choice->file->names, name, &choice->index))
        die("%s: none of its arrays is named '%s'", path, name);
    free(name);
    free(path);
    return true;
}

/* numpy.savez calls the arrays that it gets without names arr_0, arr_1 and so on. */
static bool is_positional(const char *name) {
    return strncmp(name, "arr_", 4) == 0 && name[4] && strspn(name + 4, "0123456789") == strlen(name + 4);
}

static void bind_members(binding *self, array_file *file) {
    for (size_t i = 0; i < file->count; i++) {
        const char *name = file->members[i].name;
        size_t input = 0;
        if (name && name_index_find(&self->inputs, name, &input)) {
            assign(self, input, file, array_file_member(file, i));
        } else if (!name || file->count == 1 || is_positional(name)) {
            add_member(&self->unnamed, file, i);
            self->whole_files += file->count == 1;
        } else {
            add_member(&self->left_out, file, i);
        }
    }
}

static void bind_argument(binding *self, const char *argument) {
    const session *job = self->job;
    size_t input = 0;
    const char *path = NULL;
    bool is_named = split_input_name(&self->inputs, argument, &input, &path);
    member_choice choice;
    if (choose_member(self, path, &choice)) {
        if (is_named) {
            assign(self, input, choice.file, array_file_member(choice.file, choice.index));
        } else {
            add_member(&self->unnamed, choice.file, choice.index);
            self->whole_files++;
        }
    } else if (is_named) {
        array_file *file = open_once(self, path);
        assign(self, input, file, array_file_pick(file, tosart_model_input(job->model, input).name));
    } else if (strchr(argument, '=') && access(argument, F_OK) != 0) {
        die("%s is no file, and %s has no input of that name; its inputs are: %s", argument, job->model_path,
            describe_inputs(job->model));
    } else {
        bind_members(self, open_once(self, path));
    }
}

static void mention_left_out(const member_list *members) {
    for (size_t i = 0; i < members->count && i < MAX_LISTED_MEMBERS; i++) {
        const char *origin = members->items[i].file->members[members->items[i].index].origin;
        warn_user("warning: %s is left out: the model has no input of that name; to use it, pass '%s'", origin, origin);
    }
}

static void bind_unnamed(binding *self) {
    session *job = self->job;
    /* Once every input has its array by name, arr_0 is one more member that none uses. */
    bool all_named = self->bound == job->input_count;
    size_t given = self->bound + (all_named ? self->whole_files : self->unnamed.count);
    if (given < job->input_count)
        mention_left_out(&self->left_out);
    if (given > job->input_count || (given < job->input_count && !job->random_inputs))
        die("%s: the model expects %zu input%s, but %zu %s given; its inputs are: %s", job->model_path,
            job->input_count, job->input_count == 1 ? "" : "s", given, given == 1 ? "was" : "were",
            describe_inputs(job->model));
    for (size_t input = 0, next = 0; input < job->input_count && next < self->unnamed.count; input++) {
        if (job->sources[input].file)
            continue;
        member_choice choice = self->unnamed.items[next++];
        assign(self, input, choice.file, array_file_member(choice.file, choice.index));
    }
}

void session_bind_inputs(session *job) {
    job->sources = allocate(job->input_count, sizeof *job->sources);
    job->files = allocate(job->arguments.count, sizeof(array_file *));
    binding self = {.job = job, .inputs = index_inputs(job->model)};
    for (size_t i = 0; i < job->arguments.count; i++)
        bind_argument(&self, job->arguments.items[i]);
    bind_unnamed(&self);
    name_index_release(&self.inputs);
    name_index_release(&self.paths);
    free(self.unnamed.items);
    free(self.left_out.items);
    session_find_shapes(job);
}
