"""From a pixel to a place on the ground, and how wrong that may be.

Start at `locator.py`, which makes each frame's `view` from the `poses`, the `lens` and the
`ground`. A view has rays cast (`casting`), and gives the fixes and sightlines of `looks`.
"""
