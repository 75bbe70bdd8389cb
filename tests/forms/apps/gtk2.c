/* The order form on GTK 2, which has no list but its table. */
#include <gtk/gtk.h>

static GtkWidget *window, *status, *name, *gift, *size, *country, *city;

static void say(const char *text) { gtk_label_set_text(GTK_LABEL(status), text); }

static void on_wrap(GtkCheckMenuItem *item) {
    say(gtk_check_menu_item_get_active(item) ? "Wrapped" : "Unwrapped");
}

static void on_delete(void) {
    GtkWidget *dialog = gtk_dialog_new_with_buttons("Delete order?", GTK_WINDOW(window),
        GTK_DIALOG_MODAL, "Keep", GTK_RESPONSE_NO, "Discard", GTK_RESPONSE_YES, NULL);
    say(gtk_dialog_run(GTK_DIALOG(dialog)) == GTK_RESPONSE_YES ? "Discarded" : "Kept");
    gtk_widget_destroy(dialog);
}

static char *choice(GtkWidget *box) {
    return gtk_combo_box_text_get_active_text(GTK_COMBO_BOX_TEXT(box));
}

static void on_save(void) {
    say(g_strjoin("/", gtk_entry_get_text(GTK_ENTRY(name)),
        gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(gift)) ? "gift" : "plain",
        choice(size), choice(country), choice(city), NULL));
}

static GtkWidget *add(GtkWidget *holder, GtkWidget *widget) {
    if (GTK_IS_BOX(holder)) gtk_box_pack_start(GTK_BOX(holder), widget, FALSE, FALSE, 2);
    else gtk_container_add(GTK_CONTAINER(holder), widget);
    return widget;
}

static GtkWidget *add_menu(GtkWidget *holder, const char *title) {
    GtkWidget *menu = gtk_menu_new();
    gtk_menu_item_set_submenu(GTK_MENU_ITEM(add(holder, gtk_menu_item_new_with_label(title))), menu);
    return menu;
}

static void add_item(GtkWidget *menu, const char *title, void *action, char *argument) {
    GtkWidget *item = add(menu, gtk_menu_item_new_with_label(title));
    g_signal_connect_swapped(item, "activate", G_CALLBACK(action), argument);
}

static GtkWidget *add_field(GtkWidget *page, const char *title, GtkWidget *field) {
    gtk_label_set_mnemonic_widget(GTK_LABEL(add(page, gtk_label_new(title))), field);
    return add(page, field);
}

static GtkWidget *with_options(GtkWidget *box, const char *options) {
    for (char **option = g_strsplit(options, ",", 0); *option; option++)
        gtk_combo_box_text_append_text(GTK_COMBO_BOX_TEXT(box), *option);
    gtk_combo_box_set_active(GTK_COMBO_BOX(box), 0);
    return box;
}

static GtkWidget *new_table(void) {
    GtkListStore *rows = gtk_list_store_new(2, G_TYPE_STRING, G_TYPE_STRING);
    gtk_list_store_insert_with_values(rows, NULL, 0, 0, "Bolt", 1, "4", -1);
    gtk_list_store_insert_with_values(rows, NULL, 1, 0, "Nut", 1, "7", -1);
    GtkWidget *table = gtk_tree_view_new_with_model(GTK_TREE_MODEL(rows));
    for (int n = 0; n < 2; n++)
        gtk_tree_view_insert_column_with_attributes(GTK_TREE_VIEW(table), n, n ? "Count" : "Part",
            gtk_cell_renderer_text_new(), "text", n, NULL);
    atk_object_set_name(gtk_widget_get_accessible(table), "Stock");
    return table;
}

int main(int argc, char **argv) {
    gtk_init(&argc, &argv);
    window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    gtk_window_set_title(GTK_WINDOW(window), "Order form");
    gtk_window_set_default_size(GTK_WINDOW(window), 560, 440);
    GtkWidget *column = add(window, gtk_vbox_new(FALSE, 0)), *bar = add(column, gtk_menu_bar_new());
    GtkWidget *tabs = add(column, gtk_notebook_new()), *details = gtk_vbox_new(FALSE, 0);
    status = add(column, gtk_label_new("Ready"));

    GtkWidget *file = add_menu(bar, "File");
    add_item(file, "New", say, "Begun");
    add_item(add_menu(file, "Export"), "As CSV", say, "Exported");
    add_item(file, "Delete", on_delete, NULL);
    GtkWidget *wrap = add(add_menu(bar, "View"), gtk_check_menu_item_new_with_label("Word wrap"));
    g_signal_connect(wrap, "toggled", G_CALLBACK(on_wrap), NULL);

    GString *countries = g_string_new("Country 0");
    for (int n = 1; n < 120; n++) g_string_append_printf(countries, ",Country %d", n);
    name = add_field(details, "Name", gtk_entry_new());
    size = add_field(details, "Size", with_options(gtk_combo_box_text_new(), "Small,Medium,Large"));
    country = add_field(details, "Country", with_options(gtk_combo_box_text_new(), countries->str));
    city = add_field(
        details, "City", with_options(gtk_combo_box_text_new_with_entry(), "Oslo,Paris,Rome"));
    gift = add(details, gtk_check_button_new_with_label("Gift"));
    g_signal_connect(add(details, gtk_button_new_with_label("Save")), "clicked", on_save, NULL);

    gtk_notebook_append_page(GTK_NOTEBOOK(tabs), details, gtk_label_new("Details"));
    gtk_notebook_append_page(GTK_NOTEBOOK(tabs), new_table(), gtk_label_new("Items"));
    gtk_widget_show_all(window);
    gtk_main();
    return 0;
}
