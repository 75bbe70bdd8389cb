/* The GTK 3 fixture. */
#include "gtk_common.h"

static GtkWidget *named(GtkWidget *widget, const char *name) {
    atk_object_set_name(gtk_widget_get_accessible(widget), name);
    return widget;
}

static GtkWidget *add(GtkWidget *box, GtkWidget *widget, const char *signal, gpointer handler) {
    gtk_box_pack_start(GTK_BOX(box), widget, TRUE, TRUE, 0);
    if (signal) g_signal_connect(widget, signal, G_CALLBACK(handler), NULL);
    return widget;
}

static GtkWidget *add_row(GtkWidget *box) {
    return add(box, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8), NULL, NULL);
}

static gboolean on_pad(GtkWidget *widget, GdkEventButton *event) {
    note_pad(event->button, event->type == GDK_2BUTTON_PRESS ? 2 : 1, event->state);
    return FALSE;
}

static void on_text(GtkEntry *entry) { note("text", gtk_entry_get_text(entry)); }

static void on_submit(GtkEntry *entry) { note("submit", gtk_entry_get_text(entry)); }

static void on_agree(GtkToggleButton *box) {
    note("agree", gtk_toggle_button_get_active(box) ? "true" : "false");
}

static void on_colour(GtkComboBox *combo) { note("colour", COLOURS[gtk_combo_box_get_active(combo)]); }

static gboolean on_key(GtkWidget *widget, GdkEventKey *event) {
    return note_key(event->keyval, event->state);
}

static gboolean on_token_released(GtkWidget *token, GdkEventButton *event) {
    int x, y;
    GtkAllocation area;
    gtk_widget_translate_coordinates(token, tray, event->x, event->y, &x, &y);
    gtk_widget_get_allocation(tray, &area);
    if (x >= 0 && y >= 0 && x < area.width && y < area.height) note("drop", "Token");
    return FALSE;
}

/* gtk_dialog_run doesn't return until the answer, as in most GTK 3 apps. */
static void on_ask(void) {
    GtkWidget *dialog = new_question();
    int response = gtk_dialog_run(GTK_DIALOG(dialog));
    gtk_widget_destroy(dialog);
    note("dialog", response == GTK_RESPONSE_OK ? "confirmed" : "dismissed");
}

static void on_browse(void) {
    GtkWidget *dialog = new_file_dialog();
    if (gtk_dialog_run(GTK_DIALOG(dialog)) == GTK_RESPONSE_ACCEPT) note_file(GTK_FILE_CHOOSER(dialog));
    gtk_widget_destroy(dialog);
}

static void on_child(void) {
    GtkWidget *child = gtk_window_new(GTK_WINDOW_TOPLEVEL), *greet = gtk_button_new_with_label("Greet");
    gtk_window_set_title(GTK_WINDOW(child), "Child window");
    gtk_window_set_default_size(GTK_WINDOW(child), 220, 80);
    g_signal_connect(greet, "clicked", on_greet, NULL);
    gtk_container_add(GTK_CONTAINER(child), greet);
    gtk_widget_show_all(child);
}

static void on_planet(GtkTreeSelection *selection) {
    GList *paths = gtk_tree_selection_get_selected_rows(selection, NULL);
    if (paths) note("planet", PLANETS[*gtk_tree_path_get_indices(paths->data)]);
    g_list_free_full(paths, (GDestroyNotify)gtk_tree_path_free);
}

static GtkWidget *new_menu_bar(void) {
    GtkWidget *bar = gtk_menu_bar_new(), *menu = gtk_menu_new();
    GtkWidget *tools = gtk_menu_item_new_with_label("Tools");
    GtkWidget *reset = gtk_menu_item_new_with_label("Reset");
    g_signal_connect(reset, "activate", on_reset, NULL);
    gtk_menu_shell_append(GTK_MENU_SHELL(menu), reset);
    gtk_menu_item_set_submenu(GTK_MENU_ITEM(tools), menu);
    gtk_menu_shell_append(GTK_MENU_SHELL(bar), tools);
    return bar;
}

static GtkWidget *new_colours(void) {
    GtkComboBoxText *combo = GTK_COMBO_BOX_TEXT(gtk_combo_box_text_new());
    for (int index = 0; COLOURS[index]; index++) gtk_combo_box_text_append_text(combo, COLOURS[index]);
    gtk_combo_box_set_active(GTK_COMBO_BOX(combo), 0);
    return named(GTK_WIDGET(combo), "Colour");
}

static GtkWidget *new_rows(void) {
    GtkWidget *scroller = gtk_scrolled_window_new(NULL, NULL);
    GtkWidget *rows = gtk_box_new(GTK_ORIENTATION_VERTICAL, 4);
    for (int number = 1; number <= 12; number++) {
        g_autofree char *label = g_strdup_printf("Row %d", number);
        add(rows, gtk_label_new(label), NULL, NULL);
    }
    gtk_container_add(GTK_CONTAINER(scroller), rows);
    gtk_widget_set_size_request(scroller, -1, 60);
    g_signal_connect(gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)),
                     "value-changed", G_CALLBACK(on_scroll), NULL);
    return named(scroller, "Rows");
}

static GtkWidget *new_planets(void) {
    GtkListStore *store = gtk_list_store_new(2, G_TYPE_STRING, G_TYPE_STRING);
    for (int row = 0; PLANETS[row]; row++)
        gtk_list_store_insert_with_values(store, NULL, -1, 0, PLANETS[row], 1, MOONS[row], -1);
    GtkTreeView *table = GTK_TREE_VIEW(gtk_tree_view_new_with_model(GTK_TREE_MODEL(store)));
    for (int column = 0; column < 2; column++)
        gtk_tree_view_insert_column_with_attributes(table, -1, column ? "Moons" : "Planet",
                                                    gtk_cell_renderer_text_new(), "text", column, NULL);
    g_signal_connect(gtk_tree_view_get_selection(table), "changed", G_CALLBACK(on_planet), NULL);
    return named(GTK_WIDGET(table), "Planets");
}

static GtkWidget *new_main_page(void) {
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8), *row = add_row(box);
    add(row, gtk_button_new_with_label("Count"), "clicked", on_count);
    add(row, gtk_button_new_with_label("Pad"), "button-press-event", on_pad);
    add(row, gtk_button_new_with_label("Ask"), "clicked", on_ask);
    add(row, gtk_button_new_with_label("Child"), "clicked", on_child);
    add(row, new_locked_button(), NULL, NULL);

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
    swatch = add(row, named(gtk_drawing_area_new(), "Swatch"), "draw", paint_swatch);
    gtk_widget_set_size_request(swatch, 120, 60);
    tray = add(row, gtk_button_new_with_label("Tray"), NULL, NULL);

    add(box, new_rows(), NULL, NULL);
    row = add_row(box);
    editor = add(row, named(gtk_text_view_new(), "Editor"), NULL, NULL);
    gtk_widget_set_size_request(editor, 280, 50);
    add(row, gtk_button_new_with_label("Save"), "clicked", on_save);
    return box;
}

static GtkWidget *new_more_page(void) {
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
    add(box, gtk_button_new_with_label("Browse"), "clicked", on_browse);
    add(box, named(new_slider(), "Volume"), NULL, NULL);
    add(box, named(new_fruits(), "Fruit"), NULL, NULL);
    add(box, new_planets(), NULL, NULL);
    return box;
}

static char *cell_at(GtkTreeView *table, GdkEventButton *press) {
    GtkTreePath *path;
    GtkTreeViewColumn *column;
    GtkTreeIter row;
    char *text = NULL;
    if (!gtk_tree_view_get_path_at_pos(table, press->x, press->y, &path, &column, NULL, NULL)) return NULL;
    gtk_tree_model_get_iter(gtk_tree_view_get_model(table), &row, path);
    gtk_tree_model_get(gtk_tree_view_get_model(table), &row, column != gtk_tree_view_get_column(table, 0), &text, -1);
    gtk_tree_path_free(path);
    return text;
}

static const char *tab_at(GtkNotebook *tabs, GdkEventButton *press) {
    for (int page = 0; page < gtk_notebook_get_n_pages(tabs); page++) {
        GtkWidget *label = gtk_notebook_get_tab_label(tabs, gtk_notebook_get_nth_page(tabs, page));
        GtkAllocation area;
        int left, top;
        gtk_widget_get_allocation(label, &area);
        gdk_window_get_origin(gtk_widget_get_window(label), &left, &top);
        GdkRectangle point = {press->x_root - left, press->y_root - top, 1, 1};
        if (gdk_rectangle_intersect(&area, &point, NULL)) return gtk_label_get_text(GTK_LABEL(label));
    }
    return NULL;
}

static char *control_name(GtkWidget *widget, GdkEventButton *press) {
    if (GTK_IS_TREE_VIEW(widget)) return cell_at(GTK_TREE_VIEW(widget), press);
    if (GTK_IS_NOTEBOOK(widget)) return g_strdup(tab_at(GTK_NOTEBOOK(widget), press));
    if (GTK_IS_LIST_BOX(widget)) {
        GtkListBoxRow *row = gtk_list_box_get_row_at_y(GTK_LIST_BOX(widget), press->y);
        return row ? g_strdup(FRUITS[gtk_list_box_row_get_index(row)]) : NULL;
    }
    GtkWidget *combo = gtk_widget_get_ancestor(widget, GTK_TYPE_COMBO_BOX);
    g_autoptr(GList) captions = gtk_widget_list_mnemonic_labels(widget);
    return g_strdup(atk_object_get_name(gtk_widget_get_accessible(combo ? combo : captions ? captions->data : widget)));
}

static void on_event(GdkEvent *event, gpointer data) {
    if (event->type == GDK_BUTTON_PRESS) {
        g_autofree char *name = control_name(gtk_get_event_widget(event), &event->button);
        note_press(name);
    }
    gtk_main_do_event(event);
}

int main(int argc, char **argv) {
    gtk_init(&argc, &argv);
    open_journal();
    window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    gtk_window_set_title(GTK_WINDOW(window), "GTK 3 fixture");
    gtk_container_set_border_width(GTK_CONTAINER(window), 8);
    g_signal_connect(window, "destroy", gtk_main_quit, NULL);
    g_signal_connect(window, "key-press-event", G_CALLBACK(on_key), NULL);
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
    gtk_container_add(GTK_CONTAINER(window), box);
    add(box, new_menu_bar(), NULL, NULL);
    GtkNotebook *tabs = GTK_NOTEBOOK(add(box, gtk_notebook_new(), NULL, NULL));
    gtk_notebook_append_page(tabs, new_main_page(), gtk_label_new("Main"));
    gtk_notebook_append_page(tabs, new_more_page(), gtk_label_new("More"));
    status = add(box, gtk_label_new("ready"), NULL, NULL);
    gtk_label_set_ellipsize(GTK_LABEL(status), PANGO_ELLIPSIZE_END);
    gtk_widget_show_all(window);
    gdk_event_handler_set(on_event, NULL, NULL);
    gtk_main();
    return 0;
}
