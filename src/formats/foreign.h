/* Tells the user what a file is, when no reader recognises it. */
#pragma once

#include "base/file.h"

tosart_status refuse_foreign_file(byte_span file, tosart_error *error);
