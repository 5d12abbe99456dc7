/* Picks the cheapest instructions that compute a RESCALE exactly, given the range of its input. */
#pragma once

#include "cpu/assembler.h"

term *lower_rescale(assembler *a, const plan_value *rescale, term *input, term *multiplier, term *shift);
/* An int8 or int16 read as unsigned. */
term *as_unsigned(assembler *a, term *value);
