// Controls whose boxes are told wrongly, or that something covers. Each logs when it is activated.
#include <QtCore/QFile>
#include <QtCore/QTimer>
#include <QtGui/QPainter>
#include <QtGui/qevent.h>
#include <QtWidgets/QAccessibleWidget>
#include <QtWidgets/QApplication>
#include <QtWidgets/QLabel>
#include <QtWidgets/QLineEdit>
#include <QtWidgets/QPushButton>

static QWidget *window;

static void note(const QString &line) {
    QFile log(qEnvironmentVariable("HOME") + "/log");
    log.open(QIODevice::Append);
    log.write(line.toUtf8() + "\n");
}

// A control that is drawn by hand. Its properties say how it shows the pointer, and what it tells.
struct Drawn : QWidget {
    bool isDown = false, isChosen = false;
    bool has(const char *trait) const { return property("traits").toString().contains(trait); }
    void enterEvent(QEnterEvent *) override { update(); }
    void leaveEvent(QEvent *) override { update(); }
    void paintEvent(QPaintEvent *) override {
        QPainter painter(this);
        painter.fillRect(rect(), has("lights") && underMouse() ? Qt::yellow : Qt::lightGray);
        painter.drawText(rect(), Qt::AlignCenter, accessibleName());
    }
    void mousePressEvent(QMouseEvent *) override { isDown = true; }
    void mouseReleaseEvent(QMouseEvent *event) override {
        isDown = false;
        if (!rect().contains(event->pos())) return;
        isChosen = true;
        note(accessibleName());
    }
};

struct Told : QAccessibleWidget {
    using QAccessibleWidget::QAccessibleWidget;
    QRect rect() const override { return QAccessibleWidget::rect().translated(0, widget()->property("error").toInt()); }
    QAccessible::State state() const override {
        QAccessible::State state;
        auto drawn = static_cast<Drawn *>(widget());
        state.focusable = true;
        state.invisible = drawn->has("unlisted");
        state.pressed = drawn->has("presses") && drawn->isDown;
        state.selected = drawn->has("selects") && drawn->isChosen;
        state.focused = drawn->has("follows") && drawn->underMouse();
        return state;
    }
};

template <class Widget> static Widget *at(Widget *widget, int column, int y, QWidget *parent = window) {
    widget->setParent(parent);
    widget->setGeometry(10 + 130 * column, y, 120, 40);
    return widget;
}

static Drawn *drawn(const QString &name, QAccessible::Role role, const char *traits, int error = 0) {
    auto widget = new Drawn;
    widget->setProperty("role", int(role));
    widget->setProperty("traits", traits);
    widget->setProperty("error", error);
    widget->setAccessibleName(name);  // Last, since this makes the accessible object.
    return widget;
}

static QPushButton *button(const QString &name, int column, int y) {
    auto widget = at(new QPushButton(name), column, y);
    QObject::connect(widget, &QPushButton::clicked, [name] { note(name); });
    return widget;
}

int main(int argc, char **argv) {
    QApplication app(argc, argv);
    QAccessible::installFactory([](const QString &, QObject *object) -> QAccessibleInterface * {
        QVariant role = object->property("role");
        return role.isValid() ? new Told(static_cast<QWidget *>(object), QAccessible::Role(role.toInt())) : nullptr;
    });
    window = new QWidget;
    window->resize(800, 420);
    note("started");
    auto menu = at(drawn("", QAccessible::PopupMenu, ""), 3, 10);
    menu->resize(140, 180);
    for (int row = 1; row <= 3; row++) {
        auto number = QString::number(row);
        at(drawn("Pressed " + number, QAccessible::Button, "presses", -40), 0, 10 + 40 * row);
        at(drawn("Lit " + number, QAccessible::Button, "lights", -25), 1, 10 + 40 * row);
        at(drawn("Tab " + number, QAccessible::PageTab, "selects", -40), 2, 10 + 40 * row);
        at(drawn("Item " + number, QAccessible::MenuItem, "follows", -40), 0, 40 * row, menu);
    }
    menu->hide();
    QObject::connect(button("Menu", 4, 280), &QPushButton::clicked, menu, &QWidget::show);
    button("Under a button", 0, 220);
    button("Cover", 0, 220);
    button("Under a label", 1, 220);
    at(new QLabel("Busy"), 1, 220);
    button("Under glass", 2, 220);
    at(new QLabel("Glass"), 2, 220)->setAttribute(Qt::WA_TransparentForMouseEvents);
    button("Under nothing", 3, 220);
    at(drawn("Unlisted", QAccessible::Client, "unlisted"), 3, 220);
    button("Half free", 4, 220);
    button("Badge", 4, 220)->resize(80, 40);
    at(new QLineEdit, 0, 280)->setAccessibleName("Field");
    button("Over the field", 0, 280);
    button("Under a toast", 1, 280);
    auto toast = at(new QLabel("Saved"), 1, 280);
    QObject::connect(button("Dismiss", 2, 280), &QPushButton::clicked,
                     [toast] { QTimer::singleShot(1000, toast, &QWidget::hide); });
    window->show();
    return app.exec();
}
