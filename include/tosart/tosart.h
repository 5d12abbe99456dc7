/* tosart loads, verifies and runs TOSA models. This header brings in all but tosart/clcache.h. */
#ifndef TOSART_TOSART_H
#define TOSART_TOSART_H

#include <tosart/analysis.h>
#include <tosart/arrays.h>
#include <tosart/blame.h>
#include <tosart/context.h>
#include <tosart/device.h>
#include <tosart/graph.h>
#include <tosart/model.h>
#include <tosart/program.h>
#include <tosart/verify.h>

#endif
