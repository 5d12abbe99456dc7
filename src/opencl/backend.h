#pragma once

#include "plan/backend.h"

extern const backend opencl_backend;
