"""Whole jobs, from a database or a file to written results. Python and the CLI share them."""

from neolink.pipeline.file_source import FileSource
from neolink.pipeline.job import run, run_stages
from neolink.pipeline.summary import Summary

__all__ = ["FileSource", "Summary", "run", "run_stages"]
