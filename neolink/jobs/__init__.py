"""Whole jobs, from a database or a file to written results. Python and the CLI share them."""

from neolink.runtime.lazy_names import lazy_names

__all__, __getattr__ = lazy_names(__name__, {"nightly_run": ["run"]})
