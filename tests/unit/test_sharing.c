#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "backends/cpu/runtime/sharing.h"

#include <cmocka.h>

/* Returns how many runs of a round were shared. A run alone takes a second, and each change of way costs ten. */
static int play_round(sharing_trial *trial, double shared_seconds) {
    int shared = 0;
    bool was_on = !sharing_is_on(trial);
    for (int run = 0; run < SHARING_ROUND_RUNS; run++) {
        bool on = sharing_is_on(trial);
        sharing_record(trial, on != was_on ? 10 : on ? shared_seconds : 1);
        shared += on;
        was_on = on;
    }
    return shared;
}

static void the_choice_follows_the_machine(void **state) {
    (void)state;
    sharing_trial trial = {0};
    assert_int_equal(play_round(&trial, 0.6), SHARING_ROUND_RUNS - SHARING_TRIAL_RUNS);
    assert_int_equal(play_round(&trial, 1.5), SHARING_TRIAL_RUNS);
    assert_int_equal(play_round(&trial, 0.8), SHARING_ROUND_RUNS - SHARING_TRIAL_RUNS);
}

static void a_slight_gain_leaves_the_other_cores_free(void **state) {
    (void)state;
    assert_int_equal(play_round(&(sharing_trial){0}, 0.95), SHARING_TRIAL_RUNS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_choice_follows_the_machine),
        cmocka_unit_test(a_slight_gain_leaves_the_other_cores_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
