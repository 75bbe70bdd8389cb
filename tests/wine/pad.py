"""A Tk window, which has no accessibility tree. It keeps a journal, and a click turns it green."""

import os
import tkinter as tk
from pathlib import Path

JOURNAL = Path(os.environ["XDG_STATE_HOME"], "journal.txt")


def note(line):
    with JOURNAL.open("a", encoding="utf-8") as file:
        file.write(f"{line}\n")


def clicked(event):
    pad.configure(background="#00ff00")
    note(f"click {event.x} {event.y}")


JOURNAL.touch()
window = tk.Tk()
window.title("Pad")
window.geometry("320x200+120+90")
pad = tk.Frame(window, background="#0000ff")
pad.place(x=0, y=0, width=320, height=150)
field = tk.Entry(window)
field.place(x=0, y=160, width=320, height=30)
pad.bind("<Button-1>", clicked)
pad.bind("<Double-Button-1>", lambda _: note("double"))
pad.bind("<Button-3>", lambda _: note("right"))
pad.bind("<ButtonRelease-1>", lambda event: note(f"release {event.x} {event.y}"))
window.bind("<MouseWheel>", lambda event: note(f"wheel {event.delta}"))
window.bind("<Control-k>", lambda _: note("hotkey"))
field.bind("<Return>", lambda _: note(field.get()))
window.mainloop()
