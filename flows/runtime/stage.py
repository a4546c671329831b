"""Turn a function of a data folder and its settings into a Prefect flow with flat parameters."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import Annotated, Any, TypeVar, get_args, get_origin

from prefect import Flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.exceptions import MissingContextError
from prefect.states import Failed
from pydantic import Field
from pydantic.fields import FieldInfo

from msabert.flows.runtime.fan_out import keeping_cluster
from msabert.flows.runtime.settings import read_stage, to_remember
from msabert.notices import MsabertError, Notice, forwarding, say
from msabert.pipeline.actions.status import recount
from msabert.settings.base import FlowSettings
from msabert.settings.flows import FLOWS
from msabert.settings.resolve import locate
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.memory import release_memory
from msabert.storage.runs.runs import dataset_around
from msabert.storage.upkeep.locks import building
from msabert.tasks.policy import without_traceback

# In a deployment, the engine logs the error once more as its process ends.
logging.getLogger("prefect.flow_runs").addFilter(without_traceback)

R = TypeVar("R")
# Prefect sends a flow to every Dask worker. Looking the body up by name keeps that message small.
_bodies: dict[str, Callable[[Dataset, Any], Any]] = {}
_in_stage = ContextVar("in a stage", default=False)


def stage(name: str, writes: bool = False) -> Callable[[Callable[[Dataset, Any], R]], Flow[..., R]]:
    """With `writes`, the flow holds the data folder's lock, and saves its settings on success."""

    def decorate(body: Callable[[Dataset, Any], R]) -> Flow[..., R]:
        def run(**flags: Any) -> Any:
            try:
                return _run(name, flags, writes)
            except MsabertError as error:
                # For a returned state Prefect logs no traceback, and callers still get the error.
                get_run_logger().error("%s", error)
                return Failed(message=str(error), data=error)

        _bodies[name] = body
        types = {key: _parameter_type(f) for key, f in FLOWS[name].settings.model_fields.items()}
        run.__name__ = run.__qualname__ = body.__name__
        run.__module__ = body.__module__
        run.__annotations__ = types
        run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [
                inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
                for key, kind in types.items()
            ]
        )
        return Flow(run, name=name, description=FLOWS[name].summary, persist_result=False)

    return decorate


def load_flow(name: str) -> Flow[..., Any]:
    return getattr(import_module(f"msabert.flows.{FLOWS[name].module}"), name.replace("-", "_"))


def run_stage(subflow: Flow[..., R], settings: FlowSettings, **overrides: Any) -> R:
    """Call another stage with those of `settings` that it knows and that are not mere defaults."""
    kind = FLOWS[subflow.name].settings
    shared = settings.model_fields_set & kind.model_fields.keys()
    shared -= {"config"} if kind.preset_values(settings.preset) else {"config", "preset"}
    return subflow(**settings.model_dump(mode="json", include=shared) | overrides)


def _run(name: str, flags: Mapping[str, Any], writes: bool) -> Any:
    with forwarding(_to_run_log), keeping_cluster():
        _name_run(name, flags)
        dataset, settings = read_stage(name, flags)
        if settings.preset and not settings.preset_values(settings.preset):
            say(f"The preset {settings.preset} changes nothing in {name}.")
        if getattr(settings, "dry_run", False) or name == "fetch-outcomes":
            return _bodies[name](dataset, settings)
        with _counting(dataset), building(dataset) if writes else nullcontext():
            if not writes:
                return _bodies[name](dataset, settings)
            dataset, settings = read_stage(name, flags)  # The run before us may have saved others.
            result = _bodies[name](dataset, settings)
            dataset.save(to_remember(dataset, settings))
            return result


@contextmanager
def _counting(dataset: Dataset) -> Iterator[None]:
    """Leave the counts for `status` when the outermost stage has succeeded."""
    token = _in_stage.set(True)
    release_memory()
    try:
        yield
    finally:
        _in_stage.reset(token)
    if not _in_stage.get():
        recount(dataset)


def _name_run(name: str, flags: Mapping[str, Any]) -> None:
    """Such as `train batteries renewed`, with tags to filter by."""
    kind, context = FLOWS[name].settings, FlowRunContext.get()
    if not (context and context.flow_run):
        return
    folder = Dataset.at(locate(kind, flags))
    if isinstance(run := flags.get("run"), str) and name != "update-weekly" and not flags.get("data"):
        folder = dataset_around(run)
    tasks = flags.get("task") or (kind.model_fields["task"].default if name == "train" else [])
    tasks = list(map(str, tasks if isinstance(tasks, list) else [tasks]))
    tags = {*context.flow_run.tags, f"data:{folder.name}", *(f"task:{task}" for task in tasks)}
    title = " ".join([name, folder.name, *tasks])[:200]
    context.client.update_flow_run(context.flow_run.id, name=title, tags=sorted(tags))


def _parameter_type(field: FieldInfo) -> Any:
    """Lenient, as `-p` values are parsed as JSON: `files=a.zip` is no list, `name=2024` no text."""
    kind: Any = field.annotation
    if get_origin(kind) is list:
        kind = kind | get_args(kind)[0]
    if str in (kind, *get_args(kind)):
        kind = kind | int
    return Annotated[kind | None, Field(description=field.description)]


def _to_run_log(notice: Notice) -> None:
    with suppress(MissingContextError):
        get_run_logger().log(logging.INFO if notice.level == "info" else logging.WARNING, "%s", notice)
