/* From a model's graph to a program's. */
#pragma once

#include <tosart/program.h>

#include "ir/graph.h"

/* Fills `program`, fresh from ir_init, with a verified copy of `model` for the options' inputs, tensors and level.
 * The copy shares the model's strings and constant data. On success:
 *
 * - Every node has legal types, operands and attributes; every tensor is static and within the limits.
 * - There are no CONST, CONST_SHAPE, VARIABLE or shape-family nodes. A constant is a tensor with data and no
 *   producer. Each of
 *   type TOSART_SHAPE is a constant, and none holds RESHAPE's -1.
 * - An input with a fixed value is a constant, and keeps its place in main->inputs. The options' `tensors` follow
 *   the model's outputs in main->outputs. An output may be an input or a constant, and may be listed twice.
 * - Each tensor is written once, and nodes are in running order. Variables are listed in `variables` and appear only
 *   as the input of VARIABLE_READ or the output of VARIABLE_WRITE.
 * - Each COND_IF and WHILE_LOOP has blocks of its own, whose inputs stand one for one for its operands (after
 *   COND_IF's condition). Their nodes may also use constants, and earlier tensors of the blocks around them. */
tosart_status specialize(const ir_graph *model, const tosart_program_options *options, ir_graph *program,
                         tosart_error *error);
