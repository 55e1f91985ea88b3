"""The one place where the bytes of a user's file become text."""

from sqlmagic_models.core.errors import Place, SqlmagicError


def decode(content: bytes, path: str, *, verbatim: bool = False, lossy: bool = False) -> str:
    """Decode UTF-8. Unless `verbatim`, drop the byte order mark and end every line with LF.

    With `lossy`, invalid bytes become U+FFFD. That is for text that is only shown or compared.
    """
    try:
        text = content.decode(errors="replace" if lossy else "strict")
        fault = -1 if lossy else content.find(0)  # A warehouse may take a NUL for the end of SQL.
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        raise SqlmagicError(
            f"This file is not UTF-8 text: it holds the byte 0x{content[fault]:02X}.",
            Place(path, content.count(b"\n", 0, fault) + 1),
            hint='Save it again with the encoding UTF-8 (in Excel, as "CSV UTF-8").'
            if path.lower().endswith(".csv")
            else "Save it again with the encoding UTF-8.",
        )
    if verbatim:
        return text
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
