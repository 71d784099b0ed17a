import struct

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

from wordgauss.training.tensorboard_events import event


def test_an_event_has_the_bytes_that_tensorboards_own_code_gives():
    expected = Event(wall_time=1.5e9, step=70_000)
    expected.summary.value.add(tag="loss", simple_value=0.3)
    expected.summary.value.add(tag="words_per_second", simple_value=9e6)
    message = expected.SerializeToString()
    parts = struct.pack("<Q", len(message)), message
    record = b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)
    assert event(1.5e9, 70_000, {"loss": 0.3, "words_per_second": 9e6}) == record
