/* An app for replays. $NOTES names one way in which it has changed since they were recorded. */
#include <gtk/gtk.h>

static GtkWidget *status, *name, *save;

static gboolean is(const char *change) { return g_strcmp0(g_getenv("NOTES"), change) == 0; }

static void tell(const char *what, const char *text) {
    g_autofree char *line = g_strdup_printf("%s %s", what, text);
    g_autofree char *path = g_build_filename(g_get_home_dir(), "journal", NULL);
    FILE *journal = fopen(path, "a");
    fprintf(journal, "%s\n", line);
    fclose(journal);
    gtk_label_set_text(GTK_LABEL(status), line);
}

static void on_save(void) { tell("saved", gtk_entry_get_text(GTK_ENTRY(name))); }

static void on_delete(GtkWidget *button, const char *item) { tell("deleted", item); }

static gboolean show_save(gpointer unused) {
    gtk_widget_show(save);
    return G_SOURCE_REMOVE;
}

static void on_name(void) {
    if (is("late")) g_timeout_add(900, show_save, NULL);
}

static GtkWidget *add(GtkWidget *box, GtkWidget *widget) {
    gtk_container_add(GTK_CONTAINER(box), widget);
    return widget;
}

static GtkWidget *add_button(GtkWidget *box, const char *label, gpointer handler, gpointer data) {
    GtkWidget *button = add(box, gtk_button_new_with_label(label));
    if (handler) g_signal_connect(button, "clicked", G_CALLBACK(handler), data);
    return button;
}

static GtkWidget *add_entry(GtkWidget *box, const char *label) {
    GtkWidget *entry = add(box, gtk_entry_new());
    atk_object_set_name(gtk_widget_get_accessible(entry), label);
    return entry;
}

static void add_item(GtkWidget *box, char *item) {
    GtkWidget *row = add(box, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
    add(row, gtk_label_new(item));
    add_button(row, "Remove", on_delete, item);
    add_button(row, g_strdup_printf("Delete %s", item), on_delete, item);
}

int main(int argc, char **argv) {
    gtk_init(&argc, &argv);
    GtkWidget *window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    GtkWidget *box = add(window, gtk_box_new(GTK_ORIENTATION_VERTICAL, 8));
    gtk_window_set_title(GTK_WINDOW(window), is("elsewhere") ? "Archive" : "Notes");
    if (is("moved")) {
        gtk_window_set_default_size(GTK_WINDOW(window), 520, 380);
        add_button(add(box, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0)), "Save", on_save, NULL);
    }
    name = add_entry(box, "Name");
    g_signal_connect(name, "changed", on_name, NULL);
    g_signal_connect(name, "activate", on_save, NULL);
    gtk_entry_set_visibility(GTK_ENTRY(add_entry(box, "Password")), FALSE);
    if (!is("moved") && !is("removed"))
        save = add_button(box, is("renamed") ? "Store" : "Save", is("dead") ? NULL : on_save, NULL);
    if (is("doubled")) add_button(box, "Save", on_save, NULL);
    add_item(box, is("shifted") ? "item 4" : "item 3");
    status = add(box, gtk_label_new("ready"));
    gtk_widget_show_all(box);
    if (is("late")) gtk_widget_hide(save);
    gtk_widget_show(window);
    gtk_main();
    return 0;
}
