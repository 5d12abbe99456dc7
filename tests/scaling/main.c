/* Measures how loading and planning grow from 10,000 to 100,000 operators: scaling [FORM] */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tosart/graph.h>
#include <unistd.h>

#include "base/numbers.h"
#include "os/process.h"
#include "support/graph.h"

enum { SMALL = 10000, LARGE = 10 * SMALL, ROUNDS = 5, BOUND = 15 };

/* Each form adds about `count` operators after `x`, and returns the last result. */
#define IMAGE SHAPE(1, 4, 4, 8)
#define APPLY(g, name, ...) RESULT(OP(g, name, TOSART_INT32, IMAGE, __VA_ARGS__))

static ir_tensor *elementwise(test_graph *g, ir_tensor *x, int count) {
    ir_tensor *y = x;
    for (int i = 0; i < count; i += 2)
        y = APPLY(g, ADD, APPLY(g, ABS, y), x);
    return y;
}

static ir_tensor *convolutions(test_graph *g, ir_tensor *x, int count) {
    while (g->block->nodes.count < count) {
        ir_tensor *input = graph_rescale(g, x, TOSART_INT8, 0.01, true), *zero = graph_scalar(g, TOSART_INT8, 0);
        ir_tensor *weights = graph_constant(g, TOSART_INT8, SHAPE(8, 3, 3, 8), -9, 9);
        x = APPLY(g, CONV2D, input, weights, graph_constant(g, TOSART_INT32, SHAPE(8), -99, 99), zero, zero);
        x->producer->attrs = (ir_attrs){
            .pad = INTS(g, 1, 1, 1, 1), .stride = INTS(g, 1, 1), .dilation = INTS(g, 1, 1), .acc_type = TOSART_INT32};
    }
    return x;
}

static ir_tensor *layouts(test_graph *g, ir_tensor *x, int count) {
    ir_tensor *start = graph_shape(g, SHAPE(0, 0, 0, 3)), *size = graph_shape(g, IMAGE);
    for (int i = 0; i < count; i += 4) {
        ir_node *both = OP(g, CONCAT, TOSART_INT32, SHAPE(1, 4, 4, 16), x, graph_transpose(g, x, INTS(g, 0, 2, 1, 3)));
        both->attrs.axis = 3;
        x = APPLY(g, ABS, APPLY(g, SLICE, RESULT(both), start, size));
    }
    return x;
}

static ir_tensor *all_outputs(test_graph *g, ir_tensor *x, int count) {
    for (int i = 0; i < count; i++) {
        graph_output(g, x);
        x = APPLY(g, BITWISE_NOT, x);
    }
    return x;
}

static ir_tensor *one_concat(test_graph *g, ir_tensor *x, int count) {
    ir_tensor **parts = NEW_ARRAY(&g->graph->memory, ir_tensor *, count);
    for (int i = 0; i < count; i++)
        x = parts[i] = APPLY(g, BITWISE_NOT, x);
    return RESULT(graph_op(g, TOSART_OP_CONCAT, TOSART_INT32, SHAPE(count, 4, 4, 8), count, parts));
}

static ir_tensor *long_skips(test_graph *g, ir_tensor *x, int count) {
    for (int i = 0; i < count / 2; i++)
        x = APPLY(g, BITWISE_NOT, x);
    for (int i = count / 2 - 1; i >= 0; i--)
        x = APPLY(g, BITWISE_XOR, x, RESULT(g->block->nodes.at[i]));
    return x;
}

static ir_tensor *branches(test_graph *g, ir_tensor *x, int count) {
    ir_tensor *condition = graph_input(g, TOSART_BOOL, SHAPE(1), 0, 1);
    for (int i = 0; i < count; i += 3) {
        ir_node *choice = OP(g, COND_IF, TOSART_INT32, IMAGE, condition);
        for (int side = 0; side < 2; side++) {
            const char *name = arena_printf(&g->graph->memory, "%d.%d", i, side);
            g->block = choice->attrs.blocks[side] = ir_add_block(g->graph, name, name);
            graph_output(g, APPLY(g, ABS, x));
        }
        g->block = g->graph->main;
        x = RESULT(choice);
    }
    return x;
}

static const struct form {
    const char *name;
    ir_tensor *(*add)(test_graph *g, ir_tensor *x, int count);
} forms[] = {{"elementwise", elementwise}, {"convolutions", convolutions}, {"layouts", layouts},
             {"all_outputs", all_outputs}, {"one_concat", one_concat},     {"long_skips", long_skips},
             {"branches", branches}};

static tosart_error error;

static void must(tosart_status status) {
    if (status != TOSART_OK)
        errx(EXIT_FAILURE, "%s", error.message);
}

typedef struct trial {
    const struct form *form;
    int count;
    char path[sizeof "/tmp/tosart-scaling-XXXXXX"];
    double seconds; /* the least so far */
} trial;

static void write_model(trial *t) {
    test_graph g = graph_begin(&(random_source){1});
    graph_output(&g, t->form->add(&g, graph_input(&g, TOSART_INT32, IMAGE, 0, 0), t->count));
    must(tosart_model_save_file(g.model, t->path, NULL, &error));
}

static void load_and_plan(trial *t) {
    tosart_model *model;
    tosart_program *program;
    double start = os_seconds();
    must(tosart_model_load_file(t->path, NULL, &model, &error));
    must(tosart_program_create(model, NULL, &program, &error));
    t->seconds = fmin(t->seconds, os_seconds() - start);
}

/* So that no round finds memory that an earlier one has warmed. */
static void in_new_process(void (*work)(trial *), trial *t) {
    pid_t child = fork();
    if (!child) {
        work(t);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status)
        errx(EXIT_FAILURE, "%s failed with %d operators", t->form->name, t->count);
}

/* The two sizes take turns, so that both meet the same noise. */
static double measure(trial pair[2], const struct form *form) {
    for (int i = 0; i < 2; i++) {
        pair[i] = (trial){form, i ? LARGE : SMALL, "/tmp/tosart-scaling-XXXXXX", INFINITY};
        if (close(mkstemp(pair[i].path)))
            err(EXIT_FAILURE, "%s", pair[i].path);
        in_new_process(write_model, &pair[i]);
    }
    for (int i = 0; i < 2 * ROUNDS; i++)
        in_new_process(load_and_plan, &pair[i % 2]);
    for (int i = 0; i < 2; i++)
        unlink(pair[i].path);
    double ratio = pair[1].seconds / pair[0].seconds;
    printf("%-14s%7.1f ms%8.1f ms%6.1f times\n", form->name, 1e3 * pair[0].seconds, 1e3 * pair[1].seconds, ratio);
    return ratio;
}

int main(int argc, char **argv) {
    trial *pair = mmap(NULL, 2 * sizeof *pair, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pair == MAP_FAILED)
        err(EXIT_FAILURE, "cannot share memory");
    double worst = 0;
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (argc < 2 || !strcmp(argv[1], form->name))
            worst = fmax(worst, measure(pair, form));
    if (worst == 0)
        errx(EXIT_FAILURE, "no form is called '%s'", argv[1]);
    if (worst > BOUND)
        errx(EXIT_FAILURE, "it should be at most %d times", BOUND);
    return EXIT_SUCCESS;
}
