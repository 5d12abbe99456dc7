/* Reads a handwritten digit with an int8 model: classify examples/digits/model.tosa < examples/digits/image.txt */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tosart/tosart.h>

enum { SIDE = 8, CLASSES = 10 };

static tosart_error error;

static void check(tosart_status status) {
    if (status != TOSART_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/* Pixels run from 0 to 16. The input's scale and zero point come from the exporter: a .tosa file has neither. */
static bool read_image(int8_t *image) {
    for (int i = 0, pixel; i < SIDE * SIDE; i++) {
        if (scanf("%2d", &pixel) != 1 || pixel < 0 || pixel > 16)
            return false;
        image[i] = (int8_t)(15 * pixel - 128);
        printf("%c%c%s", " .+#"[pixel / 5], " .+#"[pixel / 5], i % SIDE == SIDE - 1 ? "\n" : "");
    }
    return true;
}

static double microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)(now.tv_sec % 86400) * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
    int8_t image[SIDE * SIDE], scores[CLASSES];
    if (argc != 2 || !read_image(image)) {
        fputs("Usage: classify MODEL < IMAGE, where IMAGE holds 64 numbers from 0 to 16\n", stderr);
        return 1;
    }

    tosart_model *model;
    tosart_program *program;
    tosart_context *context;
    check(tosart_model_load_file(argv[1], NULL, &model, &error));
    check(tosart_program_create(model, NULL, &program, &error));
    check(tosart_context_create(program, 1, &context, &error));
    if (tosart_program_input_count(program) != 1 || tosart_program_input(program, 0).bytes != sizeof image ||
        tosart_program_output_count(program) != 1 || tosart_program_output(program, 0).bytes != sizeof scores) {
        fprintf(stderr, "%s is not a model from 8x8 pixels to 10 scores\n", argv[1]);
        return 1;
    }

    double start = microseconds();
    check(tosart_context_run(context, (const void *[]){image}, (void *[]){scores}, &error));
    double time = microseconds() - start;

    int best = 0;
    for (int digit = 1; digit < CLASSES; digit++)
        best = scores[digit] > scores[best] ? digit : best;
    printf("This is a %d. It took %.1f microseconds on %s.\n", best, time, tosart_program_describe(program).device);

    tosart_context_release(context);
    tosart_program_release(program);
    tosart_model_release(model);
    return 0;
}
