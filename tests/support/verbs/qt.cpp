// A window that closes to the tray. With --only-tray, only the tray icon.
#include <QtCore/QDir>
#include <QtWidgets/QApplication>
#include <QtWidgets/QBoxLayout>
#include <QtWidgets/QLineEdit>
#include <QtWidgets/QMenu>
#include <QtWidgets/QSystemTrayIcon>
#include <QtWidgets/QTreeWidget>

static void note(const QString &line) {
    QFile file(QDir::homePath() + "/log");
    if (file.open(QFile::Append)) file.write(line.toUtf8() + "\n");
}

int main(int argc, char **argv) {
    QApplication app(argc, argv);
    app.setQuitOnLastWindowClosed(false);
    QWidget window;
    auto field = new QLineEdit;
    field->setObjectName("search");
    field->setPlaceholderText("Search");
    auto fixed = new QLineEdit("fixed");
    fixed->setReadOnly(true);
    auto tree = new QTreeWidget;
    for (auto name : {"open", "shut"}) new QTreeWidgetItem(new QTreeWidgetItem(tree, {name}), {"leaf"});
    tree->topLevelItem(0)->setExpanded(true);
    auto box = new QVBoxLayout(&window);
    for (auto widget : QList<QWidget *>{field, fixed, tree}) box->addWidget(widget);

    QPixmap picture(16, 16);
    picture.fill(Qt::red);
    QSystemTrayIcon icon{QIcon(picture)};
    QMenu menu;
    menu.addAction("&Sync now", [&] { icon.showMessage("Synced", "3 files"); });
    auto paused = menu.addAction("Paused", [](bool on) { note(on ? "paused" : "resumed"); });
    paused->setCheckable(true);
    menu.addAction("Locked")->setEnabled(false);
    menu.addMenu("More")->addAction("Help", [] { note("help"); });
    menu.addAction("Quit", QApplication::quit);
    icon.setContextMenu(&menu);
    icon.setToolTip("All is well");
    QObject::connect(&icon, &QSystemTrayIcon::activated, [&] { window.show(); });
    icon.show();
    if (!app.arguments().contains("--only-tray")) window.show();
    return app.exec();
}
