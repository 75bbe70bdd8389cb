# Debian 12 has no pkg-config files for Qt 6.
build/qt: qt.cpp
	mkdir -p build
	$(CXX) -std=c++17 -fPIC -o $@ $< -I$$(qmake6 -query QT_INSTALL_HEADERS) \
		-lQt6Widgets -lQt6Gui -lQt6Core

build/gtk2: gtk2.c
	mkdir -p build
	$(CC) -Wno-deprecated-declarations -o $@ $< $$(pkg-config --cflags --libs gtk+-2.0)

build/webkitgtk: ../../../lanes/apps/webkitgtk.c
	mkdir -p build
	$(CC) -o $@ $< $$(pkg-config --cflags --libs webkit2gtk-4.1)

# A current Slint needs a newer Python than Debian 12 has.
build/python/installed:
	micromamba create --quiet --yes --prefix ./build/python \
		--override-channels --channel conda-forge python=3.13 pip
	build/python/bin/python -m pip install --quiet "slint>=1.18.1b1" PySide6-Essentials
	touch $@
