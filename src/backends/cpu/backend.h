#pragma once

#include "backends/backend.h"

extern const backend cpu_backend;
