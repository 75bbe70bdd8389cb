"""Running a project: its lanes, their builds and workers, and the stages behind each task."""
