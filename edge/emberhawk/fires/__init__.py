"""From tracks in pictures to numbered fires on the ground. Nothing here does input or output.

Start at `mapper.py`. It has tracks placed (`placing`), gathered (`grouping`) and turned into
observations (`numbering`). `association` decides which fire each is, `registry` applies that to the
fire's `record`, and `heat/` draws the outlines.
"""
