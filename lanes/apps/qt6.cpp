// The Qt 6 fixture.
#include <QtGui/QShortcut>
#include <QtGui/qevent.h>
#include <QtWidgets/QApplication>
#include <QtWidgets/QBoxLayout>
#include <QtWidgets/QCheckBox>
#include <QtWidgets/QComboBox>
#include <QtWidgets/QFileDialog>
#include <QtWidgets/QHeaderView>
#include <QtWidgets/QLabel>
#include <QtWidgets/QLineEdit>
#include <QtWidgets/QListWidget>
#include <QtWidgets/QMenuBar>
#include <QtWidgets/QPlainTextEdit>
#include <QtWidgets/QPushButton>
#include <QtWidgets/QScrollArea>
#include <QtWidgets/QScrollBar>
#include <QtWidgets/QTableWidget>

#include "journal.h"

static QWidget *window, *tray;
static QLabel *status;

static void note(const char *event, const QString &value) {
    status->setText(add_to_journal(event, qUtf8Printable(value)));
}

template <class Widget> static Widget *add(QBoxLayout *box, Widget *widget, const char *name = "") {
    if (*name) widget->setAccessibleName(name);
    box->addWidget(widget);
    return widget;
}

template <class Handler> static void addButton(QBoxLayout *box, const char *label, Handler handler) {
    QObject::connect(add(box, new QPushButton(label)), &QPushButton::clicked, handler);
}

static QBoxLayout *addRow(QBoxLayout *box) {
    auto row = new QHBoxLayout;
    box->addLayout(row);
    return row;
}

struct Pad : QPushButton {
    using QPushButton::QPushButton;
    void mouseDoubleClickEvent(QMouseEvent *) override { note("pad", "double"); }
    void mousePressEvent(QMouseEvent *event) override {
        if (event->button() == Qt::MiddleButton) note("pad", event->modifiers() & Qt::ShiftModifier ? "Shift+middle" : "middle");
        else if (event->modifiers() & Qt::ControlModifier) note("pad", "Control");
        QPushButton::mousePressEvent(event);
    }
    void contextMenuEvent(QContextMenuEvent *) override { note("pad", "right"); }
};

struct Token : QPushButton {
    using QPushButton::QPushButton;
    void mouseReleaseEvent(QMouseEvent *event) override {
        if (tray->geometry().contains(mapToParent(event->pos()))) note("drop", "Token");
    }
};

struct Window : QWidget {
    void keyPressEvent(QKeyEvent *event) override {
        if (event->key() == Qt::Key_F2) note("key", "F2");
    }
};

static void ask() {
    QDialog dialog(window);
    dialog.setWindowTitle("Question");
    addButton(new QVBoxLayout(&dialog), "Confirm", [&] { dialog.accept(); });
    note("dialog", dialog.exec() ? "confirmed" : "dismissed");
}

static void browse() {
    QString path = QFileDialog::getOpenFileName(window, "Pick a file");
    note("file", QFileInfo(path).fileName());
}

static void openChild() {
    auto child = new QWidget;
    child->setWindowTitle("Child window");
    child->resize(220, 80);
    addButton(new QVBoxLayout(child), "Greet", [] { note("child", "greeted"); });
    child->show();
}

static QScrollArea *newRows() {
    auto rows = new QVBoxLayout(new QWidget);
    for (int number = 1; number <= 12; number++) add(rows, new QLabel(QString("Row %1").arg(number)));
    auto scroller = new QScrollArea;
    scroller->setWidget(rows->parentWidget());
    scroller->setFixedHeight(60);
    QObject::connect(scroller->verticalScrollBar(), &QScrollBar::valueChanged,
                     [](int position) { note("scroll", position ? "down" : "top"); });
    return scroller;
}

static QWidget *newMainPage() {
    auto box = new QVBoxLayout(new QWidget);
    auto swatch = new QLabel;
    swatch->setFixedSize(120, 60);
    swatch->setStyleSheet("background: #00f");

    auto row = addRow(box);
    addButton(row, "Count", [swatch] {
        static int clicks;
        swatch->setStyleSheet(++clicks % 2 ? "background: #0f0" : "background: #00f");
        note("count", QString::number(clicks));
    });
    add(row, new Pad("Pad"));
    addButton(row, "Ask", ask);
    addButton(row, "Child", openChild);
    auto locked = add(row, new QPushButton("Locked"));
    locked->setEnabled(false);
    locked->setToolTip("Sign in first");

    row = addRow(box);
    auto label = add(row, new QLabel("Note"));
    auto entry = add(row, new QLineEdit("draft"));
    label->setBuddy(entry);
    QObject::connect(entry, &QLineEdit::textChanged, [](const QString &text) { note("text", text); });
    QObject::connect(entry, &QLineEdit::returnPressed, [entry] { note("submit", entry->text()); });
    QObject::connect(add(row, new QCheckBox("Agree")), &QCheckBox::toggled,
                     [](bool on) { note("agree", on ? "true" : "false"); });
    label = add(row, new QLabel("Colour"));
    auto colours = add(row, new QComboBox);
    label->setBuddy(colours);
    colours->addItems({"Red", "Green", "Blue"});
    QObject::connect(colours, &QComboBox::currentTextChanged,
                     [](const QString &colour) { note("colour", colour); });

    row = addRow(box);
    add(row, new Token("Token"));
    auto frame = add(row, new QWidget, "Swatch");
    frame->setFixedSize(swatch->size());
    swatch->setParent(frame);
    tray = add(row, new QPushButton("Tray"));

    add(box, newRows(), "Rows");
    row = addRow(box);
    auto editor = add(row, new QPlainTextEdit, "Editor");
    editor->setFixedHeight(50);
    addButton(row, "Save", [editor] {
        save_document(qUtf8Printable(editor->toPlainText()));
        note("editor", "saved");
    });
    return box->parentWidget();
}

static QWidget *newMorePage() {
    auto box = new QVBoxLayout(new QWidget);
    addButton(box, "Browse", browse);
    auto volume = add(box, new QSlider(Qt::Horizontal), "Volume");
    volume->setRange(0, 10);
    QObject::connect(volume, &QSlider::valueChanged,
                     [](int value) { note("volume", QString::number(value)); });

    auto fruits = add(box, new QListWidget, "Fruit");
    fruits->addItems({"Apple", "Pear", "Plum"});
    fruits->setFixedHeight(70);
    QObject::connect(fruits, &QListWidget::itemSelectionChanged,
                     [fruits] { note("fruit", fruits->currentItem()->text()); });

    auto planets = add(box, new QTableWidget(3, 2), "Planets");
    planets->setHorizontalHeaderLabels({"Planet", "Moons"});
    planets->verticalHeader()->hide();
    planets->setFixedHeight(130);
    const char *cells[] = {"Earth", "1", "Mars", "2", "Neptune", "16"};
    for (int index = 0; index < 6; index++)
        planets->setItem(index / 2, index % 2, new QTableWidgetItem(cells[index]));
    QObject::connect(planets, &QTableWidget::cellClicked,
                     [planets](int row) { note("planet", planets->item(row, 0)->text()); });
    return box->parentWidget();
}

static QString controlName(QWidget *widget, QPoint point) {
    if (auto bar = qobject_cast<QTabBar *>(widget)) return bar->tabText(bar->tabAt(point));
    if (auto bar = qobject_cast<QMenuBar *>(widget)) return bar->actionAt(point) ? bar->actionAt(point)->text() : "";
    if (auto menu = qobject_cast<QMenu *>(widget)) return menu->actionAt(point) ? menu->actionAt(point)->text() : "";
    if (auto button = qobject_cast<QAbstractButton *>(widget)) return button->text().remove('&');
    if (auto header = qobject_cast<QHeaderView *>(widget->parent()))
        return header->model()->headerData(header->logicalIndexAt(point), header->orientation()).toString();
    if (auto view = qobject_cast<QAbstractItemView *>(widget->parent())) return view->indexAt(point).data().toString();
    if (auto editor = qobject_cast<QPlainTextEdit *>(widget->parent())) return editor->accessibleName();
    for (auto label : window->findChildren<QLabel *>())
        if (label->buddy() == widget) return label->text();
    return widget->accessibleName();
}

// A press comes to the window, then to the widget under it, and then to each one that it is passed on to.
struct PressWatcher : QObject {
    bool isNew = false;
    bool eventFilter(QObject *receiver, QEvent *event) override {
        if (event->type() != QEvent::MouseButtonPress && event->type() != QEvent::MouseButtonDblClick) return false;
        auto widget = qobject_cast<QWidget *>(receiver);
        if (widget && isNew) note_press(qUtf8Printable(controlName(widget, static_cast<QMouseEvent *>(event)->pos())));
        isNew = !widget;
        return false;
    }
};

int main(int argc, char **argv) {
    // On macOS too, Control is Control, and the menu bar is in the window.
    QApplication::setAttribute(Qt::AA_MacDontSwapCtrlAndMeta);
    QApplication::setAttribute(Qt::AA_DontUseNativeMenuBar);
    QApplication app(argc, argv);
    open_journal();
    window = new Window;
    window->setWindowTitle("Qt 6 fixture");
    auto box = new QVBoxLayout(window);
    auto bar = new QMenuBar;
    bar->addMenu("Tools")->addAction("Reset", [] { note("menu", "Reset"); });
    box->setMenuBar(bar);
    auto tabs = add(box, new QTabWidget);
    tabs->addTab(newMainPage(), "Main");
    tabs->addTab(newMorePage(), "More");
    status = add(box, new QLabel("ready"));
    new QShortcut(QKeySequence("Ctrl+K"), window, [] { note("hotkey", "Control+K"); });
    app.installEventFilter(new PressWatcher);
    window->show();
    return app.exec();
}
