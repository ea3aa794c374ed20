"""usage: tidy.py BUILD_FOLDER CACHE_FOLDER JOBS

Runs clang-tidy on every file of the build, quickly. A file that passed is not looked at again until it, a header that
it includes, its flags or the linter changes. The others go in batches, joined into one file, since most of
clang-tidy's time goes to the library headers that they share. A file that is blamed in a batch is judged again alone.
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

ROOT = Path.cwd()
CONFIG = ROOT / ".clang-tidy"
BATCH_SIZE = 16
# What a line that starts in the first column declares: a type, or the name before the first ( = or {.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|enum class|enum|using) (\w+)|\w[^(={\n]*?[ &*](\w+)(?:\(| =|\{|\[|;))", re.M
)


@dataclass
class Source:
    path: Path
    flags: list[str]
    stamp: Path
    names: set[str]


@lru_cache(maxsize=None)
def digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def flags_of(entry: dict[str, str]) -> list[str]:
    words = shlex.split(entry["command"])
    flags = [word for word in words[1 : words.index("-o")] if word != "-Werror"]
    return [*flags, "-w"]


def describe(entry: dict[str, str], linter: str, cache: Path) -> Source:
    path, flags = Path(entry["file"]), flags_of(entry)
    rule = subprocess.run(["clang++", *flags, "-M", str(path)], stdout=subprocess.PIPE, text=True, check=True).stdout
    inputs = shlex.split(rule.replace("\\\n", " "))[1:]
    key = "\n".join([linter, *flags, *map(digest_of, inputs)]).replace(str(ROOT), "")
    names = {kind or other for kind, other in DECLARATION.findall(path.read_text(encoding="utf-8"))}
    return Source(path, flags, cache / hashlib.sha256(key.encode()).hexdigest(), names - {"namespace"})


def batches_of(sources: list[Source]) -> list[list[Source]]:
    """Groups files with the same flags whose private names do not clash."""
    batches: list[list[Source]] = []
    for source in sources:
        for batch in batches:
            clashes = any(source.names & other.names for other in batch)
            if len(batch) < BATCH_SIZE and batch[0].flags == source.flags and not clashes:
                batch.append(source)
                break
        else:
            batches.append([source])
    return batches


def tidy(path: Path, flags: list[str]) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", str(path), "--", *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def tidy_together(batch: list[Source]) -> tuple[subprocess.CompletedProcess[str], list[list[Source]]]:
    """Also gives the parts to try again, where a file may be blamed only for its company: for a clash of names, say."""
    texts = [source.path.read_text(encoding="utf-8") for source in batch]
    owners = [source for source, text in zip(batch, texts) for _ in range(text.count("\n") + 1)]
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder, "batch.cpp")
        joined.write_text("\n".join(texts), encoding="utf-8")
        done = tidy(joined, batch[0].flags)
    if blamed := [owners[int(line) - 1] for line in re.findall(r"/batch\.cpp:(\d+):\d+: error: ", done.stdout)]:
        others = [source for source in batch if source not in blamed]
        return done, [[source] for source in batch if source in blamed] + [others]
    if "[clang-diagnostic-error]" in done.stdout or done.returncode < 0:
        return done, [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return done, []


def passes(batch: list[Source]) -> bool:
    done, parts = tidy_together(batch) if len(batch) > 1 else (tidy(batch[0].path, batch[0].flags), [])
    if parts:
        return all([passes(part) for part in parts if part])
    if done.returncode != 0:
        print(re.sub(r"^\d+ warnings? generated\.\n", "", done.stdout, flags=re.M), end="", flush=True)
        return False
    for source in batch:
        source.stamp.touch()
    return True


def main(build: Path, cache: Path, jobs: int) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.run(["clang-tidy", "--version"], stdout=subprocess.PIPE, text=True, check=True).stdout
    linter = version + digest_of(str(CONFIG))
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    entries = [entry for entry in entries if not Path(entry["file"]).is_relative_to(build)]
    with ThreadPoolExecutor(jobs) as pool:
        sources = list(pool.map(lambda entry: describe(entry, linter, cache), entries))
        stale = [source for source in sources if not source.stamp.exists()]
        batches = batches_of(stale)
        print(f"clang-tidy: {len(stale)} of {len(sources)} files to look at, in {len(batches)} batches", flush=True)
        return 0 if all(list(pool.map(passes, batches))) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
