"""The snapshots topic: each snapshot is its chunks, then its manifest. Two uploads may interleave."""

import hashlib
from collections.abc import Iterator

import msgspec

from streamnb.consumers.clients.client import Client, edge_of
from streamnb.consumers.host import Host
from streamnb.consumers.logic import stored
from streamnb.consumers.logic.stored import MAX_RECORD_BYTES, BadState, Manifest, Snapshot, pack, unpack
from streamnb.consumers.record import Record
from streamnb.consumers.state.archive import Archive
from streamnb.consumers.state.topics import lessons_of, record_limit, snapshots_of

CHUNK, MANIFEST = b"chunk", b"manifest"
_CLOCK_SKEW_MS = 60_000


class Snapshots:
    def __init__(self, client: Client, group: str, host: Host) -> None:
        self.client, self.host, self.archive = client, host, Archive(client, group, host)
        self.partition, self.lessons = snapshots_of(group), lessons_of(group)

    def manifests(self) -> Iterator[tuple[int, Manifest]]:
        """Each whole snapshot's offset and manifest, latest written first. Their chunks are not read."""
        earliest = edge_of(self.client, self.partition, "earliest")
        chunks: set[int] = set()
        for offset in range(edge_of(self.client, self.partition, "high") - 1, earliest - 1, -1):
            if offset not in chunks and (manifest := self.manifest_at(offset)):
                chunks.update(manifest.chunks)
                if manifest.chunks[0] >= earliest:
                    yield offset, manifest

    def manifest_at(self, offset: int) -> Manifest | None:
        for record in list(self.archive.at(self.partition, [offset])):
            if record.key == MANIFEST:
                return stored.read(record.value, Manifest, f"offset {offset} of {self.partition.topic}")
        return None

    def best(self) -> Manifest | None:
        """The snapshot of highest rank, which need not be the latest written; failing any, the oldest seed."""
        best, outranked_before = None, 0
        for offset, manifest in self.manifests():
            if offset < outranked_before:
                break
            if best is None or best.is_seed or (not manifest.is_seed and manifest.rank > best.rank):
                best = manifest
            outranked_before = max(outranked_before, manifest.outranks_before)
        return best

    def download(self, manifest: Manifest) -> Snapshot:
        what = f"the snapshot at offset {manifest.chunks[0]} of {self.partition.topic}"
        data = b"".join(record.value or b"" for record in self.archive.at(self.partition, manifest.chunks))
        if hashlib.sha256(data).hexdigest() != manifest.sha256:
            raise BadState(f"{what} is damaged: its checksum does not match")
        return unpack(data, what)

    def upload(self, snapshot: Snapshot, is_seed: bool, outranks_before: int = 0) -> tuple[int, Manifest]:
        data, progress, now = pack(snapshot), snapshot.progress, int(self.host.now() * 1000)
        limit = record_limit(self.partition.topic, self.client.config(self.partition.topic))
        step, chunks = min(limit, MAX_RECORD_BYTES) - Record(b"", CHUNK).size(), []
        for start in range(0, len(data), step):
            self.host.pulse()
            chunks.append(self.client.append(self.partition, Record(data[start : start + step], CHUNK)))
        manifest = Manifest(
            is_seed=is_seed,
            epoch=progress.epoch,
            lessons_topic_id=progress.lessons_topic_id,
            position=progress.position,
            lesson_bytes=progress.lesson_bytes,
            # One lesson stamped years ahead must not make every later snapshot useless to `export --skip`.
            newest=min(progress.newest, now + _CLOCK_SKEW_MS),
            taken_at=now,
            outranks_before=outranks_before,
            chunks=chunks,
            size=len(data),
            sha256=hashlib.sha256(data).hexdigest(),
        )
        return self.client.append(self.partition, Record(msgspec.json.encode(manifest), MANIFEST)), manifest

    def publish(self, snapshot: Snapshot) -> Manifest:
        """Uploads a worker's snapshot, unless a better one is there. Returns the best."""
        end = edge_of(self.client, self.partition, "high")
        best = self.best()
        if best and not best.is_seed and best.rank >= (snapshot.progress.epoch, snapshot.progress.position):
            return best
        return self.upload(snapshot, is_seed=False, outranks_before=end)[1]

    def trim(self, history: float, epoch: int) -> None:
        """Keeps the best snapshot older than `history`, and all that a later state may be built from."""
        horizon = (self.host.now() - history) * 1000
        manifests = [manifest for _, manifest in self.manifests()]
        old = [manifest for manifest in manifests if not manifest.is_seed and manifest.taken_at <= horizon]
        if not old:
            return
        anchor = max(old, key=lambda manifest: manifest.rank)

        def is_needed(manifest: Manifest) -> bool:
            if not manifest.is_seed:
                return manifest.rank >= anchor.rank
            return manifest.epoch > anchor.epoch and (manifest.epoch <= epoch or manifest.taken_at > horizon)

        kept = list(filter(is_needed, manifests))
        self.client.trim(self.partition, min(manifest.chunks[0] for manifest in kept))
        self.client.trim(self.lessons, min(manifest.position for manifest in kept))
