"""Taking a group's model out of Kafka, and putting another in its place."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from streamnb.classifier import Classifier
from streamnb.consumers.clients.client import edge_of
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.saved import class_counts, renames_made, take_saved
from streamnb.consumers.logic.stored import BadState
from streamnb.consumers.state.group import Group
from streamnb.errors import BadSetting
from streamnb.records.paths import listing

log = logging.getLogger(__name__)


def _present(group: Group) -> Learner:
    if (learner := group.restore()) is None:
        raise BadState(f"the group {group.name} has no model yet: no worker has started")
    return learner


def export(group: Group, skip: Sequence[tuple[int, int]] = (), before_replace: bool = False) -> Learner:
    """The group's model, without the labels stamped within `skip` (milliseconds, both ends included).

    It is rebuilt from the best snapshot that holds none of them: one of the present epoch, unless
    `before_replace` allows an older one.
    """
    present = _present(group)
    if not skip:
        return present
    progress, since = present.progress, min(start for start, _ in skip)
    earliest = edge_of(group.client, group.lessons, "earliest")
    usable = [
        manifest
        for offset, manifest in group.snapshots.manifests()
        if (not manifest.is_seed or offset in progress.seeds)
        and earliest <= manifest.position <= progress.position
    ]
    clean = [manifest for manifest in usable if manifest.newest < since]
    if not clean:
        oldest = datetime.fromtimestamp(min(m.newest for m in usable) / 1000, UTC).isoformat(
            timespec="seconds"
        )
        raise BadSetting(
            f"--skip must start after {oldest}: earlier lessons are beyond the group's --history"
        )
    base = max(clean, key=lambda manifest: manifest.rank)
    if base.epoch < progress.epoch and not before_replace:
        raise BadSetting(
            "the model that `replace` last put in has lessons from after the start of --skip; "
            "--before-replace rebuilds from before it, so repeat any --skip that it was made with"
        )
    learner = group.load(base)
    skipped = group.replay(learner, progress.position, skip)
    log.log(logging.INFO if skipped else logging.WARNING, "Left out %s lessons.", f"{skipped:,}")
    return learner


def replace(
    group: Group,
    model: Classifier,
    renames: Mapping[str, str],
    replay: bool = True,
    other_fields: bool = False,
) -> Learner:
    """Starts a new epoch from `model`. If it was exported from this group, the lessons since are added."""
    standing, saved = _present(group), take_saved(model)
    present, exported = standing.progress, saved.class_counts if saved else {}
    for old in renames.keys() - {*model.labels, *exported, *standing.model.labels, *present.renames}:
        raise BadSetting(f"the model has no class {old!r}")
    used, offered = standing.model.fields, model.fields
    if used and offered and used.keys().isdisjoint(offered) and not other_fields:
        raise BadSetting(
            f"this model uses {listing(offered)}, but the group's messages have had {listing(used)}; "
            "if they have changed, add --other-fields"
        )
    learner = Learner(model, saved)
    progress = learner.progress
    _rename(learner, _explained(exported, model, {**renames_made(saved, model), **renames}))
    if replay and progress.lessons_topic_id == group.topic_id:
        if progress.position < edge_of(group.client, group.lessons, "earliest"):
            raise BadSetting(
                "the lessons since this model was exported are beyond the group's --history: "
                "export again, or give up those lessons with --no-replay"
            )
        group.replay(learner, present.position)
    else:
        log.warning("This model takes the place of all that the group has learned so far.")
        progress.marks, progress.position, progress.newest = present.marks, present.position, 0
    progress.epoch, progress.seeds = present.epoch + 1, present.seeds
    progress.topic_ids, progress.recreated, progress.read = present.topic_ids, present.recreated, present.read
    progress.lesson_bytes, progress.journal = present.lesson_bytes, ""
    seed = group.propose(learner)
    if group.seed_of(progress.epoch, present.position) != seed:
        raise BadState("another `streamnb replace` came first, and this one has had no effect")
    return learner


def _explained(exported: dict[str, float], model: Classifier, renames: dict[str, str]) -> dict[str, str]:
    """A class that has gone while others grew must be explained."""
    counts = class_counts(model)
    has_grown = [label for label in counts if counts[label] > exported.get(label, 0) * (1 + 1e-9)]
    if set(has_grown) - set(renames.values()):
        for label in sorted(exported.keys() - counts.keys() - renames.keys()):
            raise BadSetting(
                f"the class {label!r} has gone since the export: say where with --rename OLD=NEW, or OLD=OLD if nowhere"
            )
    return renames


def _rename(learner: Learner, renames: dict[str, str]) -> None:
    """An old name goes on standing for the new one, in lessons already written and in labels yet to come."""
    model, progress = learner.model, learner.progress
    for old, new in renames.items():
        if new in renames and renames[new] != new:
            raise BadSetting(f"{new!r} is both an old name and a new one: rename in two steps")
        if old == new:
            continue
        if old in model.labels:
            model.rename_class(old, new)
        log.info("From now on, the label %r means %r.", old, new)
    learner.ledger.rename(renames)
    earlier = {old: renames.get(new, new) for old, new in progress.renames.items()}
    progress.renames = {old: new for old, new in (earlier | renames).items() if old != new}
