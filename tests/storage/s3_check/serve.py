"""Runs a program while MinIO serves a corpus on loopback.

Usage: serve.py MINIO PROGRAM

The program gets temporary credentials and the endpoint in the usual variables,
the corpus's local copy in $S3_CHECK_FOLDER, and a presigned URL of one of its
files in $S3_CHECK_URL.
"""

import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

import boto3  # type: ignore
from botocore.config import Config  # type: ignore

# Not the default, so that the program has to find it.
REGION = "eu-west-1"
USER = "checker"
ODD_NAMES = [
    "a b", "a+b", "a=b&c", "100%", "%20", "<&>\"'", "a?b#c", "é日😀", "a\tb",
    "*[x]{y}", "~$@,;:!()", "year=2024/part 1+2/a", "..a",
]  # fmt: skip


def write_corpus(folder: Path) -> None:
    files = {f"many/{i:04}.txt": f"line {i}".encode() for i in range(2100)}
    files |= {f"odd/{name}.txt": name.encode() for name in ODD_NAMES}
    files |= {"empty": b"", "large": random.Random(1).randbytes(20 << 20)}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    with tarfile.open(folder / "odd.tar", "w") as archive:
        archive.add(folder / "odd", "odd")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_listening(server: "subprocess.Popen[bytes]", port: int) -> None:
    for _ in range(600):
        if server.poll() is not None:
            break
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit("MinIO did not start.")


def upload(s3: Any, folder: Path) -> None:
    for bucket in ("corpus", "open"):
        s3.create_bucket(Bucket=bucket)
    for path in sorted(folder.rglob("*")):
        key = str(path.relative_to(folder))
        if path.is_dir():
            s3.put_object(Bucket="corpus", Key=key + "/")
        elif key == "large":  # In parts, which gives another kind of ETag.
            s3.upload_file(str(path), "corpus", key)
        else:
            s3.put_object(Bucket="corpus", Key=key, Body=path.read_bytes())
    s3.put_object(Bucket="open", Key="a", Body=b"for all", ContentEncoding="gzip")
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": "arn:aws:s3:::open/*",
    }
    policy = {"Version": "2012-10-17", "Statement": [rule]}
    s3.put_bucket_policy(Bucket="open", Policy=json.dumps(policy))


def check(program: str, endpoint: str, password: str, corpus: Path) -> int:
    s3, sts = (
        boto3.client(
            service,
            endpoint_url=endpoint,
            region_name=REGION,
            aws_access_key_id=USER,
            aws_secret_access_key=password,
            config=Config(signature_version=signature, retries={"max_attempts": 8}),
        )
        for service, signature in (("s3", "s3v4"), ("sts", "v4"))
    )
    upload(s3, corpus)
    role = sts.assume_role(RoleArn="arn:aws:iam::0:role/any", RoleSessionName="check")
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": role["Credentials"]["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": role["Credentials"]["SecretAccessKey"],
        "AWS_SESSION_TOKEN": role["Credentials"]["SessionToken"],
        "S3_CHECK_FOLDER": str(corpus),
        "S3_CHECK_URL": s3.generate_presigned_url(
            "get_object", {"Bucket": "corpus", "Key": "odd/a=b&c.txt"}
        ),
        "SHAPELINE_CACHE": "",
    }
    return subprocess.run([program], env=os.environ | variables, check=False).returncode


def main(minio: str, program: str) -> int:
    with tempfile.TemporaryDirectory() as work:
        # No setting, credential or proxy of this machine's takes part.
        for name in list(os.environ):
            if name.startswith(("AWS_", "MINIO_")) or name.lower().endswith("_proxy"):
                del os.environ[name]
        os.environ.update(HOME=work, AWS_EC2_METADATA_DISABLED="true")
        corpus = Path(work, "corpus")
        write_corpus(corpus)
        port, password = free_port(), secrets.token_hex()
        settings = {
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_SITE_REGION": REGION,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        command = [minio, "server", "--quiet", f"--address=127.0.0.1:{port}"]
        with subprocess.Popen(
            [*command, f"{work}/data"], env=os.environ | settings
        ) as server:
            try:
                wait_until_listening(server, port)
                return check(program, f"http://127.0.0.1:{port}", password, corpus)
            finally:
                server.kill()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
