"""What loading the embedded judge leaves in a fresh home folder."""

import sys

from support.projects import finished


def test_loading_the_judge_leaves_no_telemetry(tmp_path):
    load = "from desklane.vision.gate import open_judge; open_judge(None)"
    done = finished([sys.executable, "-c", load], env={"HOME": str(tmp_path)})
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.output
