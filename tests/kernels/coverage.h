/* Which kernels of each level's table the cases have reached. */
#pragma once

#include <tosart/program.h>

/* Lists the kernels of the level that is in use. */
void coverage_expect_level(const char *level);
/* Call these before creating a program, and after running it. */
void coverage_begin_program(void);
void coverage_end_program(const char *level, const tosart_program *program);
/* Prints each kernel that no level has reached, and returns how many there are. */
int coverage_report(void);
