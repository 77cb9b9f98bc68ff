"""Files from the Hugging Face hub, with failures that say what to do."""

from pathlib import Path
from typing import Any

from rewardkit.core.errors import InputError


class NotOnHub(InputError):
    """The repository answered, and has no such file."""


def hub_file(repo: str, file: str, *, dataset: bool = False, revision: str | None = None) -> Path:
    """Download `file`, or find it in the hub's cache. HF_ENDPOINT, HF_TOKEN and HF_HOME apply."""
    from huggingface_hub import errors, hf_hub_download, hf_hub_url

    place: dict[str, Any] = {"repo_type": "dataset" if dataset else None, "revision": revision}
    try:
        offline = not _answers(hf_hub_url(repo, file, **place))
        return Path(hf_hub_download(repo, file, **place, local_files_only=offline))
    except errors.RemoteEntryNotFoundError:
        raise NotOnHub(f"{repo} on the Hugging Face hub has no file {file}") from None
    except errors.HFValidationError:
        raise InputError(f"{repo!r} is neither a folder nor a valid name on the Hugging Face hub") from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise InputError(
            f"the Hugging Face hub does not serve {repo}: check the name, and HF_TOKEN if it is gated"
        ) from None
    except Exception:  # the hub's client lets its HTTP library's own errors through
        raise InputError(
            f"could not get {file} of {repo}: the Hugging Face hub is out of reach, or refused"
        ) from None


def _answers(url: str) -> bool:
    """One try. Left to itself, the hub's client retries a dead connection aloud for half a minute."""
    from huggingface_hub import errors, get_hf_file_metadata

    try:
        get_hf_file_metadata(url, timeout=20)
    except Exception as error:
        return isinstance(error, errors.HfHubHTTPError)
    return True
