/* A model of AMX, from Intel's pseudocode, behind the macros of kernels/x86/amx.h. Where the processor would fault, it
 * says why and aborts. */
#pragma once

#include <stdbool.h>

#define KERNEL_MODELLED 1
#include "backends/cpu/kernels/x86/amx.h"

/* In the order of their numbers in the records from real hardware. */
typedef enum amx_instruction { AMX_tdpbssd, AMX_tdpbsud, AMX_tdpbusd, AMX_tdpbuud, AMX_tdpbf16ps } amx_instruction;

/* For tests to set and to watch. */
typedef struct amx_machine {
    bool refuses; /* the system denies every request */
    bool miscalculates;
    bool is_permitted; /* a request has been granted */
} amx_machine;
extern amx_machine amx_model;

bool amx_model_request(void);
void amx_model_configure(const amx_configuration *configuration);
void amx_model_release(void);
bool amx_model_is_configured(void);
void amx_model_load(int tile, const void *base, int64_t stride);
void amx_model_store(int tile, void *base, int64_t stride);
void amx_model_multiply(amx_instruction instruction, int sums, int a, int b);

#define AMX_REQUEST amx_model_request
#define AMX_CONFIGURE amx_model_configure
#define AMX_RELEASE amx_model_release
#define AMX_LOAD amx_model_load
#define AMX_STORE amx_model_store
#define AMX_MULTIPLY(instruction, sums, a, b) amx_model_multiply(AMX_##instruction, sums, a, b)
