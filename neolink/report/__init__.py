"""One offline HTML page about a graph and its results, and the same pictures for notebooks."""

from neolink.report.html_tags import Picture
from neolink.report.report_page import Report
from neolink.report.shown_nodes import report_nodes

__all__ = ["Picture", "Report", "report_nodes"]
