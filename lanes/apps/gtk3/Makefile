build/fixture: fixture.c
	mkdir -p build
	$(CC) -O1 -Wall -o $@ $< $$(pkg-config --cflags --libs gtk+-3.0)
