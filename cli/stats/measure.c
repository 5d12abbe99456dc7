#include "arrays/npy.h"
#include "common/report.h"
#include "stats/stats.h"

#include <float.h>
#include <math.h>

#define HALF_BINS_LOG2 7
#define LEAST_FLOAT_EXPONENT (-160)

static double largest_float(tosart_type type) {
    static const double largest[] = {
        [TOSART_FP32] = FLT_MAX,     [TOSART_FP16] = 65504,        [TOSART_BF16] = 0x1.FEp127, [TOSART_FP8E4M3] = 448,
        [TOSART_FP8E5M2] = 57344,    [TOSART_FP6E2M3] = 7.5,       [TOSART_FP6E3M2] = 28,      [TOSART_FP4E2M1] = 6,
        [TOSART_FP8UE8M0] = 0x1p127, [TOSART_MXINT8] = 127.0 / 64,
    };
    return (size_t)type < LENGTH(largest) && largest[type] > 0 ? largest[type] : INFINITY;
}

static bool accumulates(tosart_op op, tosart_type type) {
    switch (op) {
    case TOSART_OP_CONV2D:
    case TOSART_OP_CONV3D:
    case TOSART_OP_DEPTHWISE_CONV2D:
    case TOSART_OP_TRANSPOSE_CONV2D:
    case TOSART_OP_CONV2D_BLOCK_SCALED:
    case TOSART_OP_MATMUL:
    case TOSART_OP_MATMUL_T:
    case TOSART_OP_MATMUL_T_BLOCK_SCALED:
    case TOSART_OP_REDUCE_SUM:
    case TOSART_OP_REDUCE_PRODUCT:
        return true;
    case TOSART_OP_ADD:
    case TOSART_OP_SUB:
    case TOSART_OP_MUL:
        return is_integer_type(type);
    default:
        return false;
    }
}

tensor_stats stats_start(tosart_tensor_info tensor, const tosart_operator *producer, const char *producer_name) {
    const tosart_attribute *is_unsigned = producer ? tosart_find_attribute(producer, "output_unsigned") : NULL;
    if (is_unsigned && is_unsigned->integer && (tensor.type == TOSART_INT8 || tensor.type == TOSART_INT16))
        tensor.type = tensor.type == TOSART_INT8 ? TOSART_UINT8 : TOSART_UINT16;
    tensor_stats stats = {.tensor = tensor,
                          .producer = producer_name,
                          .is_accumulator = producer && accumulates(producer->op, tensor.type),
                          .least = -largest_float(tensor.type),
                          .most = largest_float(tensor.type)};
    if (is_integer_type(tensor.type) && tensor.type != TOSART_BOOL) {
        int64_t least = 0, most = 0;
        integer_bounds(tensor.type, &least, &most);
        stats.least = (double)least;
        stats.most = (double)most;
    }
    return stats;
}

/* The least exponent whose bins hold these values. An integer's bins are at least 1 wide. */
static int covering_exponent(tosart_type type, const summary *values) {
    int exponent = is_integer_type(type) ? HALF_BINS_LOG2 : LEAST_FLOAT_EXPONENT;
    while (values->most >= ldexp(1, exponent) || values->least < -ldexp(1, exponent))
        exponent++;
    return exponent;
}

tally stats_measure(const tensor_stats *stats, const void *data, histogram *bins) {
    tosart_type type = stats->tensor.type;
    tally part = {.count = element_count(stats->tensor.rank, stats->tensor.dims)};
    part.values = summarize(type, data, part.count, 0);
    *bins = (histogram){.exponent = covering_exponent(type, &part.values)};
    double values[VALUE_BLOCK], bins_per_unit = ldexp(1, HALF_BINS_LOG2 - bins->exponent);
    for (size_t done = 0; done < part.count; done += VALUE_BLOCK) {
        size_t length = part.count - done < VALUE_BLOCK ? part.count - done : VALUE_BLOCK;
        tosart_to_doubles(type, (const uint8_t *)data + done * tosart_type_size(type), length, values);
        for (size_t i = 0; i < length; i++) {
            part.at_least += values[i] <= stats->least;
            part.at_most += values[i] >= stats->most;
            if (stats->bins && isfinite(values[i]))
                bins->counts[(int)floor(values[i] * bins_per_unit) + HISTOGRAM_BINS / 2]++;
        }
    }
    return part;
}

static void widen(histogram *bins, int exponent) {
    while (bins->exponent < exponent) {
        histogram wider = {.exponent = bins->exponent + 1};
        for (size_t i = 0; i < HISTOGRAM_BINS; i++)
            wider.counts[HISTOGRAM_BINS / 4 + i / 2] += bins->counts[i];
        *bins = wider;
    }
}

void stats_merge(tensor_stats *stats, const tally *part, histogram *bins) {
    if (stats->bins) {
        if (stats->total.count == 0)
            stats->bins->exponent = bins->exponent;
        widen(stats->bins, bins->exponent);
        widen(bins, stats->bins->exponent);
        for (size_t i = 0; i < HISTOGRAM_BINS; i++)
            stats->bins->counts[i] += bins->counts[i];
    }
    stats->total.count += part->count;
    stats->total.at_least += part->at_least;
    stats->total.at_most += part->at_most;
    summary_merge(&stats->total.values, &part->values);
}

double stats_share(const tensor_stats *stats, size_t count) {
    return stats->total.count ? (double)count / (double)stats->total.count : 0;
}

double stats_saturated(const tensor_stats *stats) {
    return stats_share(stats, stats->total.at_least + stats->total.at_most);
}

int stats_headroom(const tensor_stats *stats) {
    const summary *values = &stats->total.values;
    if (!stats->is_accumulator || isinf(stats->most))
        return -1;
    if (values->infinities)
        return 0;
    bool integer = is_integer_type(stats->tensor.type);
    double magnitude = fmax(fmax(values->most + integer, -values->least), FLT_TRUE_MIN);
    return ilogb(-stats->least / magnitude);
}

int stats_digits(const tensor_stats *stats) {
    return is_integer_type(stats->tensor.type) ? 19 : 5;
}
