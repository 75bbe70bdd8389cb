/* The GTK 3 fixture. It has the same widgets as the web page, and writes what happens to them to
 * $XDG_STATE_HOME/journal.tsv, so that a cell needn't take the driver's word. */
#include <gtk/gtk.h>
#include <stdio.h>

static GtkWidget *window, *status, *swatch, *tray;
static FILE *journal;
static int clicks;

static void note(const char *event, const char *value) {
    fprintf(journal, "%s\t%s\n", event, value);
    fflush(journal);
    g_autofree char *text = g_strdup_printf("%s: %s", event, value);
    gtk_label_set_text(GTK_LABEL(status), text);
}

static GtkWidget *named(GtkWidget *widget, const char *name) {
    atk_object_set_name(gtk_widget_get_accessible(widget), name);
    return widget;
}

static void on_count(void) {
    g_autofree char *count = g_strdup_printf("%d", ++clicks);
    gtk_widget_queue_draw(swatch);
    note("count", count);
}

static gboolean on_draw_swatch(GtkWidget *widget, cairo_t *cr) {
    cairo_set_source_rgb(cr, 0, clicks % 2, 1 - clicks % 2);
    cairo_paint(cr);
    return TRUE;
}

static gboolean on_pad(GtkWidget *widget, GdkEventButton *event) {
    if (event->type == GDK_2BUTTON_PRESS) note("pad", "double");
    if (event->type == GDK_BUTTON_PRESS && event->button == GDK_BUTTON_SECONDARY) note("pad", "right");
    return FALSE;
}

static void on_text(GtkEntry *entry) { note("text", gtk_entry_get_text(entry)); }

static void on_submit(GtkEntry *entry) { note("submit", gtk_entry_get_text(entry)); }

static void on_agree(GtkToggleButton *box) {
    note("agree", gtk_toggle_button_get_active(box) ? "true" : "false");
}

static void on_colour(GtkComboBoxText *combo) {
    g_autofree char *colour = gtk_combo_box_text_get_active_text(combo);
    note("colour", colour);
}

static void on_scroll(GtkAdjustment *position) {
    note("scroll", gtk_adjustment_get_value(position) > 0 ? "down" : "top");
}

static gboolean on_key(GtkWidget *widget, GdkEventKey *event) {
    if (!(event->state & GDK_CONTROL_MASK) || event->keyval != GDK_KEY_k) return FALSE;
    note("hotkey", "Control+K");
    return TRUE;
}

static gboolean on_token_released(GtkWidget *token, GdkEventButton *event) {
    int x, y;
    GtkAllocation area;
    gtk_widget_translate_coordinates(token, tray, event->x, event->y, &x, &y);
    gtk_widget_get_allocation(tray, &area);
    if (x >= 0 && y >= 0 && x < area.width && y < area.height) note("drop", "Token");
    return FALSE;
}

static void on_answer(GtkWidget *dialog, int response) {
    note("dialog", response == GTK_RESPONSE_OK ? "confirmed" : "dismissed");
    gtk_widget_destroy(dialog);
}

static void on_ask(void) {
    GtkWidget *dialog = gtk_dialog_new_with_buttons(
        "Question", GTK_WINDOW(window), GTK_DIALOG_MODAL, "Confirm", GTK_RESPONSE_OK, NULL);
    g_signal_connect(dialog, "response", G_CALLBACK(on_answer), NULL);
    gtk_widget_show_all(dialog);
}

static GtkWidget *add(GtkWidget *box, GtkWidget *widget, const char *signal, gpointer handler) {
    gtk_box_pack_start(GTK_BOX(box), widget, TRUE, TRUE, 0);
    if (signal) g_signal_connect(widget, signal, G_CALLBACK(handler), NULL);
    return widget;
}

static GtkWidget *add_row(GtkWidget *box) {
    return add(box, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8), NULL, NULL);
}

static GtkWidget *new_colours(void) {
    GtkComboBoxText *combo = GTK_COMBO_BOX_TEXT(gtk_combo_box_text_new());
    gtk_combo_box_text_append_text(combo, "Red");
    gtk_combo_box_text_append_text(combo, "Green");
    gtk_combo_box_text_append_text(combo, "Blue");
    gtk_combo_box_set_active(GTK_COMBO_BOX(combo), 0);
    return named(GTK_WIDGET(combo), "Colour");
}

static GtkWidget *new_rows(void) {
    GtkWidget *scroller = gtk_scrolled_window_new(NULL, NULL);
    GtkWidget *rows = gtk_box_new(GTK_ORIENTATION_VERTICAL, 4);
    for (int number = 1; number <= 30; number++) {
        g_autofree char *label = g_strdup_printf("Row %d", number);
        add(rows, gtk_label_new(label), NULL, NULL);
    }
    gtk_container_add(GTK_CONTAINER(scroller), rows);
    gtk_widget_set_size_request(scroller, -1, 80);
    g_signal_connect(gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)),
                     "value-changed", G_CALLBACK(on_scroll), NULL);
    return named(scroller, "Rows");
}

int main(int argc, char **argv) {
    gtk_init(&argc, &argv);
    g_autofree char *path = g_build_filename(g_getenv("XDG_STATE_HOME"), "journal.tsv", NULL);
    if (!(journal = fopen(path, "a"))) g_error("can't open %s", path);

    window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    gtk_window_set_title(GTK_WINDOW(window), "GTK 3 fixture");
    gtk_container_set_border_width(GTK_CONTAINER(window), 12);
    g_signal_connect(window, "destroy", gtk_main_quit, NULL);
    g_signal_connect(window, "key-press-event", G_CALLBACK(on_key), NULL);
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
    gtk_container_add(GTK_CONTAINER(window), box);

    GtkWidget *row = add_row(box);
    add(row, gtk_button_new_with_label("Count"), "clicked", on_count);
    add(row, gtk_button_new_with_label("Pad"), "button-press-event", on_pad);
    add(row, gtk_button_new_with_label("Ask"), "clicked", on_ask);
    gtk_widget_set_sensitive(add(row, gtk_button_new_with_label("Locked"), NULL, NULL), FALSE);

    row = add_row(box);
    GtkWidget *label = add(row, gtk_label_new("Note"), NULL, NULL);
    GtkWidget *entry = add(row, gtk_entry_new(), NULL, NULL);
    gtk_label_set_mnemonic_widget(GTK_LABEL(label), entry);
    gtk_entry_set_text(GTK_ENTRY(entry), "draft");
    g_signal_connect(entry, "changed", G_CALLBACK(on_text), NULL);
    g_signal_connect(entry, "activate", G_CALLBACK(on_submit), NULL);
    add(row, gtk_check_button_new_with_label("Agree"), "toggled", on_agree);
    add(row, new_colours(), "changed", on_colour);

    row = add_row(box);
    add(row, gtk_button_new_with_label("Token"), "button-release-event", on_token_released);
    swatch = add(row, named(gtk_drawing_area_new(), "Swatch"), "draw", on_draw_swatch);
    gtk_widget_set_size_request(swatch, 120, 60);
    tray = add(row, gtk_button_new_with_label("Tray"), NULL, NULL);

    add(box, new_rows(), NULL, NULL);
    status = add(box, gtk_label_new("ready"), NULL, NULL);
    gtk_label_set_ellipsize(GTK_LABEL(status), PANGO_ELLIPSIZE_END);

    gtk_widget_show_all(window);
    gtk_main();
    return 0;
}
