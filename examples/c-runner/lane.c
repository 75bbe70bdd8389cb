#include "lane.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

static FILE *recorder;
static char reply[16384];

static void die(const char *what) {
    perror(what);
    exit(2);
}

static const char *variable(const char *name) {
    if (!getenv(name)) {
        fprintf(stderr, "%s is not set; run this with: desklane e2e\n", name);
        exit(2);
    }
    return getenv(name);
}

gboolean lane_wants(const char *cell_id) {
    const char *glob = getenv("DESKLANE_CELL"), *listed = getenv("DESKLANE_CELL_IDS");
    g_auto(GStrv) ids = g_strsplit(listed ? listed : cell_id, " ", -1);
    return g_strv_contains((const char **)ids, cell_id) && (!glob || !fnmatch(glob, cell_id, 0));
}

/* A case and its result have the same contract. */
static void append(const char *file, const char *schema, const char *cell_id, const char *more) {
    FILE *records = fopen(variable(file), "a");
    if (!records) die(file);
    fprintf(records,
            "{\"schema\": \"%s\", \"cell_id\": \"%s\", \"platform\": \"%s\","
            " \"display_server\": \"%s\", \"harness\": \"calc\", \"toolkit\": \"gtk3\","
            " \"action\": \"calculate\", \"targeting\": \"ax\", \"delivery\": \"foreground\","
            " \"scope\": \"window\", \"driver_route\": \"linux_x_test\","
            " \"expected_behavior\": {\"kind\": \"deliver\"}, \"oracles\": [\"ax_state\"]%s}\n",
            schema, cell_id, variable("DESKLANE_PLATFORM"), variable("DESKLANE_DISPLAY_SERVER"),
            more);
    if (fclose(records)) die(file);
}

void lane_declare(const char *cell_id) {
    append("DESKLANE_CASES", "cua-e2e-case/v2", cell_id, "");
}

static void connect_to_recorder(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, variable("DESKLANE_RECORDER"), sizeof address.sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address)) die(address.sun_path);
    recorder = fdopen(fd, "r");
}

static gboolean call(const char *name, const char *more) {
    if (!recorder) connect_to_recorder();
    dprintf(fileno(recorder), "{\"schema\": \"desklane-recorder/v1\", \"call\": \"%s\"%s}\n", name,
            more);
    if (!fgets(reply, sizeof reply, recorder)) die("the recorder hung up");
    if (g_regex_match_simple("\"ok\":\\s*true", reply, 0, 0)) return TRUE;
    fprintf(stderr, "%s: %s", name, reply);
    return FALSE;
}

gboolean lane_start_clip(const char *cell_id, int pid) {
    g_autofree char *more = g_strdup_printf(", \"cell_id\": \"%s\", \"pid\": %d", cell_id, pid);
    return call("start", more);
}

gboolean lane_begin_click(const char *name, int x, int y) {
    g_autofree char *more = g_strdup_printf(
        ", \"tool\": \"click\", \"arguments\": {\"button\": \"%s\"},"
        " \"driver_route\": \"linux_x_test\", \"click_point\": {\"x\": %d, \"y\": %d}",
        name, x, y);
    return call("begin_turn", more);
}

void lane_end_turn(void) { call("end_turn", ""); }

/* The last reply's `evidence`, which is a flat object. A JSON library would do this better. */
static char *evidence(void) {
    g_auto(GStrv) parts = g_regex_split_simple("\"evidence\":\\s*({[^}]*})", reply, 0, 0);
    return g_strdup(g_strv_length(parts) > 1 ? parts[1] : "{}");
}

void lane_conclude(const char *cell_id, const char *observed, const char *message, int duration_ms) {
    if (!call("stop", "")) observed = "error";
    gboolean passed = g_str_equal(observed, "delivered");
    g_autofree char *files = evidence();
    g_autofree char *more = g_strdup_printf(
        ", \"test_status\": \"%s\", \"observed_behavior\": \"%s\", \"passed_oracles\": [%s],"
        " \"message\": \"%s\", \"duration_ms\": %d, \"evidence\": %s",
        passed ? "pass" : "fail", observed, passed ? "\"ax_state\"" : "", message, duration_ms,
        files);
    append("DESKLANE_RESULTS", "cua-e2e-result/v2", cell_id, more);
}
