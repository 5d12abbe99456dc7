#pragma once

#include "os/process.h"

#define clock_seconds os_seconds
