"""The `build-engines` command."""

import time
from typing import Annotated, Literal

import typer

from emberhawk.cli.options import Config
from emberhawk.cli.shell import say
from emberhawk.errors import InputError
from emberhawk.runtime.backend import Backend, BackendError, EngineMissing
from emberhawk.runtime.bundle import Bundle, open_bundle
from emberhawk.runtime.choice import WITH_ENGINES, candidates, open_backend
from emberhawk.settings import load_settings
from emberhawk.settings.perception import ModelSettings


def build_engines(
    config: Config = None,
    backend: Annotated[
        Literal["tensorrt", "onnxruntime-tensorrt"] | None,
        typer.Option(help="Default: the first that works."),
    ] = None,
    bundle: Annotated[str | None, typer.Option(metavar="DIR", help="The models.")] = None,
    cache: Annotated[str | None, typer.Option(metavar="DIR", help="Where engines go.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Rebuild sound ones too.")] = False,
) -> None:
    """Build this board's TensorRT engines now, instead of at the first start."""
    own = {"backend": backend, "bundle": bundle, "engine_cache": cache}
    settings = load_settings(config, models=own).models
    models = open_bundle(settings.bundle)
    builder = _builder(settings)
    for graph, weights in models.manifest.graphs():
        start = time.monotonic()
        outcome = "was built already"
        if force or _missing(builder, models, graph, weights):
            builder.build(models, graph, weights)
            builder.load(models, graph, weights)
            outcome = f"built in {time.monotonic() - start:.0f} s"
        say(f"{builder.name}: {graph} {outcome}, and passes its self-test")


def _builder(settings: ModelSettings) -> Backend:
    names = candidates(settings)[: None if settings.backend == "auto" else 1]
    causes = []
    for name in filter(WITH_ENGINES.__contains__, names):
        try:
            return open_backend(name, settings)
        except BackendError as error:
            causes.append(f"{name}: {error}")
    raise InputError("; ".join(causes) or f"models.backend is {names[0]}, which has no engines")


def _missing(backend: Backend, bundle: Bundle, graph: str, weights: str) -> bool:
    try:
        backend.load(bundle, graph, weights)
    except EngineMissing:
        return True
    return False
