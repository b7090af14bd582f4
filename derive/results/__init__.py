"""From a fit to what a paper reports: intervals, statistics, bands and comparisons.

Importing this loads neither SymPy nor `scipy.stats`, each of which takes longer to
import than a small fit takes to run.
"""

from derive.results.comparison import Comparison, compare
from derive.results.summaries import Summary, summary

__all__ = ["Comparison", "Summary", "compare", "summary"]
