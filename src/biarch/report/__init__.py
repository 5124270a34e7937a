"""The report: one HTML page that loads nothing from outside."""

from biarch.report.page import render_report

__all__ = ["render_report"]
