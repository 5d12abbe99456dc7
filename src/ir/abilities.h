/* What a device can do, as far as the passes and the planner need to know. */
#pragma once

typedef struct device_abilities {
    /* A depthwise step may have groups of any number of channels that divides this power of two; or 0. */
    int group_lanes;
} device_abilities;
