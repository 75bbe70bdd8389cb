// A table of 500 rows, with a header before each row and a hidden column.
#include <QApplication>
#include <QTableWidget>

int main(int argc, char **argv) {
    QApplication application(argc, argv);
    QTableWidget table(500, 2);
    for (int row = 0; row < table.rowCount(); row++) {
        table.setItem(row, 0, new QTableWidgetItem(QString("Order %1").arg(row)));
        table.setItem(row, 1, new QTableWidgetItem(QString("Price %1").arg(row)));
    }
    table.setColumnHidden(1, true);
    table.resize(600, 400);
    table.show();
    return application.exec();
}
