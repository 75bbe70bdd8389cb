"""Shows quick.qml with the Qt of PySide6."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtQml import QQmlApplicationEngine

application = QGuiApplication()
engine = QQmlApplicationEngine("quick.qml")
application.exec()
