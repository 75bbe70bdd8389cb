"""The `repro` task, which runs the cells of a downloaded bundle again on this machine."""
