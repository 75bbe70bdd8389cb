"""What desklane tells GitHub Actions. Outside a workflow, these modules do nothing."""
