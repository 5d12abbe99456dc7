/* tosart loads, verifies and runs TOSA models. This header brings in all that running one takes. */
#ifndef TOSART_TOSART_H
#define TOSART_TOSART_H

#include <tosart/context.h>
#include <tosart/model.h>
#include <tosart/program.h>

#endif
