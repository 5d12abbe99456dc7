/* Which kernels of each level's table the cases have reached. */
#pragma once

#include <tosart/program.h>

/* Lists the kernels of the level that is in use. */
void coverage_expect_level(const char *level);
/* For a program that has run. */
void coverage_record(const char *level, const tosart_program *program);
/* Prints each kernel that no level has reached, and returns how many there are. */
int coverage_report(void);
