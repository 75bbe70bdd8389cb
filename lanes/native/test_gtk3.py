from scenarios import every_scenario, play


@every_scenario("gtk3")
def test_gtk3(app, scenario):
    play(app, scenario)
