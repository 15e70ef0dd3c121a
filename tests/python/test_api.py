"""Every public stage, op and option of the C++ headers has a Python form."""

import builtins
import dataclasses
import inspect
import re
import typing
from pathlib import Path

import pytest
import shapeline as sl
from shapeline import _core

ROOT = Path(__file__).parents[2]
HEADERS = re.sub(
    "//.*",
    "",
    "".join(
        path.read_text()
        for folder in ("pipeline", "ops", "io", "storage")
        for path in sorted((ROOT / folder).glob("*.h"))
    ),
)
HEADERS = re.sub(r"(?s)namespace detail \{.*?\}  \n", "", HEADERS)

# Python has its own way to do these.
ELSEWHERE = {
    "Dataset.FilterValues": sl.Dataset.filter,
    "Stream.FilterValues": sl.Stream.filter,
    "EncodeText": sl.Vocabulary.encode,
    "WithRankFromEnvironment": None,  # ranks="auto"
    "WriteNpy": None,  # numpy.save
    "LocalFileSystem": None,  # fsspec's
    "OpenFile": None,  # read_bytes
    "ToDlpack": None,  # Arrays have __dlpack__.
    "LengthsToDlpack": None,
}


def snake_case(name):
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def members_of(struct):
    body = re.search(rf"(?ms)^struct {struct} \{{(.*?)^\}};", HEADERS)[1]
    declarations = [
        part
        for part in re.split(r"\n.*\(.*\) const", body)[0].split(";")
        if part.strip()
    ]
    return [re.search(r"(\w+)\s*$", part.split(" =")[0])[1] for part in declarations]


def declarations():
    """The name of each function and stage, with its parameters."""
    results = r"(?:OpPtr|Dataset|DatasetSplit|Stream|KeyFunction|std::shared_ptr<FileSystem>|absl::Status(?:Or<.*>)?)"
    yield from re.findall(rf"(?m)^{results} ([A-Z]\w+)\(([^;]*?)\)(?: \{{|;)", HEADERS)
    for owner in ("Dataset", "Stream", "Loader"):
        public = re.search(rf"(?ms)^class {owner} [^;]*?\{{(.*?)^ private:", HEADERS)[1]
        for name, parameters in re.findall(
            rf"(?m)^  {results} ([A-Z]\w+)\(([^;]*?)\)(?: const)?(?: \{{|;)", public
        ):
            yield f"{owner}.{name}", parameters


DECLARED = [
    (
        name,
        re.findall(
            r"const (\w*Options|EqualAxes|StreamWindow|ReadLimits)&", parameters
        ),
    )
    for name, parameters in declarations()
    if name not in ("MarkFatal", "StatusFromException")
]


def python_form(name):
    if name in ELSEWHERE:
        return ELSEWHERE[name]
    owner, _, function = name.rpartition(".")
    return getattr(getattr(sl, owner) if owner else sl, snake_case(function))


def keywords_of(function):
    """With their defaults. Those of **options have none of their own."""
    keywords = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            (options,) = typing.get_args(parameter.annotation)
            keywords.update(dict.fromkeys(options.__annotations__))
        else:
            keywords[name] = (
                None if parameter.default is parameter.empty else parameter.default
            )
    return keywords


def test_the_headers_are_read():
    names = {name for name, _ in DECLARED}
    assert {
        "LogMel",
        "ReadShards",
        "Mix",
        "Dataset.Pack",
        "Dataset.Open",
        "Stream.Shuffle",
        "Loader.Resume",
    } <= names
    assert len(names) > 95


@pytest.mark.parametrize(("name", "structs"), DECLARED)
def test_each_option_is_a_keyword_with_the_same_default(name, structs):
    function = python_form(name)
    if function is None:
        return
    assert function.__doc__
    keywords = keywords_of(function)
    for struct in structs:
        if struct == "ReadLimits":
            assert "limits" in keywords
            continue
        wanted = members_of(struct)
        for nested, inner in (
            ("loader", "LoaderOptions"),
            ("vocabulary", "VocabularyOptions"),
        ):
            if nested in wanted:
                wanted.remove(nested)
                assert set(members_of(inner)) <= keywords.keys()
        if name == "Dataset.MapBatch":
            # A batch's axes are its inputs'.
            wanted = [member for member in wanted if member not in ("extents", "bound")]
        assert set(wanted) <= keywords.keys()
        defaults = {member: keywords[member] for member in wanted}
        assert _core.describe(struct, defaults) == _core.describe(struct, {})


@pytest.mark.parametrize(
    "struct",
    [
        "ArrowColumn",
        "ManifestColumn",
        "FbankDefinition",
        "MelDefinition",
        "ReadLimits",
        "S3Credentials",
        "StorageOptions",
        "StorageCounts",
        "ShardIndexReport",
        "Statistics",
        "SpecialIds",
        "LoaderState",
        "Segment",
    ],
)
def test_each_nested_struct_has_all_members(struct):
    form = getattr(sl, struct)
    names = (
        [field.name for field in dataclasses.fields(form)]
        if dataclasses.is_dataclass(form)
        else form.__annotations__
    )
    assert sorted(names) == sorted(members_of(struct))


@pytest.mark.parametrize(
    ("enum", "body"), re.findall(r"(?s)enum class (\w+) : \w+ \{(.*?)\}", HEADERS)
)
def test_each_enum_has_its_values_in_order(enum, body):
    if enum not in ("Sizing", "Role"):  # These are for ops and functions in C++.
        assert _core.describe(enum, {}) == [
            snake_case(name).replace("bf_", "bf")
            for name in re.findall(r"\bk(\w+)", body)
        ]


def test_each_struct_lists_its_members_in_order():
    listed = re.findall(
        r"(?m)^SL_STRUCT\((\w+),([^)]*)\)",
        (ROOT / "python/native/members.h").read_text(),
    )
    for struct, members in listed:
        if struct not in ("TensorType", "Report"):  # They are no options.
            assert re.findall(r"\w+", members) == members_of(struct)


def test_importing_it_imports_no_framework(run):
    assert (
        run(
            "print({'torch', 'jax', 'tensorflow', 'keras', 'transformers', 'pyarrow', 'fsspec'} & set(sys.modules))"
        )
        == "set()\n"
    )


def test_it_exports_its_public_names_but_hides_no_built_in():
    public = {
        name
        for name, value in vars(sl).items()
        if not name.startswith("_") and not inspect.ismodule(value)
    }
    assert set(sl.__all__) == public - set(dir(builtins))


def test_it_holds_the_command(run):
    assert sl.__version__ in run(
        "from shapeline.__main__ import main\nsys.argv[1:] = ['--version']\nmain()"
    )
