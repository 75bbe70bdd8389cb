# Needs: sudo apt-get install galculator gcc make pkg-config libatspi2.0-dev libxtst-dev
LIBRARIES = atspi-2 gobject-2.0 x11 xtst

test: runner
	./runner

runner: runner.c lane.c lane.h
	$(CC) -Wall -Wextra -o $@ runner.c lane.c $$(pkg-config --cflags --libs $(LIBRARIES))

.PHONY: test
