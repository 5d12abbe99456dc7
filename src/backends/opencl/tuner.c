#include "backends/opencl/tuner.h"

#include <math.h>
#include <stdlib.h>

#include "backends/opencl/family.h"
#include "base/numbers.h"
#include "os/process.h"

/* How far a search went. A cache holds it after the knobs. */
typedef enum search_depth { UNSEARCHED, SEARCHED_FAST, SEARCHED_FULL } search_depth;

static const struct search_rules {
    double seconds;      /* the default budget */
    double least_kernel; /* seconds: a faster kernel is left alone */
    int reach;           /* places along a knob's list in one move */
} rules_for[] = {[SEARCHED_FAST] = {10, 30e-6, 1}, [SEARCHED_FULL] = {300, 0, 2}};

/* A candidate wins only by more than the noise of a race. */
static const double WINNING_RATIO = 0.95;
static const double CHECKPOINT_SECONDS = 3; /* against being killed */

/* Steps that differ only in their data are one problem. */
typedef struct problem {
    const kernel_task *task;
    const char *key, *source_hash;
    int steps;
    tiling tiles;
    search_depth depth;
    double seconds; /* of one step; 0 if not measured */
} problem;

typedef struct tuner {
    workbench *bench;
    kernel_cache *cache;
    search_depth depth;
    LIST(problem *) open;
    bool interrupted;
} tuner;

static void read_tuning(const kernel_cache *cache, problem *p) {
    const tosart_clcache_tuning *entry = cache_find_tuning(cache, p->key, p->source_hash);
    if (!entry)
        return;
    tiling tiles = {{0}};
    bool whole = entry->local_size.count == KNOB_COUNT + 1 && entry->local_size.at[KNOB_COUNT] <= SEARCHED_FULL;
    for (knob k = 0; k < KNOB_COUNT && whole; k++)
        tiles.of[k] = (int)min64(entry->local_size.at[k], INT32_MAX);
    if (!whole || !task_allows(p->task, &tiles)) {
        warn_caller(cache->options, "%s: tuning '%s' has sizes that do not fit; ignoring it", cache->path, p->key);
        return;
    }
    p->tiles = tiles;
    p->depth = (search_depth)entry->local_size.at[KNOB_COUNT];
}

static void write_tuning(kernel_cache *cache, const problem *p) {
    uint32_t size[] = {(uint32_t)rows_of(p->task), (uint32_t)columns_of(p->task)};
    uint32_t *knobs = NEW_ARRAY(cache->memory, uint32_t, KNOB_COUNT + 1);
    for (knob k = 0; k < KNOB_COUNT; k++)
        knobs[k] = (uint32_t)p->tiles.of[k];
    knobs[KNOB_COUNT] = p->depth;
    PUSH(cache->memory, cache->new_tunings,
         (tosart_clcache_tuning){.key = p->key,
                                 .global_size = {arena_copy(cache->memory, size, sizeof size), COUNT_OF(size)},
                                 .local_size = {knobs, KNOB_COUNT + 1},
                                 .time_cost = (uint32_t)fmin(ceil(p->seconds * 1e6), UINT32_MAX),
                                 .name = p->key,
                                 .md5 = p->source_hash});
}

static problem *problem_of(tuner *t, name_map *problems, const kernel_task *task) {
    arena *scratch = t->bench->scratch, *memory = arena_child(scratch);
    tiling plainest = tiling_plainest();
    const kernel_source *source = task_write(memory, task, &plainest);
    const char *key = name_of_tuning(scratch, source);
    problem *p = names_find(problems, key);
    if (!p) {
        p = NEW(scratch, problem);
        *p = (problem){task, key, hash_of_source(scratch, source), .tiles = task_first_tiling(task)};
        names_put(scratch, problems, key, p);
        read_tuning(t->cache, p);
        if (p->depth < t->depth)
            PUSH(scratch, t->open, p);
    }
    arena_release(memory);
    p->steps++;
    return p;
}

static bool may_go_on(tuner *t) {
    t->interrupted = t->interrupted || !cache_may_go_on(t->cache);
    return !t->interrupted;
}

/* The search starts from the largest part of the first tiling that the driver takes. */
static tosart_status measure(tuner *t, problem *p, tosart_error *error) {
    trial contest = trial_begin(t->bench, p->task);
    entrant only;
    TRY(trial_enter_within(&contest, p->tiles, &only, &(tosart_error){0}, error));
    TRY(trial_race(&contest, &only, 1, error));
    p->seconds = only.seconds;
    p->tiles = only.tiles;
    arena_release(contest.memory);
    return TOSART_OK;
}

#define NO_KNOB KNOB_COUNT

/* Each moves one knob up its list and another down, or only one of them. Those most likely to gain come first. */
static const struct move {
    knob up, down;
} moves[] = {
    {KNOB_QUADS, NO_KNOB},
    {KNOB_DOWNWARDS, NO_KNOB},
    {NO_KNOB, KNOB_DOWNWARDS},
    {KNOB_TILE_ROWS, NO_KNOB},
    {NO_KNOB, KNOB_TILE_ROWS},
    {KNOB_TILE_VECTORS, NO_KNOB},
    {NO_KNOB, KNOB_TILE_VECTORS},
    {KNOB_GROUP_X, NO_KNOB},
    {KNOB_GROUP_Y, NO_KNOB},
    {KNOB_STAGED, NO_KNOB},
    {KNOB_LANES, NO_KNOB},
    {NO_KNOB, KNOB_LANES},
    {KNOB_TILE_ROWS, KNOB_TILE_VECTORS},
    {KNOB_TILE_VECTORS, KNOB_TILE_ROWS},
    {KNOB_GROUP_X, KNOB_GROUP_Y},
    {KNOB_GROUP_Y, KNOB_GROUP_X},
    {NO_KNOB, KNOB_GROUP_X},
    {NO_KNOB, KNOB_GROUP_Y},
    {NO_KNOB, KNOB_QUADS},
    {NO_KNOB, KNOB_STAGED},
};

typedef LIST(tiling) tiling_list;

/* Finds a neighbour of the problem's tiling that is not yet in `tried`, going on from move `*next`. */
static bool next_candidate(tuner *t, const problem *p, tiling_list *tried, int *next, tiling *candidate) {
    int count = COUNT_OF(moves) * rules_for[t->depth].reach;
    for (int i = 0; i < count; i++, *next = (*next + 1) % count) {
        struct move move = moves[*next % COUNT_OF(moves)];
        int places = *next / COUNT_OF(moves) + 1;
        *candidate = p->tiles;
        if (move.up != NO_KNOB)
            candidate->of[move.up] = knob_move(move.up, candidate->of[move.up], places);
        if (move.down != NO_KNOB)
            candidate->of[move.down] = knob_move(move.down, candidate->of[move.down], -places);
        bool is_new = task_allows(p->task, candidate);
        for (int j = 0; j < tried->count && is_new; j++)
            is_new = !tiling_equal(candidate, &tried->at[j]);
        if (is_new) {
            PUSH(t->bench->scratch, *tried, *candidate);
            return true;
        }
    }
    return false;
}

/* A win counts only if a second race repeats it. A kernel that the driver refuses just loses. */
static tosart_status challenge(tuner *t, trial *contest, const entrant *champion, const tiling *candidate,
                               entrant *challenger, bool *wins, tosart_error *error) {
    tosart_status status = trial_enter(contest, candidate, challenger, error);
    if (status == TOSART_MISMATCH)
        warn_caller(t->cache->options, "%s: kernel '%s' gives another result; it is not used",
                    contest->task->step.operators, challenger->built->name);
    *wins = status == TOSART_OK;
    for (int race = 0; race < 2 && *wins; race++) {
        entrant pair[] = {*champion, *challenger};
        TRY(trial_race(contest, pair, COUNT_OF(pair), error));
        *wins = pair[1].seconds < WINNING_RATIO * pair[0].seconds;
        challenger->seconds = pair[1].seconds;
    }
    return queue_has_failed(t->bench->queue) ? status : TOSART_OK;
}

/* Climbs from the problem's tiling until no neighbour is faster. */
static tosart_status search(tuner *t, problem *p, double deadline, tosart_error *error) {
    trial contest = trial_begin(t->bench, p->task);
    entrant champion;
    tiling_list tried = {0};
    tiling candidate;
    PUSH(t->bench->scratch, tried, p->tiles);
    TRY(trial_enter(&contest, &p->tiles, &champion, error));
    for (int next = 0; may_go_on(t) && next_candidate(t, p, &tried, &next, &candidate);) {
        entrant challenger;
        bool wins;
        TRY(challenge(t, &contest, &champion, &candidate, &challenger, &wins, error));
        entrant_drop(wins ? &champion : &challenger);
        if (wins) {
            champion = challenger;
            p->tiles = candidate;
            p->seconds = challenger.seconds;
        }
        if (os_seconds() >= deadline)
            break;
    }
    arena_release(contest.memory);
    return TOSART_OK;
}

static double cost_of(const problem *p) {
    return p->seconds * p->steps;
}

static int by_falling_cost(const void *left, const void *right) {
    double a = cost_of(*(problem *const *)left), b = cost_of(*(problem *const *)right);
    return (a < b) - (a > b);
}

/* Each problem gets a share of the budget that is left, by its share of the run. */
static tosart_status search_all(tuner *t, tosart_error *error) {
    const struct search_rules *rules = &rules_for[t->depth];
    double cost_left = 0;
    t->cache->total = 2 * (size_t)t->open.count; /* each is measured, and then searched */
    for (int i = 0; i < t->open.count && may_go_on(t); i++, t->cache->done++) {
        TRY(within_step(&t->open.at[i]->task->step, measure(t, t->open.at[i], error), error));
        cost_left += cost_of(t->open.at[i]);
    }
    qsort(t->open.at, (size_t)t->open.count, sizeof(problem *), by_falling_cost);
    double saved = os_seconds(), budget = t->cache->options->tune_seconds;
    if (budget == 0)
        budget = rules->seconds;
    double end = saved + budget;
    for (int i = 0; i < t->open.count && may_go_on(t); i++, t->cache->done++) {
        problem *p = t->open.at[i];
        double now = os_seconds(), cost = cost_of(p);
        if (now < end && p->seconds > rules->least_kernel)
            TRY(within_step(&p->task->step, search(t, p, now + (end - now) * cost / cost_left, error), error));
        cost_left -= cost;
        if (!t->interrupted)
            p->depth = t->depth;
        write_tuning(t->cache, p);
        if (t->interrupted || os_seconds() > saved + CHECKPOINT_SECONDS) {
            cache_save(t->cache);
            saved = os_seconds();
        }
    }
    may_go_on(t);
    return TOSART_OK;
}

tosart_status tuner_choose(workbench *bench, const kernel_task *tasks, int count, tiling *chosen, tosart_error *error) {
    static const search_depth depth_for[] = {
        [TOSART_TUNE_OFF] = UNSEARCHED, [TOSART_TUNE_FAST] = SEARCHED_FAST, [TOSART_TUNE_FULL] = SEARCHED_FULL};
    kernel_cache *cache = bench->compiler.cache;
    tuner t = {bench, cache, .depth = depth_for[cache->options->tune]};
    /* On a CPU a candidate is slow to compile, and seldom beats the rule's tiling. */
    if (t.depth == SEARCHED_FAST && cache->device->is_cpu && cache->options->tune_seconds == 0)
        t.depth = UNSEARCHED;
    name_map by_key = {0};
    problem **problems = NEW_ARRAY(bench->scratch, problem *, count);
    for (int s = 0; s < count; s++)
        if (family_of(&tasks[s].step))
            problems[s] = problem_of(&t, &by_key, &tasks[s]);
    if (t.open.count)
        TRY(search_all(&t, error));
    for (int s = 0; s < count; s++)
        if (problems[s])
            chosen[s] = task_allows(&tasks[s], &problems[s]->tiles) ? problems[s]->tiles : task_first_tiling(&tasks[s]);
    return TOSART_OK;
}

/* With no time, so that in a merge any measured tuning wins. */
void tuner_remember(workbench *bench, const kernel_task *task, tiling tiles) {
    tuner t = {bench, bench->compiler.cache, .depth = UNSEARCHED};
    problem *p = problem_of(&t, &(name_map){0}, task);
    p->tiles = tiles;
    p->depth = UNSEARCHED;
    p->seconds = INFINITY;
    write_tuning(t.cache, p);
}
