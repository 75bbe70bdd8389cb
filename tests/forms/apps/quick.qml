// The order form on Qt Quick.
import QtQuick
import QtQuick.Controls
import QtQuick.Layouts

ApplicationWindow {
    title: "Order form"; width: 560; height: 440; visible: true

    menuBar: MenuBar {
        Menu {
            title: "File"
            Action { text: "New"; onTriggered: status.text = "Begun" }
            Menu {
                title: "Export"
                Action { text: "As CSV"; onTriggered: status.text = "Exported" }
            }
            Action { text: "Delete"; onTriggered: question.open() }
        }
        Menu {
            title: "View"
            Action {
                text: "Word wrap"; checkable: true
                onTriggered: status.text = checked ? "Wrapped" : "Unwrapped"
            }
        }
    }
    header: TabBar { id: tabs; TabButton { text: "Details" } TabButton { text: "Items" } }
    footer: Label { id: status; text: "Ready" }

    Dialog {
        id: question; title: "Delete order?"; modal: true; anchors.centerIn: parent
        onAccepted: status.text = "Discarded"
        onRejected: status.text = "Kept"
        Row {
            Button { text: "Keep"; onClicked: question.reject() }
            Button { text: "Discard"; onClicked: question.accept() }
        }
    }

    StackLayout {
        anchors.fill: parent; currentIndex: tabs.currentIndex
        Column {
            spacing: 4
            TextField { id: name; width: 200; Accessible.name: "Name" }
            ComboBox { id: size; Accessible.name: "Size"; model: ["Small", "Medium", "Large"] }
            ComboBox {
                id: country; Accessible.name: "Country"
                model: Array.from({length: 120}, (_, n) => "Country " + n)
            }
            ComboBox {
                id: city; Accessible.name: "City"; editable: true; model: ["Oslo", "Paris", "Rome"]
            }
            CheckBox { id: gift; text: "Gift" }
            Button {
                text: "Save"
                onClicked: status.text = [
                    name.text, gift.checked ? "gift" : "plain",
                    size.currentText, country.currentText, city.editText
                ].join("/")
            }
        }
        Row {
            ListView {
                id: fruit; width: 200; height: 200; model: ["Apple", "Banana", "Cherry"]
                Accessible.role: Accessible.List; Accessible.name: "Fruit"
                delegate: ItemDelegate {
                    width: 200; text: modelData; highlighted: ListView.isCurrentItem
                    onClicked: { fruit.currentIndex = index; status.text = "Picked " + index }
                }
            }
        }
    }
}
