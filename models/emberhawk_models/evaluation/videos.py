"""The whole pipeline on the clips, with default settings."""

import math
from pathlib import Path
from statistics import median
from typing import Any

from emberhawk import Fire, Summary, load_settings, scan
from emberhawk.runtime.bundle import Bundle
from emberhawk_models.datasets.stills import clip_name
from emberhawk_models.datasets.video import Clip, clips
from emberhawk_models.evaluation.scores import Figures


def evaluate_videos(data: Path, split: str, bundle: Bundle, _: Path | None) -> Figures:
    each = {clip_name(data, clip): _scan(clip, bundle) for clip in clips(data, split)}
    burning = [figures for figures in each.values() if figures["burning"]]
    clear = [figures for figures in each.values() if not figures["burning"]]
    found = [figures for figures in burning if figures["alert_after_s"] is not None]
    return {
        "with_fire": len(burning),
        "announced": len(found),
        "median_alert_s": round(median(f["alert_after_s"] for f in found), 2) if found else None,
        "median_ids": median(figures["fires"] for figures in found) if found else None,
        "with_early_fires": sum(figures["false_fires"] > 0 for figures in burning),
        "fire_free": len(clear),
        "with_false_fires": sum(figures["false_fires"] > 0 for figures in clear),
        "clips": each,
    }


def _scan(clip: Clip, bundle: Bundle) -> dict[str, Any]:
    settings = load_settings(rgb={"source": str(clip.path)}, models={"bundle": str(bundle.folder)})
    *messages, summary = scan(settings)
    assert isinstance(summary, Summary)
    onset = math.inf if clip.fire_from is None else clip.fire_from / clip.fps
    return {
        "burning": clip.fire_from is not None,
        **alert_figures([message for message in messages if isinstance(message, Fire)], onset),
        "flagged": round(summary.flagged_frames / summary.frames["rgb"], 3),
        "examined": round(summary.detector_runs / summary.frames["rgb"], 3),
    }


def alert_figures(fires: list[Fire], onset: float) -> dict[str, Any]:
    """A fire announced before the onset is false, whatever comes of it."""
    firsts = {fire.id: fire.t for fire in reversed(fires)}.values()
    delays = [t - onset for t in firsts if t >= onset]
    return {
        "fires": len(firsts),
        "false_fires": len(firsts) - len(delays),
        "alert_after_s": round(min(delays), 2) if delays else None,
    }
