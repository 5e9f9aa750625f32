"""ResourceSlices as the scheduler should see them: with DeviceTaintRules and ResourceSlicePatches merged in.

`merge` does it once, for objects from anywhere. `Tracker` keeps doing it for a cluster.
"""

from dra_reference.tracker.filters import FilterFault
from dra_reference.tracker.merging import MergedSlice, Origins, merge
from dra_reference.tracker.tracker import Tracker
from dra_reference.tracker.view import MergedView

__all__ = ["FilterFault", "MergedSlice", "MergedView", "Origins", "Tracker", "merge"]
