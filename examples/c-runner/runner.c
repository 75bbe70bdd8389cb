/* Tests galculator: it finds each button in the accessibility tree, clicks it with the real
 * pointer, and reads the display. */
#include <X11/extensions/XTest.h>
#include <atspi/atspi.h>
#include <stdio.h>
#include <sys/wait.h>

#include "lane.h"

static const struct cell {
    const char *id, *keys, *expected;
} CELLS[] = {
    {"calc-multiply", "7*6=", "42"},
    {"calc-divide", "9/4=", "2.25"},
};

static Display *display;

static GPid start_calculator(void) {
    /* A new folder for its settings, so that no cell sees another's. desklane removes it. */
    g_autofree char *settings = g_dir_make_tmp(NULL, NULL);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "XDG_CONFIG_HOME", settings, TRUE);
    char *command[] = {"galculator", NULL};
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD;
    g_autoptr(GError) error = NULL;
    GPid pid;
    if (!g_spawn_async(NULL, command, env, flags, NULL, NULL, &pid, &error))
        g_error("%s", error->message);
    return pid;
}

/* The first widget of that process which is showing, and has that role and any name given. */
static AtspiAccessible *find(AtspiAccessible *parent, GPid pid, AtspiRole role, const char *name) {
    for (int index = 0; index < atspi_accessible_get_child_count(parent, NULL); index++) {
        g_autoptr(GObject) held = (GObject *)atspi_accessible_get_child_at_index(parent, index, NULL);
        AtspiAccessible *child = (AtspiAccessible *)held, *found;
        if (!child || (GPid)atspi_accessible_get_process_id(child, NULL) != pid) continue;
        g_autofree char *own_name = atspi_accessible_get_name(child, NULL);
        g_autoptr(GObject) states = (GObject *)atspi_accessible_get_state_set(child);
        if (atspi_accessible_get_role(child, NULL) == role && (!name || !g_strcmp0(name, own_name)) &&
            atspi_state_set_contains((AtspiStateSet *)states, ATSPI_STATE_SHOWING))
            return g_object_ref(child);
        if ((found = find(child, pid, role, name))) return found;
    }
    return NULL;
}

static gboolean click(GPid pid, const char *name) {
    AtspiAccessible *button = find(atspi_get_desktop(0), pid, ATSPI_ROLE_TOGGLE_BUTTON, name);
    if (!button) return FALSE;
    g_autofree AtspiRect *place =
        atspi_component_get_extents(ATSPI_COMPONENT(button), ATSPI_COORD_TYPE_SCREEN, NULL);
    int x = place->x + place->width / 2, y = place->y + place->height / 2;
    g_object_unref(button);
    if (!lane_begin_click(name, x, y)) return FALSE;
    XTestFakeMotionEvent(display, -1, x, y, CurrentTime);
    XTestFakeButtonEvent(display, Button1, True, CurrentTime);
    XTestFakeButtonEvent(display, Button1, False, CurrentTime);
    XSync(display, False);
    lane_end_turn(); /* It returns once the app has read the click. */
    return TRUE;
}

static char *read_display(GPid pid) {
    AtspiAccessible *field = find(atspi_get_desktop(0), pid, ATSPI_ROLE_TEXT, NULL);
    char *text = field ? atspi_text_get_text(ATSPI_TEXT(field), 0, -1, NULL) : NULL;
    g_clear_object(&field);
    return text ? g_strstrip(text) : g_strdup("nothing");
}

static gboolean run(const struct cell *cell) {
    gint64 began = g_get_monotonic_time();
    GPid pid = start_calculator();
    gboolean acted = lane_start_clip(cell->id, pid); /* It waits for the window. */
    for (const char *key = cell->keys; acted && *key; key++) acted = click(pid, (char[]){*key, 0});

    g_autofree char *shown = read_display(pid);
    gboolean passed = acted && g_str_equal(shown, cell->expected);
    g_autofree char *seen = g_strdup_printf("expected %s, but it shows %s", cell->expected, shown);
    const char *message = passed ? "" : acted ? seen : "not every key could be clicked";
    const char *observed = passed ? "delivered" : acted ? "no_effect" : "error";
    lane_conclude(cell->id, observed, message, (g_get_monotonic_time() - began) / 1000);
    printf("%s %s\n", passed ? "pass" : "FAIL", cell->id);

    kill(pid, SIGTERM);
    waitpid(pid, NULL, 0);
    return passed;
}

int main(void) {
    const struct cell *cell, *end = CELLS + G_N_ELEMENTS(CELLS);
    int failures = 0;
    setlinebuf(stdout);
    for (cell = CELLS; cell < end; cell++)
        if (lane_wants(cell->id)) lane_declare(cell->id);
    if (!(display = XOpenDisplay(NULL)) || atspi_init()) g_error("there is no desktop");
    for (cell = CELLS; cell < end; cell++)
        if (lane_wants(cell->id)) failures += !run(cell);
    return failures > 0;
}
