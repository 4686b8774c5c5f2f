"""What is said about an agent's persona."""

from runtime.agents.prompt import COMPACT_PERSONA_CHARS


def shortened(file: str, chars: int, profile: str) -> str:
    """For `/context`, the log and `config check` alike."""
    return (
        f"The persona file {file} has {chars:,} characters, and its middle is cut to leave "
        f"{COMPACT_PERSONA_CHARS:,}. To keep it whole, set compact_context = false in "
        f"[runtime_profiles.{profile}]."
    )
