"""What a worker holds on to between cells."""


def test_a_cells_frames_and_turns_go_without_a_search_for_cycles(new_project):
    """Workers search rarely, and each cell that lingers holds 30 MB."""
    cells = """
    import gc

    gc.disable()

    @pytest.mark.cell(app="calc")
    @pytest.mark.parametrize("number", [1, 2])
    def test_alone(app, number):
        kinds = [type(each).__name__ for each in gc.get_objects()]
        app.get_by_role("button", name="7", exact=True).click()
        assert [*map(kinds.count, ("Video", "RunningApp", "Turn"))] == [1, 1, 0]
    """
    done = new_project(cells=cells).desklane("e2e", "--workers", "1")
    assert done.returncode == 0, done.output
