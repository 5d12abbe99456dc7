/* SELECT, and the functions that graphs spell with it. */
#pragma once

#include "backends/cpu/expression/assembler.h"

term *lower_select(assembler *a, tosart_type type, term *condition, term *x, term *y);
