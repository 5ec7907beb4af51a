"""Checks a rig from its file to its board, and says how to mend what is wrong."""

from looprig.doctor.examination import examine
from looprig.doctor.findings import Examination, Finding

__all__ = ["Examination", "Finding", "examine"]
