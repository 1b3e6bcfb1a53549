"""Reading a cited paper's pages from a PDF or a text file."""

import io
import logging
from pathlib import Path

from ares_core.refusal import Refusal

MAX_FULLTEXT_BYTES = 100 * 2**20
MAX_PAGES = 2000
MAX_CHARACTERS = 5_000_000


def read_paper(path: Path) -> tuple[bytes, list[str]]:
    if not path.is_file():
        raise Refusal("file_error", f"{path} is not a file.", "Check the path.")
    if path.stat().st_size > MAX_FULLTEXT_BYTES:
        raise _too_large(path, f"{MAX_FULLTEXT_BYTES // 2**20} MiB")
    content = path.read_bytes()
    pages = _pdf_pages(path, content) if b"%PDF-" in content[:1024] else _text_pages(path, content)
    if sum(map(len, pages)) > MAX_CHARACTERS:
        raise _too_large(path, f"{MAX_CHARACTERS} characters")
    return content, pages


def _text_pages(path: Path, content: bytes) -> list[str]:
    try:
        return content.decode("utf-8-sig").removesuffix("\f").split("\f")
    except UnicodeDecodeError:
        raise Refusal(
            "bad_document", f"{path} is neither a PDF nor UTF-8 text.", "Save it as one of them."
        ) from None


def _pdf_pages(path: Path, content: bytes) -> list[str]:
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of every flaw that it mends.
    try:
        pages = PdfReader(io.BytesIO(content)).pages
        if len(pages) > MAX_PAGES:
            raise _too_large(path, f"{MAX_PAGES} pages")
        return [page.extract_text().encode(errors="replace").decode() for page in pages]
    except (PyPdfError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as fault:
        raise Refusal(
            "bad_document",
            f"{path} cannot be read as a PDF: {fault}.",
            "Attach a whole copy without a password, or its text.",
        ) from None


def _too_large(path: Path, limit: str) -> Refusal:
    return Refusal(
        "document_too_large", f"{path} has more than {limit}.", "Attach the part that you cite."
    )
