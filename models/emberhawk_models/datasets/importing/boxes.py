"""D-Fire and FASDD, and what they share with every set of YOLO labels."""

from pathlib import Path

from emberhawk.capture.pictures import SUFFIXES, in_counting_order
from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.importing.items import BOXES, Item, folders_named
from emberhawk_models.datasets.labels import Classes, LabelFinder, NoAreaError, read_labels
from emberhawk_models.datasets.splits import SPLITS, split_named
from emberhawk_models.datasets.stills import FIRE, SMOKE, pictures_in
from emberhawk_models.datasets.text import read_lines

D_FIRE_CLASSES = {0: SMOKE, 1: FIRE}
FASDD_CLASSES = {0: FIRE, 1: SMOKE}
FASDD_SUBSETS = ("YOLO_CV", "YOLO_UAV", "YOLO_RS_RGB")


def d_fire(source: Path) -> list[Item]:
    items = []
    for images in folders_named(source, "images"):
        labelled = [(path, images.with_name("labels")) for path in pictures_in(images)]
        items += boxed_items(labelled, split_named(images.parent.name), D_FIRE_CLASSES)
    return items


def fasdd(source: Path) -> list[Item]:
    items = []
    for annotations in folders_named(source, "annotations"):
        for subset in filter(Path.is_dir, map(annotations.joinpath, FASDD_SUBSETS)):
            for split in SPLITS:
                paths = listed_pictures(subset / f"{split}.txt", [annotations.parent])
                items += boxed_items([(p, subset / "labels") for p in paths], split, FASDD_CLASSES)
    if not items:
        raise InputError(f"{source}: no pictures listed under annotations/YOLO_CV or YOLO_UAV")
    return items


def listed_pictures(listing: Path, roots: list[Path]) -> list[Path]:
    paths = []
    for where, line in read_lines(listing):
        places = (root / line.replace("\\", "/") for root in roots)
        if not (path := next(filter(Path.is_file, places), None)):
            raise InputError(f"{where}: there is no {line}")
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"{where}: {line} is not among {', '.join(sorted(SUFFIXES))}")
        paths.append(path)
    return in_counting_order(set(paths))


def boxed_items(
    labelled: list[tuple[Path, Path]],
    split: str | None,
    classes: Classes,
    *,
    outlines: bool = False,
) -> list[Item]:
    """`labelled` has each picture with the folder of its label."""
    label_of = LabelFinder()
    labels = [label_of(path, folder) for path, folder in labelled]
    if labelled and not any(labels):
        raise InputError(f"{labelled[0][1]}: no labels for the pictures of {labelled[0][0].parent}")
    boxes = [_boxes(label, classes, outlines) for label in labels]
    return [
        Item(path, BOXES, rows is not None and len(rows) > 0, split, rows, label, folder)
        for (path, folder), rows, label in zip(labelled, boxes, labels, strict=True)
    ]


def _boxes(label: Path | None, classes: Classes, outlines: bool) -> Array | None:
    """Published sets have a few labels without area, which must not stop their import."""
    try:
        return read_labels(label, classes, outlines=outlines)
    except NoAreaError:
        return None
