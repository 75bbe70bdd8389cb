/* The GTK 4 fixture. */
#include "gtk_common.h"

static GtkWidget *named(GtkWidget *widget, const char *name) {
    gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL, name, -1);
    return widget;
}

static GtkWidget *add(GtkWidget *box, GtkWidget *widget, const char *signal, gpointer handler) {
    gtk_widget_set_hexpand(widget, TRUE);
    gtk_box_append(GTK_BOX(box), widget);
    if (signal) g_signal_connect(widget, signal, G_CALLBACK(handler), NULL);
    return widget;
}

static GtkWidget *add_row(GtkWidget *box) {
    return add(box, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8), NULL, NULL);
}

/* Ahead of the widget's own handlers, which would claim the events. */
static void watch(GtkWidget *widget, gpointer controller, const char *signal, gpointer handler) {
    gtk_event_controller_set_propagation_phase(controller, GTK_PHASE_CAPTURE);
    g_signal_connect(controller, signal, G_CALLBACK(handler), NULL);
    gtk_widget_add_controller(widget, controller);
}

static void on_pad(GtkGestureSingle *gesture, int count) {
    if (gtk_gesture_single_get_current_button(gesture) == GDK_BUTTON_SECONDARY) note("pad", "right");
    else if (count == 2) note("pad", "double");
}

static void on_text(GtkEditable *entry) { note("text", gtk_editable_get_text(entry)); }

static void on_submit(GtkEditable *entry) { note("submit", gtk_editable_get_text(entry)); }

static void on_agree(GtkCheckButton *box) {
    note("agree", gtk_check_button_get_active(box) ? "true" : "false");
}

static void on_colour(GtkDropDown *combo) { note("colour", COLOURS[gtk_drop_down_get_selected(combo)]); }

static gboolean on_key(GtkEventController *keys, guint key, guint code, GdkModifierType held) {
    return note_key(key, held);
}

static void on_token_dropped(GtkGestureDrag *drag, double right, double down) {
    double x, y;
    gtk_gesture_drag_get_start_point(drag, &x, &y);
    GtkWidget *token = gtk_event_controller_get_widget(GTK_EVENT_CONTROLLER(drag));
    gtk_widget_translate_coordinates(token, tray, x + right, y + down, &x, &y);
    if (gtk_widget_contains(tray, x, y)) note("drop", "Token");
}

static void on_answer(GtkWindow *dialog, int response) {
    if (response == GTK_RESPONSE_ACCEPT) note_file(GTK_FILE_CHOOSER(dialog));
    else note("dialog", response == GTK_RESPONSE_OK ? "confirmed" : "dismissed");
    gtk_window_destroy(dialog);
}

static void ask(GtkWidget *dialog) {
    gtk_window_set_modal(GTK_WINDOW(dialog), TRUE);
    g_signal_connect(dialog, "response", G_CALLBACK(on_answer), NULL);
    gtk_widget_show(dialog);
}

static void on_ask(void) { ask(new_question()); }

static void on_browse(void) { ask(new_file_dialog()); }

static void on_child(void) {
    GtkWidget *child = gtk_window_new(), *greet = gtk_button_new_with_label("Greet");
    gtk_window_set_title(GTK_WINDOW(child), "Child window");
    gtk_window_set_default_size(GTK_WINDOW(child), 220, 80);
    g_signal_connect(greet, "clicked", on_greet, NULL);
    gtk_window_set_child(GTK_WINDOW(child), greet);
    gtk_widget_show(child);
}

static void on_planet(GtkSingleSelection *selection) {
    note("planet", PLANETS[gtk_single_selection_get_selected(selection)]);
}

static void fill_cell(GtkListItemFactory *factory, GtkListItem *item, const char **column) {
    gtk_list_item_set_child(item, gtk_label_new(column[gtk_list_item_get_position(item)]));
}

static GtkWidget *new_menu_bar(void) {
    GMenu *bar = g_menu_new(), *menu = g_menu_new();
    GSimpleActionGroup *actions = g_simple_action_group_new();
    GSimpleAction *reset = g_simple_action_new("reset", NULL);
    g_signal_connect(reset, "activate", on_reset, NULL);
    g_action_map_add_action(G_ACTION_MAP(actions), G_ACTION(reset));
    gtk_widget_insert_action_group(window, "tools", G_ACTION_GROUP(actions));
    g_menu_append(menu, "Reset", "tools.reset");
    g_menu_append_submenu(bar, "Tools", G_MENU_MODEL(menu));
    return gtk_popover_menu_bar_new_from_model(G_MENU_MODEL(bar));
}

static GtkWidget *new_rows(void) {
    GtkScrolledWindow *scroller = GTK_SCROLLED_WINDOW(gtk_scrolled_window_new());
    GtkWidget *rows = gtk_box_new(GTK_ORIENTATION_VERTICAL, 4);
    for (int number = 1; number <= 12; number++) {
        g_autofree char *label = g_strdup_printf("Row %d", number);
        add(rows, gtk_label_new(label), NULL, NULL);
    }
    gtk_scrolled_window_set_child(scroller, rows);
    gtk_scrolled_window_set_min_content_height(scroller, 60);
    g_signal_connect(gtk_scrolled_window_get_vadjustment(scroller), "value-changed",
                     G_CALLBACK(on_scroll), NULL);
    return named(GTK_WIDGET(scroller), "Rows");
}

static GtkWidget *new_planets(void) {
    GtkSingleSelection *selection = gtk_single_selection_new(G_LIST_MODEL(gtk_string_list_new(PLANETS)));
    g_signal_connect(selection, "notify::selected", G_CALLBACK(on_planet), NULL);
    GtkWidget *table = gtk_column_view_new(GTK_SELECTION_MODEL(selection));
    for (int column = 0; column < 2; column++) {
        GtkListItemFactory *cells = gtk_signal_list_item_factory_new();
        g_signal_connect(cells, "bind", G_CALLBACK(fill_cell), (gpointer)(column ? MOONS : PLANETS));
        gtk_column_view_append_column(GTK_COLUMN_VIEW(table),
                                      gtk_column_view_column_new(column ? "Moons" : "Planet", cells));
    }
    return named(table, "Planets");
}

static GtkWidget *new_main_page(void) {
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8), *row = add_row(box);
    add(row, gtk_button_new_with_label("Count"), "clicked", on_count);
    GtkGesture *any_click = gtk_gesture_click_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(any_click), 0);
    watch(add(row, gtk_button_new_with_label("Pad"), NULL, NULL), any_click, "pressed", on_pad);
    add(row, gtk_button_new_with_label("Ask"), "clicked", on_ask);
    add(row, gtk_button_new_with_label("Child"), "clicked", on_child);
    gtk_widget_set_sensitive(add(row, gtk_button_new_with_label("Locked"), NULL, NULL), FALSE);

    row = add_row(box);
    GtkWidget *label = add(row, gtk_label_new("Note"), NULL, NULL);
    GtkWidget *entry = add(row, gtk_entry_new(), NULL, NULL);
    gtk_label_set_mnemonic_widget(GTK_LABEL(label), entry);
    gtk_editable_set_text(GTK_EDITABLE(entry), "draft");
    g_signal_connect(entry, "changed", G_CALLBACK(on_text), NULL);
    g_signal_connect(entry, "activate", G_CALLBACK(on_submit), NULL);
    add(row, gtk_check_button_new_with_label("Agree"), "toggled", on_agree);
    add(row, named(gtk_drop_down_new_from_strings(COLOURS), "Colour"), "notify::selected", on_colour);

    row = add_row(box);
    GtkWidget *token = add(row, gtk_button_new_with_label("Token"), NULL, NULL);
    watch(token, gtk_gesture_drag_new(), "drag-end", on_token_dropped);
    swatch = g_object_new(GTK_TYPE_DRAWING_AREA, "accessible-role", GTK_ACCESSIBLE_ROLE_IMG, NULL);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(swatch), (gpointer)paint_swatch, NULL, NULL);
    gtk_widget_set_size_request(add(row, named(swatch, "Swatch"), NULL, NULL), 120, 60);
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

int main(void) {
    gtk_init();
    open_journal();
    window = gtk_window_new();
    gtk_window_set_title(GTK_WINDOW(window), "GTK 4 fixture");
    /* A title bar of its own gives the window a margin that the tree leaves out. */
    gtk_window_set_titlebar(GTK_WINDOW(window), gtk_header_bar_new());
    watch(window, gtk_event_controller_key_new(), "key-pressed", on_key);
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
    gtk_window_set_child(GTK_WINDOW(window), box);
    add(box, new_menu_bar(), NULL, NULL);
    GtkNotebook *tabs = GTK_NOTEBOOK(add(box, gtk_notebook_new(), NULL, NULL));
    gtk_notebook_append_page(tabs, new_main_page(), gtk_label_new("Main"));
    gtk_notebook_append_page(tabs, new_more_page(), gtk_label_new("More"));
    status = add(box, gtk_label_new("ready"), NULL, NULL);
    gtk_label_set_ellipsize(GTK_LABEL(status), PANGO_ELLIPSIZE_END);
    gtk_widget_show(window);
    while (g_list_model_get_n_items(gtk_window_get_toplevels())) g_main_context_iteration(NULL, TRUE);
    return 0;
}
