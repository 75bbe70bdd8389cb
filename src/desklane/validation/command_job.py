"""The job of a lane that runs a command: its evidence, and how it is told."""

from desklane.records import recording as names
from desklane.records.run import LANE, Job
from desklane.validation.bundle_files import BundleFiles, normal_path
from desklane.validation.clips import ClipCheck
from desklane.validation.decode_cache import Decoded


def check_job(files: BundleFiles, decoded: Decoded, job: Job) -> None:
    """Without records, its log and its clip are all the proof that there is."""
    if job.log:
        files.require(job.log, None)
    elif not job.has_records:
        files.report("missing_file", None, f"{LANE} names no log of the job")
    if job.video:
        video = normal_path(job.video)
        trajectory = normal_path(job.trajectory or str(video.parent / names.TRAJECTORY))
        if trajectory.parent != video.parent:
            fault = f"{video} and {trajectory} are of two recordings"
            files.report("evidence_mismatched", None, fault)
        ClipCheck(files, decoded, None).run(video, trajectory, is_ours=True, owes_session=False)
    elif not job.has_records:
        files.report("video_missing", None, f"{LANE} names no video of the job")


def job_outcome(job: Job) -> str:
    return "passed" if job.exit_status == 0 else "failed"


def job_message(job: Job) -> str:
    if job.message or job.exit_status == 0:
        return job.message
    if job.exit_status is None:
        return "the command timed out, or never ended"
    return f"the command exited with status {job.exit_status}"
