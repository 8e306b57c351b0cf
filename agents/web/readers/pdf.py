"""The reader for PDFs."""

import logging
from io import BytesIO

from agents.web.cpu_limit import processor_time
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.page import Page
from agents.web.reading import Reader
from workspace.text import one_line, storable

MAX_PAGES = 200
SECONDS = 20
_LEAST_A_PAGE = 5  # Letters and digits. A scan has none, but for a scanner's stamp or a page number.


def _pdf_page(document: Document) -> Page:
    from pypdf import PdfReader

    # It logs each flaw that it forgives, with text from the file.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        with processor_time(SECONDS):
            file = PdfReader(BytesIO(document.body))
            if file.is_encrypted and not file.decrypt(""):
                raise FetchError(Failure.UNREADABLE, "the PDF needs a password")
            if len(file.pages) > MAX_PAGES:
                raise FetchError(Failure.TOO_LARGE, f"the PDF has over {MAX_PAGES} pages")
            pages = [page.extract_text() for page in file.pages]
            title = str((file.metadata and file.metadata.title) or "")
    except FetchError:
        raise
    except Exception as error:  # A damaged file can raise anything from inside the parser.
        raise FetchError(Failure.UNREADABLE, "the PDF is damaged") from error
    has_text = [sum(map(str.isalnum, page)) >= _LEAST_A_PAGE for page in pages]
    if not any(has_text):
        raise FetchError(Failure.UNREADABLE, "the PDF holds no text: it is probably a scan")
    texts = (
        page if has else f"[Page {at} has no text.]"
        for at, (page, has) in enumerate(zip(pages, has_text, strict=True), 1)
    )
    lines = (one_line(line) for page in texts for line in page.splitlines())
    return Page(document.url, storable("\n".join(filter(None, lines))), title=storable(one_line(title)[:300]))


PDF = Reader(name="pdf", takes=lambda document: document.body.lstrip()[:5] == b"%PDF-", read=_pdf_page)
