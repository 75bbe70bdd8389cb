/* Shows a URL in WebKitGTK, the engine that Tauri uses on Linux. */
#include <webkit2/webkit2.h>

static void on_title(WebKitWebView *view, GParamSpec *property, GtkWindow *window) {
    gtk_window_set_title(window, webkit_web_view_get_title(view));
}

static GtkWidget *window_around(GtkWidget *view, int width, int height) {
    GtkWidget *window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    gtk_window_set_default_size(GTK_WINDOW(window), width, height);
    gtk_container_add(GTK_CONTAINER(window), view);
    g_signal_connect(view, "notify::title", G_CALLBACK(on_title), window);
    return window;
}

static GtkWidget *on_open(WebKitWebView *opener) {
    GtkWidget *view = webkit_web_view_new_with_related_view(opener);
    GtkWidget *child = window_around(view, 220, 80);
    g_signal_connect_swapped(view, "ready-to-show", G_CALLBACK(gtk_widget_show_all), child);
    return view;
}

int main(int argc, char **argv) {
    gtk_init(&argc, &argv);
    GtkWidget *view = webkit_web_view_new(), *window = window_around(view, 560, 440);
    WebKitSettings *settings = webkit_web_view_get_settings(WEBKIT_WEB_VIEW(view));
    webkit_settings_set_hardware_acceleration_policy(settings, WEBKIT_HARDWARE_ACCELERATION_POLICY_NEVER);
    webkit_settings_set_javascript_can_open_windows_automatically(settings, TRUE);
    g_signal_connect(view, "create", G_CALLBACK(on_open), NULL);
    g_signal_connect(window, "destroy", gtk_main_quit, NULL);
    webkit_web_view_load_uri(WEBKIT_WEB_VIEW(view), argv[1]);
    gtk_widget_show_all(window);
    gtk_main();
    return 0;
}
