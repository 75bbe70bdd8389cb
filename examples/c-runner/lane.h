/* What a runner says to desklane: the records, and the calls to its recorder.
 * No string here is escaped for JSON, so none may hold a quote or a backslash. */
#include <glib.h>

gboolean lane_wants(const char *cell_id);
void lane_declare(const char *cell_id);

/* These two return FALSE, and print why, if the recorder couldn't do it. */
gboolean lane_start_clip(const char *cell_id, int pid);
gboolean lane_begin_click(const char *name, int x, int y);
void lane_end_turn(void);

/* Stops the clip and writes the result. `observed` is delivered, no_effect or error. */
void lane_conclude(const char *cell_id, const char *observed, const char *message, int duration_ms);
