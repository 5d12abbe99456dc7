#pragma once

#include "backends/backend.h"

extern const backend opencl_backend;
