from scenarios import every_scenario, play


@every_scenario("chromium")
def test_page(app, scenario):
    play(app, scenario)
