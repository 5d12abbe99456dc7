#include "commands.h"
#include "common/json.h"
#include "common/options.h"
#include "common/table.h"

#include <tosart/device.h>

static json_t *device_json(const tosart_device_info *device) {
    return json_pack("{ss ss so so so so sI si sb sb}", "id", device->id, "kind", device->kind, "name",
                     json_text(device->name), "vendor", json_text(device->vendor), "version",
                     json_text(device->version), "driver_version", json_text(device->driver_version), "memory_bytes",
                     (json_int_t)device->memory_bytes, "compute_units", device->compute_units, "has_fp16",
                     device->has_fp16, "has_integer_dot", device->has_integer_dot);
}

static void print_table(const tosart_device_info *devices, size_t count) {
    table rows = table_start(
        "lllrrlll", (const char *const[]){"device", "kind", "name", "units", "memory", "fp16", "int8 dot", "driver"});
    for (const tosart_device_info *device = devices; device < devices + count; device++) {
        table_add(&rows, "%s", device->id);
        table_add(&rows, "%s", device->kind);
        table_add(&rows, "%s", device->name);
        table_add(&rows, "%d", device->compute_units);
        table_add(&rows, "%s", size_text(device->memory_bytes).text);
        table_add(&rows, "%s", device->has_fp16 ? "yes" : "no");
        table_add(&rows, "%s", device->has_integer_dot ? "yes" : "no");
        table_add(&rows, "%s", device->driver_version);
    }
    table_print(&rows);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    (void)text;
    if (key != 'j')
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

int devices_command(int argc, char **argv) {
    static const struct argp_option options[] = {{"json", 'j', 0, 0, "Print JSON", 0}, {0}};
    static const struct argp parser = {
        options, parse_option,
        .doc = "List the OpenCL devices that --device can name. The devices cpu and reference are always there."};
    bool as_json = false;
    argp_parse(&parser, argc, argv, 0, NULL, &as_json);
    size_t count;
    tosart_error error;
    if (tosart_opencl_device_count(&count, &error) != TOSART_OK)
        warn_user("%s", error.message);
    tosart_device_info *devices = allocate(count, sizeof *devices);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        devices[i] = tosart_opencl_device(i);
        json_array_append_new(list, device_json(&devices[i]));
    }
    if (as_json)
        print_json(json_incref(list));
    else if (count)
        print_table(devices, count);
    json_decref(list);
    free(devices);
    return 0;
}
