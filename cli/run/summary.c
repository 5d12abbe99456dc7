/* What `run` prints when it writes no files. */
#include "common/report.h"
#include "run/result.h"

#include <pthread.h>

void summarize_sample(result *output, size_t sample, const void *elements) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    tosart_type type = tosart_value_type(&output->heading.encoding);
    size_t first = sample * output->count;
    if (first < SHOWN_VALUES) {
        size_t room = SHOWN_VALUES - first;
        tosart_to_doubles(type, elements, output->count < room ? output->count : room, output->shown + first);
    }
    tosart_summary part = tosart_summarize(type, elements, output->count, first);
    pthread_mutex_lock(&lock);
    tosart_summary_merge(&output->summary, &part);
    pthread_mutex_unlock(&lock);
}

static void print_heading(const session *job, const result *output) {
    const file_heading *heading = &output->heading;
    short_text kind = tensor_text(
        &(tosart_tensor_info){.type = heading->encoding.type, .rank = heading->rank, .dims = heading->dims});
    short_text meaning = encoding_text(&heading->encoding);
    const char *comma = *meaning.text ? ", " : "";
    if (output->role == ROLE_OUTPUT) {
        say("output %zu: '%s' %s%s%s", output->number, output->tensor.name, kind.text, comma, meaning.text);
        return;
    }
    say("tensor '%s' %s%s%s, from %s", output->tensor.name, kind.text, comma, meaning.text,
        session_producer_name(job, output->number));
    tosart_origin origin = tosart_location_origin(output->tensor.location);
    if (*origin.text)
        say("  location: %s", origin.text);
}

void print_summary(const session *job, const result *output) {
    print_heading(job, output);
    const tosart_summary *total = &output->summary;
    size_t count = output->count * output->heading.samples;
    int digits = tosart_type_describe(output->heading.encoding.type).is_integer ? 19 : 6;
    if (total->finite)
        say("  min %.*g, max %.*g at index %zu, mean %g", digits, total->least, digits, total->most, total->most_at,
            total->sum / (double)total->finite);
    if (total->finite < count)
        say("  %zu NaN, %zu infinite", total->nans, total->infinities);
    printf("  values:");
    for (size_t i = 0; i < count && i < SHOWN_VALUES; i++)
        printf(" %.*g", digits, output->shown[i]);
    puts(count > SHOWN_VALUES ? " ..." : "");
}
