/* The widgets that the GTK 4 fixture and the libadwaita fixture share. */
#include "gtk_common.h"

static GtkWidget *named(GtkWidget *widget, const char *name) {
    gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL, name, -1);
    g_object_set_data(G_OBJECT(widget), "name", (gpointer)name);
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
    GdkModifierType held = gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(gesture));
    note_pad(gtk_gesture_single_get_current_button(gesture), count, held);
}

static void on_text(GtkEditable *entry) { note("text", gtk_editable_get_text(entry)); }

static void on_submit(GtkEditable *entry) { note("submit", gtk_editable_get_text(entry)); }

static void on_agree(GtkCheckButton *box) {
    note("agree", gtk_check_button_get_active(box) ? "true" : "false");
}

static void on_colour(GObject *combo) {
    guint chosen;
    g_object_get(combo, "selected", &chosen, NULL);
    note("colour", COLOURS[chosen]);
}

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

static void add_action(const char *group, const char *name, gpointer handler) {
    GSimpleActionGroup *actions = g_simple_action_group_new();
    GSimpleAction *action = g_simple_action_new(name, NULL);
    g_signal_connect(action, "activate", G_CALLBACK(handler), NULL);
    g_action_map_add_action(G_ACTION_MAP(actions), G_ACTION(action));
    gtk_widget_insert_action_group(window, group, G_ACTION_GROUP(actions));
}

/* A menu whose one entry, Tools, opens a menu with Reset. */
static GMenuModel *new_tools_menu(void) {
    GMenu *outer = g_menu_new(), *inner = g_menu_new();
    add_action("tools", "reset", on_reset);
    g_menu_append(inner, "Reset", "tools.reset");
    g_menu_append_submenu(outer, "Tools", G_MENU_MODEL(inner));
    return G_MENU_MODEL(outer);
}

static GtkWidget *new_rows(void) {
    /* Newer GTK ignores the name of a widget that has no role. */
    GtkScrolledWindow *scroller =
        g_object_new(GTK_TYPE_SCROLLED_WINDOW, "accessible-role", GTK_ACCESSIBLE_ROLE_GROUP, NULL);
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

static void add_buttons(GtkWidget *box, gpointer on_ask) {
    GtkWidget *row = add_row(box);
    add(row, gtk_button_new_with_label("Count"), "clicked", on_count);
    GtkGesture *any_click = gtk_gesture_click_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(any_click), 0);
    watch(add(row, gtk_button_new_with_label("Pad"), NULL, NULL), any_click, "pressed", on_pad);
    add(row, gtk_button_new_with_label("Ask"), "clicked", on_ask);
    add(row, gtk_button_new_with_label("Child"), "clicked", on_child);
    add(row, new_locked_button(), NULL, NULL);
}

static void add_work_area(GtkWidget *box) {
    GtkWidget *row = add_row(box);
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
}

static GtkWidget *new_more_page(void) {
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
    add(box, gtk_button_new_with_label("Browse"), "clicked", on_browse);
    add(box, named(new_slider(), "Volume"), NULL, NULL);
    add(box, named(new_fruits(), "Fruit"), NULL, NULL);
    add(box, new_planets(), NULL, NULL);
    return box;
}

static void on_item(GtkListBox *list, GtkListBoxRow *row) {
    note_number("item", gtk_list_box_row_get_index(row));
}

/* Newer GTK leaves padding out of the places that it tells. This is more than a row's height, on
 * one side only, with room to spare below: no sum of sizes gives it away. */
static GtkWidget *new_padded_list(void) {
    GtkCssProvider *style = gtk_css_provider_new();
    gtk_css_provider_load_from_data(style, ".padded { padding: 45px 0 0 30px; }", -1);
    gtk_style_context_add_provider_for_display(gdk_display_get_default(), GTK_STYLE_PROVIDER(style),
                                               GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    gtk_widget_add_css_class(box, "padded");
    GtkWidget *list = add(box, gtk_list_box_new(), "row-activated", on_item);
    for (int number = 0; number < 7; number++) {
        g_autofree char *label = g_strdup_printf("Item %d", number);
        gtk_list_box_append(GTK_LIST_BOX(list), gtk_label_new(label));
    }
    return box;
}

static void on_shelf(GtkDropDown *shelves) { note_number("shelf", gtk_drop_down_get_selected(shelves)); }

static void on_copies(GtkSpinButton *copies) { note_number("copies", gtk_spin_button_get_value(copies)); }

static void add_labelled(GtkWidget *box, const char *caption, GtkWidget *widget, const char *signal,
                         gpointer handler) {
    GtkWidget *label = add(box, gtk_label_new_with_mnemonic(caption), NULL, NULL);
    gtk_label_set_mnemonic_widget(GTK_LABEL(label), add(box, widget, signal, handler));
    gtk_widget_set_halign(widget, GTK_ALIGN_CENTER);
}

static GtkWidget *new_items_page(void) {
    GtkWidget *page = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8);
    add(page, new_padded_list(), NULL, NULL);
    GtkWidget *side = add(page, gtk_box_new(GTK_ORIENTATION_VERTICAL, 8), NULL, NULL);
    GtkStringList *shelves = gtk_string_list_new(NULL);
    for (int number = 0; number < 60; number++)
        gtk_string_list_take(shelves, g_strdup_printf("Shelf %d", number));
    add_labelled(side, "_Storage", gtk_drop_down_new(G_LIST_MODEL(shelves), NULL), "notify::selected", on_shelf);
    GtkAdjustment *copies = gtk_adjustment_new(5, 0, 9, 1, 1, 0);
    add_labelled(side, "_Copies", gtk_spin_button_new(copies, 1, 0), "value-changed", on_copies);
    return page;
}

static const char *first_label_in(GtkWidget *widget) {
    if (!gtk_widget_get_mapped(widget)) return NULL;
    if (GTK_IS_LABEL(widget)) return gtk_label_get_text(GTK_LABEL(widget));
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child; child = gtk_widget_get_next_sibling(child)) {
        const char *text = first_label_in(child);
        if (text && *text) return text;
    }
    return NULL;
}

/* The name of the control that a widget is or lies in, or else that of the row around the control. */
static const char *control_name(GtkWidget *widget) {
    static const char *const CONTROLS[] = {"button", "checkbutton", "entry", "spinbutton", "switch", "textview",
                                           "scale", "tab", "item", "modelbutton", "cell", "row", NULL};
    while (widget && !g_strv_contains(CONTROLS, gtk_widget_get_css_name(widget))) widget = gtk_widget_get_parent(widget);
    if (!widget) return NULL;
    GtkWidget *opener = gtk_widget_get_ancestor(widget, GTK_TYPE_DROP_DOWN);
    if (!opener) opener = gtk_widget_get_ancestor(widget, GTK_TYPE_MENU_BUTTON);
    if (opener && gtk_widget_get_native(opener) == gtk_widget_get_native(widget)) widget = opener;
    for (; widget; widget = gtk_widget_get_parent(widget)) {
        g_autoptr(GList) captions = gtk_widget_list_mnemonic_labels(widget);
        const char *name = g_object_get_data(G_OBJECT(widget), "name");
        if (name || (name = first_label_in(captions ? captions->data : widget))) return name;
    }
    return NULL;
}

static gboolean on_surface_event(GSignalInvocationHint *hint, guint count, const GValue *values, gpointer data) {
    GdkEvent *event = g_value_peek_pointer(&values[1]);
    if (gdk_event_get_event_type(event) != GDK_BUTTON_PRESS) return TRUE;
    GtkNative *native = gtk_native_get_for_surface(gdk_event_get_surface(event));
    double x, y, left, top;
    gdk_event_get_position(event, &x, &y);
    gtk_native_get_surface_transform(native, &left, &top);
    note_press(control_name(gtk_widget_pick(GTK_WIDGET(native), x - left, y - top, GTK_PICK_DEFAULT)));
    return TRUE;
}

/* Adds the status line to the window's box, and runs until the last window closes. */
static int run(GtkWidget *box) {
    watch(window, gtk_event_controller_key_new(), "key-pressed", on_key);
    status = add(box, gtk_label_new("ready"), NULL, NULL);
    gtk_label_set_ellipsize(GTK_LABEL(status), PANGO_ELLIPSIZE_END);
    gtk_widget_show(window);
    g_signal_add_emission_hook(g_signal_lookup("event", GDK_TYPE_SURFACE), 0, on_surface_event, NULL, NULL);
    while (g_list_model_get_n_items(gtk_window_get_toplevels())) g_main_context_iteration(NULL, TRUE);
    return 0;
}
