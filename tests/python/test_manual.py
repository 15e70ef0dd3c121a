"""Runs the manual's samples. Those that need a framework run in hosts/test_guides.py."""

import http.server
import itertools
import os
import re
import shlex
import subprocess
import sys
import threading

import pytest
import shapeline as sl
from manual import FRAMEWORK, PAGES, ROOT, RUNNABLE, program, samples, write_files


def each(pages, language=None):
    chosen = [page for page in pages if not language or samples(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_files(folder)
    return folder


@pytest.fixture(scope="module")
def endpoint(folder):
    """An S3 server, whose bucket "corpus" is the folder."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            file = folder / self.path.removeprefix("/corpus/")
            if not file.is_file():
                return self.send_error(404)
            whole = body = file.read_bytes()
            asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
            self.send_response(206 if asked else 200)
            if asked:
                first = int(asked[1])
                body = whole[first : int(asked[2]) + 1]
                span = f"{first}-{first + len(body) - 1}"
                self.send_header("Content-Range", f"bytes {span}/{len(whole)}")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", '"1"')
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def output_of(folder, endpoint):
    """Runs a command in the folder, with that server and none of the user's AWS settings."""

    def output_of(*command):
        variables = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        variables |= {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        done = subprocess.run(
            command,
            cwd=folder,
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return output_of


@each(RUNNABLE, "sh")
def test_commands(page, output_of):
    for _, script, _ in samples(page, "sh"):
        for line in re.findall(r"^shapeline .*", script, re.MULTILINE):
            command = shlex.split(line, comments=True)
            short = ["--steps", "2", "--device", "cpu"] if command[1] == "train" else []
            assert output_of(sys.executable, "-m", *command, *short)


@each(RUNNABLE, "python")
def test_python_samples(page, output_of):
    chosen = samples(page, "python")
    chosen = list(itertools.takewhile(lambda s: not FRAMEWORK.search(s[1]), chosen))
    output = output_of(sys.executable, "-c", program(chosen))
    assert output
    for _, _, printed in chosen:
        assert printed in output


@each(RUNNABLE, "cpp")
def test_cpp_samples(page, output_of):
    if "SHAPELINE_RUN_SAMPLES" not in os.environ:
        pytest.skip("needs the C++ build")
    output = output_of(os.environ["SHAPELINE_RUN_SAMPLES"], page.stem)
    assert output
    for _, _, printed in samples(page, "cpp"):
        assert printed in output


@each(PAGES, "python")
def test_every_python_sample_parses_and_uses_names_that_exist(page):
    source = program(samples(page, "python"))
    compile(source, page, "exec")
    assert set(re.findall(r"\bsl\.(\w+)", source)) <= set(dir(sl))


def prose(page):
    return re.sub(r"```.*?```|<!--.*?-->", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each one's file and heading."""
    return [
        ((page.parent / path).resolve() if path else page.resolve(), heading)
        for path, heading in re.findall(
            r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)
        )
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@each(PAGES)
def test_links_lead_somewhere(page):
    assert [
        f"{file.name}#{heading}"
        for file, heading in links(page)
        if not file.exists() or (heading and heading not in anchors(file))
    ] == []


def test_the_readme_lists_every_page():
    listed = {file for file, _ in links(ROOT / "README.md")}
    assert [page.name for page in PAGES[1:] if page.resolve() not in listed] == []
