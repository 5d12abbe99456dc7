/* Runs random graphs against the oracle. Runs happen in child processes, so that a crash or a hang shrinks too. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "random_graphs/generator.h"
#include "random_graphs/trial.h"

enum { SECONDS_FOR_A_GRAPH = 300, MOST_FAILURES = 10 };

/* Shared with the children. */
typedef struct campaign {
    long seed, end, operators, unpredictable;
    const char *device, *failures, *export;
} campaign;

static trial generate(const campaign *c) {
    random_source random = {(uint64_t)c->seed};
    random.state = random_bits(&random);
    trial t = {.seed = c->seed, .g = graph_begin(&random), .device = c->device};
    t.verdict = generate_graph(&t.g, &t.expected);
    t.g.random = NULL;
    return t;
}

static bool succeeds_in_child(bool (*work)(void *), void *argument, bool quietly) {
    pid_t child = fork();
    if (!child) {
        if (quietly) {
            close(STDOUT_FILENO);
            close(STDERR_FILENO);
        }
        exit(work(argument) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot run a child process");
    if (WIFSIGNALED(status) && !quietly)
        printf("%s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static bool passes_in_time(void *t) {
    alarm(SECONDS_FOR_A_GRAPH);
    return trial_passes(t);
}

static bool fails(trial *t) {
    return !succeeds_in_child(passes_in_time, t, true);
}

/* Stops at the first seed that fails. */
static bool run_seeds(void *argument) {
    for (campaign *c = argument; c->seed < c->end; c->seed++) {
        trial t = generate(c);
        const ir_nodes *nodes = &t.g.graph->main->nodes;
        for (int n = 0; n < nodes->count; n++)
            c->operators += nodes->at[n]->inputs.count > 0;
        if (c->export)
            write_case(&t, c->export, true);
        bool passed = c->export || passes_in_time(&t);
        c->unpredictable += t.verdict == UNPREDICTABLE || t.wild_verdict == UNPREDICTABLE;
        tosart_model_release(t.g.model);
        if (!passed)
            return false;
    }
    return true;
}

static void print_nodes(const ir_block *block) {
    for (int n = 0; n < block->nodes.count; n++) {
        const ir_node *node = block->nodes.at[n];
        if (!node->inputs.count)
            continue;
        printf("    %s %s = %s", RESULT(node)->name, ir_spell(RESULT(node)).text, tosart_op_name(node->op));
        for (int i = 0; i < node->inputs.count; i++)
            printf(" %s:%s", node->inputs.at[i]->data ? "const" : node->inputs.at[i]->name,
                   ir_spell(node->inputs.at[i]).text);
        putchar('\n');
    }
}

static void report_failure(const campaign *c) {
    trial t = generate(c);
    shrink(&t, fails);
    printf("FAILED --seed %ld, which shrinks to %s/%ld:\n", c->seed, c->failures, c->seed);
    print_nodes(t.g.graph->main);
    succeeds_in_child(passes_in_time, &t, false);
    write_case(&t, c->failures, false);
    tosart_model_release(t.g.model);
}

static const char usage[] = "Usage: random_graphs [OPTION...]\n"
                            "  --seed=N           The first seed (0)\n"
                            "  --graphs=N         How many graphs (1000)\n"
                            "  --device=DEVICE    cpu (the default: every level), reference or opencl\n"
                            "  --output=DIR       Where failures go, shrunk (failed_graphs)\n"
                            "  --export=DIR       Write the graphs for Arm's model, instead of running them\n";

static void read_options(int argc, char **argv, campaign *c) {
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},
        {"graphs", required_argument, NULL, 'n'},
        {"device", required_argument, NULL, 'd'},
        {"output", required_argument, NULL, 'o'},
        {"export", required_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int key; (key = getopt_long(argc, argv, "s:n:d:o:e:h", options, NULL)) != -1;) {
        switch (key) {
        case 's':
            c->seed = strtol(optarg, NULL, 10);
            break;
        case 'n':
            c->end = strtol(optarg, NULL, 10);
            break;
        case 'd':
            c->device = optarg;
            break;
        case 'o':
            c->failures = optarg;
            break;
        case 'e':
            c->export = optarg;
            break;
        default:
            fputs(usage, stdout);
            exit(key != 'h');
        }
    }
}

int main(int argc, char **argv) {
    campaign *c = mmap(NULL, sizeof *c, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (c == MAP_FAILED)
        err(EXIT_FAILURE, "cannot share memory");
    *c = (campaign){.end = 1000, .device = "cpu", .failures = "failed_graphs"};
    read_options(argc, argv, c);
    setvbuf(stdout, NULL, _IOLBF, 0);
    long first = c->seed, failed = 0;
    for (c->end += first; failed < MOST_FAILURES && !succeeds_in_child(run_seeds, c, false); c->seed++) {
        failed++;
        if (c->export || c->seed == c->end)
            break;
        report_failure(c);
    }
    printf("%ld graphs of %ld operators, %ld with a broken REQUIRE: %ld failed\n", c->seed - first, c->operators,
           c->unpredictable, failed);
    return failed || c->seed == first ? EXIT_FAILURE : EXIT_SUCCESS;
}
