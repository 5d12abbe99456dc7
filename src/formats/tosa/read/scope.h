/* Resolves tensors' names within a block and the blocks around it. */
#pragma once

#include "formats/tosa/read/source.h"

typedef struct tosa_scope {
    tosa_source *source;
    ir_block *block;
    struct tosa_scope *outer;
    name_map *variables; /* blocks that declare a variable of the same name share it */
    name_map names;
    LIST(struct declaration *) declared;
    ir_tensors captures; /* tensors of outer blocks that this block uses, or one within it */
} tosa_scope;

/* Declares the block's tensors and shapes, and lists its inputs. */
tosart_status scope_declare(tosa_scope *scope, fb_table block);
/* Makes the name an output of `node`, and reads its data if the node is a constant. An input of the block stays an
 * input even if a constant also names it, which is how Arm's tests supply constants from files. */
tosart_status scope_define(tosa_scope *scope, ir_node *node, const char *name);
/* After every scope_define: gives a node to each tensor that has data and no operator. */
tosart_status scope_add_constants(tosa_scope *scope);
/* After that: the tensor that gives the name a value, or NULL. */
ir_tensor *scope_find(tosa_scope *scope, const char *name);
/* Why scope_find gave NULL, worded to follow the name. */
const char *scope_absence(const tosa_scope *scope, const char *name);
