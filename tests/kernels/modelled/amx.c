#include "kernels/modelled/amx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/modelled/instructions.h"

enum { COLUMNS = AMX_ROW_BYTES / 4 };

typedef union tile {
    uint8_t bytes[AMX_ROWS][AMX_ROW_BYTES];
    uint32_t words[AMX_ROWS][COLUMNS];
    float floats[AMX_ROWS][COLUMNS];
} tile;

amx_machine amx_model;
static _Thread_local amx_configuration shapes;
static _Thread_local tile tiles[AMX_TILES];

static void require(bool condition, const char *fault) {
    if (!condition) {
        fprintf(stderr, "FAILED: AMX would fault: %s\n", fault);
        abort();
    }
}

bool amx_model_request(void) {
    amx_model.is_permitted |= !amx_model.refuses;
    return !amx_model.refuses;
}

void amx_model_configure(const amx_configuration *configuration) {
    static const uint8_t zeros[sizeof configuration->reserved];
    require(configuration->palette == 1, "no such palette");
    require(!configuration->start_row && !memcmp(configuration->reserved, zeros, sizeof zeros),
            "reserved bytes are set");
    for (int t = 0; t < 16; t++) {
        int rows = configuration->rows[t], row_bytes = configuration->row_bytes[t];
        require(t < AMX_TILES || !rows, "no such tile");
        require(rows <= AMX_ROWS && row_bytes <= AMX_ROW_BYTES && !rows == !row_bytes, "no such shape");
    }
    shapes = *configuration;
    memset(tiles, 0, sizeof tiles);
}

void amx_model_release(void) {
    shapes = (amx_configuration){0};
}

bool amx_model_is_configured(void) {
    return shapes.palette != 0;
}

static tile *use(int t) {
    require(amx_model.is_permitted, "the system has not been asked");
    require(amx_model_is_configured(), "no configuration is loaded");
    require(t >= 0 && t < AMX_TILES && shapes.rows[t], "a tile is not configured");
    require(shapes.row_bytes[t] % 4 == 0, "a tile's rows are not whole words");
    return &tiles[t];
}

void amx_model_load(int t, const void *base, int64_t stride) {
    tile *to = memset(use(t), 0, sizeof *to);
    for (int r = 0; r < shapes.rows[t]; r++)
        memcpy(to->bytes[r], (const uint8_t *)base + r * stride, shapes.row_bytes[t]);
}

void amx_model_store(int t, void *base, int64_t stride) {
    const tile *from = use(t);
    for (int r = 0; r < shapes.rows[t]; r++)
        memcpy((uint8_t *)base + r * stride, from->bytes[r], shapes.row_bytes[t]);
}

static int16_t widen(uint8_t byte, bool is_signed) {
    return (int16_t)(is_signed ? (int8_t)byte : byte);
}

/* What lies outside a tile's shape is zero, so integers may take whole tiles. */
static void multiply_bytes(tile *sums, const tile *a, bool a_signed, const tile *b, bool b_signed) {
    int16_t rows[AMX_ROWS][AMX_ROW_BYTES], columns[COLUMNS][AMX_ROW_BYTES];
    for (int i = 0; i < AMX_ROWS; i++)
        for (int k = 0; k < AMX_ROW_BYTES; k++) {
            rows[i][k] = widen(a->bytes[i][k], a_signed);
            columns[k / 4][4 * i + k % 4] = widen(b->bytes[i][k], b_signed);
        }
    for (int r = 0; r < AMX_ROWS; r++)
        for (int c = 0; c < COLUMNS; c++) {
            int32_t sum = amx_model.miscalculates ? 4096 : 0;
            for (int k = 0; k < AMX_ROW_BYTES; k++)
                sum += rows[r][k] * columns[c][k];
            sums->words[r][c] += (uint32_t)sum;
        }
}

static float half_of(uint32_t pair, int half) {
    uint32_t bits = pair >> 16 * half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return flushed(value);
}

/* Even and odd products are summed apart, and then added to each other. A product is exact as a double. */
static void multiply_bf16(tile *sums, const tile *a, const tile *b, int rows, int columns, int pairs) {
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++) {
            float halves[2] = {0, 0};
            for (int k = 0; k < pairs; k++)
                for (int half = 0; half < 2; half++) {
                    double product = (double)half_of(a->words[r][k], half) * half_of(b->words[k][c], half);
                    halves[half] = flushed((float)(halves[half] + product));
                }
            sums->floats[r][c] = flushed(flushed(sums->floats[r][c]) + flushed(halves[0] + halves[1]));
        }
}

void amx_model_multiply(amx_instruction instruction, int sums, int a, int b) {
    tile *to = use(sums);
    const tile *left = use(a), *right = use(b);
    require(sums != a && sums != b && a != b, "a product names a tile twice");
    require(shapes.rows[sums] == shapes.rows[a] && shapes.row_bytes[sums] == shapes.row_bytes[b] &&
                shapes.row_bytes[a] == 4 * shapes.rows[b],
            "the tiles' shapes do not match");
    bool a_signed = instruction == AMX_tdpbssd || instruction == AMX_tdpbsud;
    bool b_signed = instruction == AMX_tdpbssd || instruction == AMX_tdpbusd;
    if (instruction == AMX_tdpbf16ps)
        multiply_bf16(to, left, right, shapes.rows[sums], shapes.row_bytes[sums] / 4, shapes.rows[b]);
    else
        multiply_bytes(to, left, a_signed, right, b_signed);
}
