"""Shows form.slint."""

import slint

form = slint.load_file("form.slint").Form()
form.countries = slint.ListModel([f"Country {n}" for n in range(120)])
form.run()
