"""What a message is: a record's label, its id, and the fields that a model uses."""

from streamnb.records.decoding import decode_record
from streamnb.records.fields import Fields
from streamnb.records.paths import value_at
from streamnb.records.selector import Selector
from streamnb.records.values import id_text, label_text

__all__ = ["Fields", "Selector", "decode_record", "id_text", "label_text", "value_at"]
