"""What the qa task adds to the report."""

from bakeoff.tasks.panels import CorpusPanels


class QAPanels(CorpusPanels):
    purpose = "give a short answer to each question"
    gold_heading = "Supporting documents"
    always_counted = {"Failed extractions": "no_extraction"}
    shows_relative_gap = True
