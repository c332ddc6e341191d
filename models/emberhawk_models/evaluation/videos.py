"""The whole pipeline on the clips, with default settings."""

from pathlib import Path

from emberhawk import Fire, Summary, load_settings, scan
from emberhawk.runtime.bundle import Bundle
from emberhawk_models.datasets.video import Clip, clips
from emberhawk_models.evaluation.scores import Figures


def evaluate_videos(data: Path, split: str, bundle: Bundle) -> Figures:
    return {clip.path.name: _scan(clip, bundle) for clip in clips(data, split)}


def _scan(clip: Clip, bundle: Bundle) -> Figures:
    settings = load_settings(rgb={"source": str(clip.path)}, models={"bundle": str(bundle.folder)})
    *messages, summary = scan(settings)
    assert isinstance(summary, Summary)
    alerts = [message.t for message in messages if isinstance(message, Fire)]
    onset = None if clip.fire_from is None else clip.fire_from / clip.fps
    return {
        "burning": onset is not None,
        "fires": summary.fires,
        "alert_after_s": round(alerts[0] - onset, 2) if alerts and onset is not None else None,
        "flagged": round(summary.flagged_frames / summary.frames["rgb"], 3),
        "examined": round(summary.detector_runs / summary.frames["rgb"], 3),
    }
