"""A data pipeline for variable-length inputs: audio, images, arrays and text.

speech = (
    sl.list_files("corpus/**/*.wav", field="audio")
    .map("audio", sl.decode_audio(rate=16000))
    .map("audio", sl.log_mel(bins=80))
    .bucket_by_length("audio", budget=20000)
)
for batch in speech.open(seed=7):
    step(batch["audio"], batch.lengths("audio"))
"""

from . import _core
from ._array_ops import (
    Statistics,
    cast,
    fit_statistics,
    frame,
    load_statistics,
    normalize,
    one_hot,
    pad,
    reshape,
    save_statistics,
    scale,
    shift_targets,
    sometimes,
    squeeze,
    stack,
    standardize,
    transpose,
)
from ._array_ops import slice as slice
from ._audio_ops import (
    FbankDefinition,
    MelDefinition,
    add_noise,
    kaldi_fbank,
    log_mel,
    random_gain,
    random_speed,
    resample,
    reverberate,
    spec_augment,
    stft,
    whisper_log_mel,
)
from ._batch import Batch, BatchLayout, Segment
from ._bucketing import BucketOptions
from ._dataset import Dataset, DatasetSplit, concat, join, mix
from ._dataset import zip as zip
from ._decoders import (
    decode_array,
    decode_audio,
    decode_csv,
    decode_image,
    decode_raw,
    read_bytes,
    read_text,
)
from ._errors import (
    DataError,
    Error,
    GraphError,
    NotFoundError,
    OutOfRangeError,
    UnavailableError,
)
from ._file_sources import (
    ManifestColumn,
    from_files,
    keys_relative_to,
    list_files,
    read_lines,
    read_manifest,
    read_shards,
    read_tokens,
)
from ._files import (
    ArrayInfo,
    AudioInfo,
    ImageInfo,
    ShardIndexReport,
    list_array_members,
    read_array_info,
    read_audio_info,
    read_image_info,
    write_png,
    write_shard_index,
    write_wav,
)
from ._graph import Op
from ._image_ops import (
    center_crop,
    paired_random_crop,
    random_flip,
    random_resized_crop,
    random_rotate90,
    resize,
    trim_to_multiple,
)
from ._loader import Loader, StreamLoader
from ._options import LoaderOptions
from ._progress import OpenProgress
from ._sources import (
    ArrowColumn,
    from_arrow,
    from_dataset,
    from_function,
    from_vector,
)
from ._sources import range as range
from ._spec import Axis, FieldSpec, Spec
from ._state import LoaderState, Report, StorageCounts
from ._storage import (
    FileSystem,
    ListingCache,
    S3Credentials,
    StorageOptions,
    http_file_system,
    s3_file_system,
)
from ._stream import Stream, from_generator
from ._tokenizer import SpecialIds, Tokenizer, load_sentence_piece, tokenize
from ._types import ReadLimits
from ._vocabulary import (
    Vocabulary,
    decode,
    encode,
    fit_vocabulary,
    load_vocabulary,
    save_vocabulary,
)

__version__ = _core.version

# Users pickle these into checkpoints, which must not name a private module.
LoaderState.__module__ = Statistics.__module__ = Vocabulary.__module__ = __name__

# Without range, slice and zip, so that `import *` hides no built-in.
__all__ = [
    "ArrayInfo",
    "ArrowColumn",
    "AudioInfo",
    "Axis",
    "Batch",
    "BatchLayout",
    "BucketOptions",
    "DataError",
    "Dataset",
    "DatasetSplit",
    "Error",
    "FbankDefinition",
    "FieldSpec",
    "FileSystem",
    "GraphError",
    "ImageInfo",
    "ListingCache",
    "Loader",
    "LoaderOptions",
    "LoaderState",
    "ManifestColumn",
    "MelDefinition",
    "NotFoundError",
    "Op",
    "OpenProgress",
    "OutOfRangeError",
    "ReadLimits",
    "Report",
    "S3Credentials",
    "Segment",
    "ShardIndexReport",
    "Spec",
    "SpecialIds",
    "Statistics",
    "StorageCounts",
    "StorageOptions",
    "Stream",
    "StreamLoader",
    "Tokenizer",
    "UnavailableError",
    "Vocabulary",
    "add_noise",
    "cast",
    "center_crop",
    "concat",
    "decode",
    "decode_array",
    "decode_audio",
    "decode_csv",
    "decode_image",
    "decode_raw",
    "encode",
    "fit_statistics",
    "fit_vocabulary",
    "frame",
    "from_arrow",
    "from_dataset",
    "from_files",
    "from_function",
    "from_generator",
    "from_vector",
    "http_file_system",
    "join",
    "kaldi_fbank",
    "keys_relative_to",
    "list_array_members",
    "list_files",
    "load_sentence_piece",
    "load_statistics",
    "load_vocabulary",
    "log_mel",
    "mix",
    "normalize",
    "one_hot",
    "pad",
    "paired_random_crop",
    "random_flip",
    "random_gain",
    "random_resized_crop",
    "random_rotate90",
    "random_speed",
    "read_array_info",
    "read_audio_info",
    "read_bytes",
    "read_image_info",
    "read_lines",
    "read_manifest",
    "read_shards",
    "read_text",
    "read_tokens",
    "resample",
    "reshape",
    "resize",
    "reverberate",
    "s3_file_system",
    "save_statistics",
    "save_vocabulary",
    "scale",
    "shift_targets",
    "sometimes",
    "spec_augment",
    "squeeze",
    "stack",
    "standardize",
    "stft",
    "tokenize",
    "transpose",
    "trim_to_multiple",
    "whisper_log_mel",
    "write_png",
    "write_shard_index",
    "write_wav",
]
