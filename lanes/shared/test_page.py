from matrix import every_cell, play


@every_cell("chromium", "webkitgtk")
def test_page(app, cell):
    play(app, cell)
