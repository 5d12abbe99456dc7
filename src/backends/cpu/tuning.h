/* Every constant that depends on the machine. None changes an integer result.
 *
 * Unless a comment says otherwise, each was set by hand from the reasoning beside it, while timing the benchmark's
 * models and `kernel_harness --time` on two Zen 4 cores with 32 KB and 1 MB of cache. None has been timed on Arm.
 * To change one, compare `make bench` before and after. A matrix kernel's own speed stands in its gemm_kernel. */
#pragma once

/* Caches. */
enum {
    /* A larger first level, or an unknown one, counts as this: no gain from more has been measured. */
    TUNED_L1_BYTES = 32 << 10,
    /* Assumed, not measured. Arm systems seldom report it. */
    TYPICAL_L2_BYTES = 512 << 10,
    LARGEST_L2_BYTES = 64 << 20,
};

/* Eighths of the first-level cache, for: */
enum {
    GEMM_BLOCK_EIGHTHS = 6,       /* a block's inputs and results */
    GEMM_SPAN_EIGHTHS = 4,        /* results that wait for the epilogue */
    WINOGRAD_STRIP_EIGHTHS = 4,   /* sums that wait for their finish */
    DEPTHWISE_STAGED_EIGHTHS = 4, /* staged rows */
    DEPTHWISE_RESULT_EIGHTHS = 6, /* a walk's results that wait for the epilogue */
    GROUPED_WEIGHT_EIGHTHS = 8,   /* the weights of a block of a grouped convolution */
    EXPRESSION_BLOCK_EIGHTHS = 5, /* all the registers of an expression */
    COPY_TILE_EIGHTHS = 4,        /* a tile of a copy */
};

/* Eighths of the second-level cache, for: */
enum {
    GEMM_CHUNK_EIGHTHS = 1,       /* a chunk of one long panel, while the next arrives */
    GEMM_PANELS_EIGHTHS = 3,      /* the panels that every block passes over */
    WINOGRAD_BLOCK_EIGHTHS = 2,   /* a block's terms and sums */
    WINOGRAD_WEIGHTS_EIGHTHS = 2, /* weights that stay from block to block */
    BAND_EIGHTHS = 5,             /* a chain's bands and weights */
    UNBANDED_EIGHTHS = 2,         /* a tensor that one thread had better store whole */
};

/* Threads. */
enum {
    /* A job of less work is done before a second thread would have helped. */
    MIN_SHARED_CYCLES = 8000,
    /* But one thread alone would draw the others' parts of this much into its cache, at about a cycle a byte. */
    MIN_SHARED_RESULT_BYTES = MIN_SHARED_CYCLES,
    /* What a run pays for having threads at all. */
    WAKING_CYCLES = 4 * MIN_SHARED_CYCLES,
    /* Jobs of the first size gain on any cores. Those of the second gain on near ones, so a context tries. */
    ALWAYS_SHARED_CYCLES = 16 * MIN_SHARED_CYCLES,
    MIN_TRIAL_CYCLES = MIN_SHARED_CYCLES / 4,
    MAX_TRIAL_THREADS = 8,
    /* A trial is long enough for a sleeping worker to join in. */
    SHARING_TRIAL_RUNS = 16,
    SHARING_ROUND_RUNS = 512,
    /* A stolen chunk moves its part of the tensors to another cache, which only a long one repays. */
    MIN_STOLEN_CYCLES = 250000,
    MAX_CHUNKS_PER_THREAD = 16,
    /* Besides doubling, the arena may grow by this much so that threads keep to their own cache lines. */
    SPARE_ARENA_BYTES = 4 << 20,
    /* Inputs and outputs are copied at about this rate, and in rows no shorter than two cache lines. */
    TRANSFER_BYTES_PER_CYCLE = 8,
    MIN_TRANSFER_ROW_BYTES = 128,
};
/* A smaller gain is not worth the other cores. */
static const double MOST_SHARED_TIME = 0.9;
/* Waking a thread takes about as long as this, so a worker with nothing to do spins no longer. */
static const double WORKER_SPIN_SECONDS = 200e-6;

/* Bands. */
enum {
    /* What a chain saves at each step: a wait for all threads, and the rows that would come from another cache. */
    BARRIER_CYCLES = 4000,
    CYCLES_PER_CROSSING_BYTE = 4,
    /* A band ends with its image, and fewer pixels cannot keep a matrix kernel busy. */
    MIN_BANDED_IMAGE_PIXELS = 64,
};
/* Of its work, what a chain may waste for the sake of the cache. */
static const double BAND_WASTED_SHARE = 0.04;

/* Matrix products. */
enum {
    GEMM_MIN_BLOCK_PIXELS = 200, /* the first block's time must cover the arrival of the weights */
    GEMM_MIN_SUMS_PIXELS = 72,   /* the same where sums wait in the first-level cache */
    GEMM_MIN_SHARE_PIXELS = 16,  /* with fewer, a thread would wait for its weights */
    /* With more weights than this for each result, threads had better fetch their own and exchange results. */
    GEMM_WEIGHTS_PER_RESULT = 16,
    GEMM_MIN_REPAYING_PANELS = 16, /* in a set, where each block's input is surveyed or split for it */
    GEMM_ARRIVAL_ROWS = 3,         /* weights take about as long to arrive as so many rows take to compute */
};
static const double GEMM_CYCLES_PER_RESULT = 0.15;

/* Short sums, timed on Zen 3. */
enum {
    /* Values lie round their zero point, unless that is near an end of int8, as after ReLU: then they lie to one side.
     * From 72 to 88 it makes no difference to ResNets, MobileNet or DeiT. */
    SHORT_SUMS_FARTHEST_CENTRE = 80,
    /* Trained weights stay well below. With those spread evenly over int8, too few slices are short. */
    SHORT_SUMS_MOST_MEAN_SQUARE = 66 * 66,
};

/* The matrix unit. These follow from loops that were timed alone on Emerald Rapids: the kernels have not been. */
enum {
    UNIT_MIN_ROWS = 5,           /* fewer wait for their weights on vectors too, and a tile would be mostly idle */
    UNIT_MIN_FLOAT_CHANNELS = 8, /* fewer fill so little of a tile that fp32 on vectors keeps up */
    UNIT_TILE_CYCLES = 15,       /* to start a tile of sums and store it */
    UNIT_PASS_CYCLES = 64,       /* to add such a tile to 64-bit totals: counted, not timed */
    UNIT_ENTRY_CYCLES = 1000,    /* for a job: 200 to configure the tiles, and a margin */
};

/* fp32 on the matrix unit. Counted, not timed. Like Winograd's, this estimate decides how floats round. */
enum {
    SPLIT_ARRIVAL_ROWS = 96,  /* a weight's six bytes take about as long to arrive as so many rows take to compute */
    SPLIT_BLOCK_PIXELS = 128, /* more would push a long panel out of the second-level cache */
};
static const double SPLIT_CYCLES_PER_INPUT = 0.6, SPLIT_CYCLES_PER_RESULT = 0.8, SPLIT_MARGIN = 1.25;

/* Winograd. Whether it is chosen decides how floats round, so its estimate asks no cache's size. */
enum {
    WINOGRAD_MIN_BLOCK_TILES = 26,
    WINOGRAD_MAX_BLOCK_TILES = 64,
    /* Weights that no cache is likely to hold take about as long to arrive as so many rows take to compute. */
    WINOGRAD_COLD_BYTES = TYPICAL_L2_BYTES,
    WINOGRAD_COLD_ROWS = 10,
};
static const double WINOGRAD_CYCLES_PER_VECTOR = 3.5; /* to transform it */

/* Depthwise convolution, pools and resizes. */
enum {
    WINDOW_BLOCK_BYTES = 512,        /* of a pixel, so that a window's rows stay in the first-level cache */
    WINDOW_EPILOGUE_ELEMENTS = 2048, /* repay a call of the epilogue */
    WINDOW_ITEM_ROWS = 16,           /* repay the rows that an item shares with the one above */
    DEPTHWISE_BLOCK_CHANNELS = 256,
    DEPTHWISE_MIN_WALK_ROWS = 4,
    DEPTHWISE_MAX_WALK_ROWS = 32,
    DEPTHWISE_WALK_CYCLES = 45,    /* for a vector of results */
    DEPTHWISE_PACKING_CYCLES = 10, /* for a weight */
    /* The least that a thread sums of a whole image. It decides how floats round, so it follows no cache's size. */
    POOL_PART_BYTES = 16 << 10,
};
static const double DEPTHWISE_CYCLES_PER_TAP = 0.6; /* of a vector */

/* Expressions, reductions and copies. */
enum {
    EXPRESSION_MIN_BLOCK = 512, /* elements that repay the setting up of a block */
    EXPRESSION_MAX_BLOCK = 8192,
    MAP_ITEM_COLUMNS = 2048,         /* of a long row that threads share */
    REDUCE_ITEM_COLUMNS = 64,        /* a cache line of bytes */
    REDUCE_TILE_COLUMNS = 1024,      /* repay a call of the epilogue */
    MIN_PACKED_PLANE_ELEMENTS = 16,  /* repay a call of the kernel for each plane */
    TRANSPOSE_TILE_SIDE_BYTES = 256, /* whole cache lines are read and written on both sides */
};
