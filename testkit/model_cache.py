"""A model cache of a test's own, which shares the large files of the usual one."""

from models.cache import cache_folder
from models.siglip.files import BUILT_FILES, NAME, built_path


def link_cache(folder, monkeypatch, with_second_network):
    """Fill `folder` with links to the cached files, and use it as the cache."""
    (folder / NAME).mkdir(parents=True)
    for entry in cache_folder().iterdir():
        if not entry.name.startswith(NAME):
            (folder / entry.name).symlink_to(entry)
    if with_second_network:
        for name in BUILT_FILES:
            for file in built_path(name), built_path(f"{name}.crc32"):
                (folder / NAME / file.name).symlink_to(file)
    monkeypatch.setenv("GREENGROCER_CACHE", str(folder))
