// A window whose lower part has a tree of its own, plugged into a socket of the same process.
#include <gtk/gtk.h>

static AtkObject *plug, *plugged, *socket;

static AtkStateSet *shown(AtkObject *object) {
    AtkStateSet *states = atk_state_set_new();
    atk_state_set_add_state(states, ATK_STATE_SHOWING);
    atk_state_set_add_state(states, ATK_STATE_VISIBLE);
    return states;
}

// As in Flutter, a plugged widget asks the plug where it is.
static void extents(AtkComponent *self, int *x, int *y, int *width, int *height, AtkCoordType type) {
    atk_component_get_extents(ATK_COMPONENT(plug), x, y, NULL, NULL, type);
    *x += 10, *y += 20, *width = 30, *height = 40;
}

static int one(AtkObject *object) { return 1; }
static AtkObject *child(AtkObject *object, int index) { return g_object_ref(plugged); }
static AtkObject *accessible(GtkWidget *widget) { return socket; }
static void component_init(AtkComponentIface *iface) { iface->get_extents = extents; }
static void plugged_init(AtkObjectClass *class) { class->ref_state_set = shown; }
static void view_init(GtkWidgetClass *class) { class->get_accessible = accessible; }

static void plug_init(AtkObjectClass *class) {
    class->ref_state_set = shown, class->get_n_children = one, class->ref_child = child;
}

static GType subclass(GType base, const char *name, void *init) {
    GTypeQuery sizes;
    g_type_query(base, &sizes);
    return g_type_register_static_simple(
        base, name, sizes.class_size, init, sizes.instance_size, NULL, 0);
}

int main(int argc, char **argv) {
    gtk_init(&argc, &argv);
    GType type = subclass(ATK_TYPE_OBJECT, "Plugged", plugged_init);
    GInterfaceInfo component = {(GInterfaceInitFunc)component_init};
    g_type_add_interface_static(type, ATK_TYPE_COMPONENT, &component);
    plugged = g_object_new(type, "accessible-name", "Plugged", NULL);
    atk_object_set_role(plugged, ATK_ROLE_PUSH_BUTTON);
    plug = g_object_new(subclass(ATK_TYPE_PLUG, "Plug", plug_init), NULL);
    socket = atk_socket_new();
    atk_socket_embed(ATK_SOCKET(socket), atk_plug_get_id(ATK_PLUG(plug)));

    GtkWidget *window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    GtkWidget *page = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *holder = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *view = g_object_new(subclass(GTK_TYPE_DRAWING_AREA, "View", view_init), NULL);
    gtk_widget_set_size_request(view, 200, 100);
    gtk_container_add(GTK_CONTAINER(holder), view);
    gtk_container_add(GTK_CONTAINER(page), gtk_button_new_with_label("Real"));
    gtk_container_add(GTK_CONTAINER(page), holder);
    gtk_container_add(GTK_CONTAINER(window), page);
    gtk_widget_show_all(window);
    gtk_main();
}
