"""The digest of an epoch that tests/stored/digest.h defines."""

import numpy as np


def _hash(items):
    state = 0xCBF29CE484222325
    for byte in "".join(f"{item}\n" for item in items).encode():
        state = (state ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return f"{state:016x}"


def _sums(values):
    sums = [np.abs(values).sum()]
    for k in (1, 2, 3):
        n = np.arange(1, len(values) + 1) * (1000 * k + 3) % 65521
        sums.append((values * (n**3 % 65521 / 32760 - 1)).sum())
    return " ".join(f"{total:.8g}" for total in sums)


def _field_line(field, batches, root):
    shapes, lengths, arrays = [], [], []
    for batch in batches:
        array = np.asarray(
            batch[field.name], object if field.dtype == "string" else None
        )
        shapes += [array.ndim, *array.shape]
        lengths += batch.lengths(field.name).tolist()
        for axis in range(1, array.ndim):
            lengths += batch.lengths(field.name, axis).tolist()
        arrays.append(array.ravel())
    values = np.concatenate(arrays)
    if field.dtype == "string":
        last = "values=" + _hash(text.replace(root, "$ROOT") for text in values)
    elif values.dtype.kind in "iu":
        last = "values=" + _hash(values.tolist())
    else:
        last = "sums=" + _sums(values.astype(np.float64))
    return f"field {field.name} {field.dtype} shapes={_hash(shapes)} lengths={_hash(lengths)} {last}"


def digest_epoch(loader, root):
    batches, keys, weights, resets = [], [], [], []
    for batch in loader:
        batches.append(batch)
        keys += batch.record_keys
        weights += [*(f"{weight:.9g}" for weight in batch.weights), batch.step_rows()]
        resets += [*batch.resets.tolist(), batch.first_lane]
    return [
        f"epoch batches={len(batches)} keys={_hash(keys)} weights={_hash(weights)} resets={_hash(resets)}",
        *(
            _field_line(field, batches, root)
            for field in loader.spec.values()
            if batches
        ),
    ]


def lines_match(stored, found):
    """Whether they are equal, but for sums that differ by up to 1e-5 of the first."""
    start, _, sums = stored.partition(" sums=")
    found_start, _, found_sums = found.partition(" sums=")
    if start != found_start or not sums:
        return stored == found
    sums, found_sums = (np.array(text.split(), float) for text in (sums, found_sums))
    return bool((np.abs(sums - found_sums) <= 1e-5 * sums[0]).all())
