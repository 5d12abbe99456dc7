#include "reference_model/json_graph.h"

#include "common/output.h"
#include "common/report.h"
#include "reference_model/request.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Absolute, so that flatc cannot take it for an option. */
static char *existing_path(const char *path, const char *advice) {
    char *folder = getcwd(NULL, 0);
    if (!folder || access(path, R_OK) != 0)
        die("%s: %s%s", path, strerror(errno), advice);
    output_protect(path);
    char *absolute = join_path(folder, path);
    free(folder);
    return absolute;
}

/* Returns why it failed, or NULL. flatc itself says what is wrong with the graph. */
static const char *run_flatc(char *folder, char *schema, char *graph) {
    /* Old schemas make their own version number the default, which would otherwise be left out. */
    char *arguments[] = {"flatc", "--binary", "--force-defaults", "--no-warnings", "-o", folder, schema, graph, NULL};
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, "flatc", NULL, NULL, arguments, environ) != 0)
        return "a .json graph needs flatc on the PATH: apt install flatbuffers-compiler";
    if (waitpid(child, &status, 0) != child || status != 0)
        return "flatc could not compile it; check that --operator_fbs is the schema of its version";
    return NULL;
}

file_bytes compile_json_graph(const char *path, const char *schema_path) {
    char *graph = existing_path(path, "");
    char *schema = existing_path(schema_path ? schema_path : "tosa.fbs",
                                 "; a .json graph needs its schema, which --operator_fbs names");
    const char *scratch = getenv("TMPDIR"), *name = basename(graph);
    char *folder = join_path(scratch && *scratch ? scratch : P_tmpdir, "tosart-XXXXXX");
    if (!mkdtemp(folder))
        die("%s: cannot make the folder: %s", folder, strerror(errno));
    char *compiled = format_text("%s/%.*s.tosa", folder, (int)(strrchr(name, '.') - name), name);

    const char *cause = run_flatc(folder, schema, graph);
    if (!cause && access(compiled, R_OK) != 0)
        cause = "flatc wrote no .tosa file; check that --operator_fbs is TOSA's schema";
    file_bytes bytes = cause ? (file_bytes){0} : file_open(compiled);
    output_allow(compiled); /* another file may get its inode */
    unlink(compiled);
    rmdir(folder);
    if (cause)
        die("%s: %s", path, cause);
    free(compiled);
    free(folder);
    free(schema);
    free(graph);
    return bytes;
}
