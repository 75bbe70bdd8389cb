// The order form on Qt Widgets.
#include <QtWidgets/QtWidgets>

int main(int argc, char **argv) {
    QApplication application(argc, argv);
    QMainWindow window;
    auto status = new QLabel("Ready");
    window.statusBar()->addWidget(status);

    auto file = window.menuBar()->addMenu("File");
    file->addAction("New", [=] { status->setText("Begun"); });
    file->addMenu("Export")->addAction("As CSV", [=] { status->setText("Exported"); });
    file->addAction("Delete", [&] {
        QDialog dialog(&window);
        dialog.setWindowTitle("Delete order?");
        auto row = new QHBoxLayout(&dialog);
        auto keep = new QPushButton("Keep"), discard = new QPushButton("Discard");
        row->addWidget(keep);
        row->addWidget(discard);
        QObject::connect(keep, &QPushButton::clicked, &dialog, &QDialog::reject);
        QObject::connect(discard, &QPushButton::clicked, &dialog, &QDialog::accept);
        status->setText(dialog.exec() ? "Discarded" : "Kept");
    });
    window.menuBar()->addMenu("View")
        ->addAction("Word wrap", [=](bool on) { status->setText(on ? "Wrapped" : "Unwrapped"); })
        ->setCheckable(true);

    auto details = new QWidget;
    auto form = new QFormLayout(details);
    auto name = new QLineEdit;
    auto size = new QComboBox, country = new QComboBox, city = new QComboBox;
    auto gift = new QCheckBox("Gift");
    auto save = new QPushButton("Save");
    size->addItems({"Small", "Medium", "Large"});
    for (int n = 0; n < 120; n++) country->addItem(QString("Country %1").arg(n));
    city->addItems({"Oslo", "Paris", "Rome"});
    city->setEditable(true);
    form->addRow("Name", name);
    form->addRow("Size", size);
    form->addRow("Country", country);
    form->addRow("City", city);
    form->addRow(gift, save);
    QObject::connect(save, &QPushButton::clicked, [=] {
        status->setText(QStringList{name->text(), gift->isChecked() ? "gift" : "plain",
            size->currentText(), country->currentText(), city->currentText()}.join("/"));
    });

    auto items = new QWidget;
    auto row = new QHBoxLayout(items);
    auto fruit = new QListWidget;
    fruit->setAccessibleName("Fruit");
    fruit->addItems({"Apple", "Banana", "Cherry"});
    QObject::connect(fruit, &QListWidget::currentRowChanged,
        [=](int n) { status->setText(QString("Picked %1").arg(n)); });
    auto stock = new QTableWidget(2, 2);
    stock->setAccessibleName("Stock");
    stock->setHorizontalHeaderLabels({"Part", "Count"});
    QStringList cells{"Bolt", "4", "Nut", "7"};
    for (int n = 0; n < 4; n++) stock->setItem(n / 2, n % 2, new QTableWidgetItem(cells[n]));
    QObject::connect(stock, &QTableWidget::cellClicked,
        [=](int n) { status->setText(QString("Row %1").arg(n)); });
    row->addWidget(fruit);
    row->addWidget(stock);

    auto tabs = new QTabWidget;
    tabs->addTab(details, "Details");
    tabs->addTab(items, "Items");
    window.setCentralWidget(tabs);
    window.setWindowTitle("Order form");
    window.resize(560, 440);
    window.show();
    return application.exec();
}
