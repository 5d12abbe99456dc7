/* The commands. A command is a row here and a function that gets its own arguments, with argv[0] as "tosart NAME". */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

/* clang-format off */
#define COMMANDS(ROW) \
    ROW(run_command, "run", "Run a model on arrays") \
    ROW(bench_command, "bench", "Time a model, or each of its steps") \
    ROW(inspect_command, "inspect", "Show what a model holds") \
    ROW(convert_command, "convert", "Write a .tflite or .pte model as TOSA, with the same integers") \
    ROW(upgrade_command, "upgrade", "Rewrite a model as TOSA 1.0 or 1.1, for Arm's current tools") \
    ROW(verify_command, "verify", "Check a model against the specification") \
    ROW(compare_command, "compare", "Compare two arrays, two folders of them, or two models") \
    ROW(stats_command, "stats", "Report each tensor's range, saturation and headroom") \
    ROW(blame_command, "blame", "Find the layers that cost a quantized model its accuracy") \
    ROW(cache_command, "cache", "Show, check, merge, prune or convert CLCache files") \
    ROW(devices_command, "devices", "List the OpenCL devices") \
    ROW(reference_model_command, "reference-model", "Stand in for Arm's tosa_reference_model") \
    /* end of the list */
/* clang-format on */

#define DECLARE_COMMAND(function, name, summary) int function(int argc, char **argv);
COMMANDS(DECLARE_COMMAND)

#endif
