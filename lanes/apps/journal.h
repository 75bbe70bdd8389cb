/* Every fixture has the same widgets, and writes what happens to them into $XDG_STATE_HOME, so
 * that a cell needn't take the driver's word. */
#include <stdio.h>
#include <stdlib.h>

static inline void write_state(const char *name, const char *mode, const char *text) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("XDG_STATE_HOME"), name);
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(1);
    }
    fputs(text, file);
    fclose(file);
}

static inline void open_journal(void) { write_state("journal.tsv", "a", ""); }

/* Notes the control to which the toolkit has given a press, or "" if it went to none. */
static inline void note_press(const char *control) {
    char line[4096];
    snprintf(line, sizeof line, "%s\n", control ? control : "");
    write_state("presses.txt", "a", line);
}

static inline void save_document(const char *text) { write_state("document.txt", "w", text); }

/* Returns the entry as the status line shows it. */
static inline const char *add_to_journal(const char *event, const char *value) {
    static char line[4096];
    snprintf(line, sizeof line, "%s\t%s\n", event, value);
    write_state("journal.tsv", "a", line);
    snprintf(line, sizeof line, "%s: %s", event, value);
    return line;
}
