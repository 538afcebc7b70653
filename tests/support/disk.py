"""What an operator with a copy of the data would find."""


def holds(server, text):
    """Whether `text` is in any row, or in any file of the data folder as it lies on disk."""
    files = (file for file in server.settings.data.rglob("*") if file.is_file())
    return text in repr(server.rows()) or any(text.encode() in file.read_bytes() for file in files)
