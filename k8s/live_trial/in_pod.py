"""in_pod.py ACTION PLACE: the trial's access to the volume and the bucket, run in a pod."""

import hashlib
import json
import os
import sys
import time

from pyarrow import fs

WAIT_SECONDS = 10


def upload(files: fs.FileSystem, path: str) -> None:
    files.create_dir(os.path.dirname(path))
    with files.open_output_stream(path) as file:
        file.write(sys.stdin.buffer.read())


def wait(files: fs.FileSystem, path: str) -> None:
    """Prints the path if it appears in time."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        if files.get_file_info(path).type != fs.FileType.NotFound:
            print(path)
            return
        time.sleep(0.2)


def fingerprint(files: fs.FileSystem, path: str) -> None:
    """The manifest's id and checksums, and a digest of each shard's bytes as they are stored."""
    manifest = json.loads(files.open_input_file(f"{path}/manifest.json").read())
    digests = {
        shard["path"]: [
            shard["crc32"],
            hashlib.sha256(files.open_input_file(f"{path}/{shard['path']}").read()).hexdigest(),
        ]
        for shards in manifest["shards"].values()
        for shard in shards
    }
    json.dump({"id": manifest["id"], "shards": digests}, sys.stdout)


if __name__ == "__main__":
    action, place = sys.argv[1:]
    store = fs.LocalFileSystem()
    if place.startswith("s3://"):
        endpoint = os.environ["AWS_ENDPOINT_URL"]
        store = fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True)
    {"upload": upload, "wait": wait, "fingerprint": fingerprint}[action](
        store, place.removeprefix("s3://")
    )
