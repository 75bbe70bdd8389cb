/* The handlers that read the same in GTK 3 and GTK 4. */
#include <gtk/gtk.h>

#include "journal.h"

static GtkWidget *window, *status, *swatch, *tray, *editor;
static int clicks;

static void note(const char *event, const char *value) {
    gtk_label_set_text(GTK_LABEL(status), add_to_journal(event, value));
}

static void note_number(const char *event, int number) {
    g_autofree char *digits = g_strdup_printf("%d", number);
    note(event, digits);
}

static void on_count(void) {
    gtk_widget_queue_draw(swatch);
    note_number("count", ++clicks);
}

static gboolean paint_swatch(GtkWidget *widget, cairo_t *cr) {
    cairo_set_source_rgb(cr, 0, clicks % 2, 1 - clicks % 2);
    cairo_paint(cr);
    return TRUE;
}

static void on_scroll(GtkAdjustment *position) {
    note("scroll", gtk_adjustment_get_value(position) > 0 ? "down" : "top");
}

static gboolean note_key(guint key, GdkModifierType held) {
    if (key == GDK_KEY_F2) note("key", "F2");
    else if (key == GDK_KEY_k && held & GDK_CONTROL_MASK) note("hotkey", "Control+K");
    else return FALSE;
    return TRUE;
}

static void note_pad(guint button, int count, GdkModifierType held) {
    if (button == GDK_BUTTON_SECONDARY) note("pad", "right");
    else if (button == GDK_BUTTON_MIDDLE) note("pad", held & GDK_SHIFT_MASK ? "Shift+middle" : "middle");
    else if (count == 2) note("pad", "double");
    else if (held & GDK_CONTROL_MASK) note("pad", "Control");
}

static GtkWidget *new_locked_button(void) {
    GtkWidget *button = gtk_button_new_with_label("Locked");
    gtk_widget_set_sensitive(button, FALSE);
    gtk_widget_set_tooltip_text(button, "Sign in first");
    return button;
}

static void on_save(void) {
    g_autofree char *text = NULL;
    g_object_get(gtk_text_view_get_buffer(GTK_TEXT_VIEW(editor)), "text", &text, NULL);
    save_document(text);
    note("editor", "saved");
}

static void on_greet(void) { note("child", "greeted"); }

static void on_reset(void) { note("menu", "Reset"); }

static void on_volume(GtkRange *slider) { note_number("volume", gtk_range_get_value(slider)); }

static void note_file(GtkFileChooser *chooser) {
    g_autoptr(GFile) file = gtk_file_chooser_get_file(chooser);
    g_autofree char *name = g_file_get_basename(file);
    note("file", name);
}

static GtkWidget *new_file_dialog(void) {
    return gtk_file_chooser_dialog_new("Pick a file", GTK_WINDOW(window),
                                       GTK_FILE_CHOOSER_ACTION_OPEN, "Cancel", GTK_RESPONSE_CANCEL,
                                       "Open", GTK_RESPONSE_ACCEPT, NULL);
}

static GtkWidget *new_question(void) {
    return gtk_dialog_new_with_buttons("Question", GTK_WINDOW(window), GTK_DIALOG_MODAL, "Confirm",
                                       GTK_RESPONSE_OK, NULL);
}

static GtkWidget *new_slider(void) {
    GtkWidget *slider = gtk_scale_new_with_range(GTK_ORIENTATION_HORIZONTAL, 0, 10, 1);
    g_signal_connect(slider, "value-changed", G_CALLBACK(on_volume), NULL);
    return slider;
}

static const char *const COLOURS[] = {"Red", "Green", "Blue", NULL};
static const char *const FRUITS[] = {"Apple", "Pear", "Plum", NULL};
static const char *const PLANETS[] = {"Earth", "Mars", "Neptune", NULL};
static const char *const MOONS[] = {"1", "2", "16", NULL};

static void on_fruit(GtkListBox *list, GtkListBoxRow *row) {
    if (row) note("fruit", FRUITS[gtk_list_box_row_get_index(row)]);
}

static GtkWidget *new_fruits(void) {
    GtkWidget *list = gtk_list_box_new();
    for (int row = 0; FRUITS[row]; row++)
        gtk_list_box_insert(GTK_LIST_BOX(list), gtk_label_new(FRUITS[row]), -1);
    g_signal_connect(list, "row-selected", G_CALLBACK(on_fruit), NULL);
    return list;
}
