"""Running a page in a Chromium of its own, which has no network and ends with the page."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
from playwright.async_api import Browser, Page, Playwright, Route, async_playwright
from playwright.async_api import Error as PlaywrightError

from agents.web.bodies import MAX_BYTES
from agents.web.browser.installation import HOW_TO_ADD, own_chromium
from agents.web.browser.relay import Asked, Relay
from agents.web.errors import Failure, FetchError
from agents.web.exchange import HEADERS

MAX_MEMORY = 1024 * 1024 * 1024
"""What Chromium's processes may grow by, together."""
QUIET_SECONDS = 0.5
PATIENCE_SECONDS = 4
"""How long a page that has no content yet may do nothing, or one that has content may go on changing.

It is three times as long while a request is unanswered.
"""

# Whatever isn't relayed, such as a WebSocket or a preconnection, goes to a proxy whose name never resolves.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_ENVIRONMENT = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT", "XDG_RUNTIME_DIR")
_HTML = (
    f"document.readyState == 'loading' ? '' : document.documentElement.outerHTML.slice(0, {MAX_BYTES + 1})"
)


def render(relay: Relay, deadline: float, has_content: Callable[[str], bool]) -> str:
    """Returns the page's HTML once its scripts have come to rest."""
    # The loop's own threads would be waited for, and a site may hold a request open.
    senders = ThreadPoolExecutor(8, thread_name_prefix="relay")
    try:
        return asyncio.run(_render(_Tab(relay, senders), deadline, has_content))
    finally:
        senders.shutdown(wait=False, cancel_futures=True)


async def _render(tab: "_Tab", deadline: float, has_content: Callable[[str], bool]) -> str:
    async with async_playwright() as playwright:
        browser = await _launch(playwright)
        process = await _process_of(browser)
        jobs = [asyncio.create_task(job) for job in (tab.read(browser, has_content), _guard_memory(process))]
        try:
            left = deadline - time.monotonic()
            done, _ = await asyncio.wait(jobs, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                raise FetchError(Failure.TIMEOUT, "the page's scripts took too long")
            return done.pop().result()
        except PlaywrightError as error:
            raise FetchError(Failure.UNREADABLE, "the browser failed on this page") from error
        finally:
            # A page that never yields would hold up an orderly close.
            for one in _family(process):
                with suppress(psutil.Error):
                    one.kill()
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)


async def _launch(playwright: Playwright) -> Browser:
    try:
        return await playwright.chromium.launch(
            executable_path=own_chromium(),
            args=[*_NO_NETWORK, "--disable-gpu"],
            env={name: os.environ[name] for name in _ENVIRONMENT if name in os.environ},
            chromium_sandbox=sys.platform == "win32" or os.geteuid() != 0,  # Chromium has none for root.
        )
    except PlaywrightError as error:
        if "sandbox" in error.message.lower().partition("call log")[0].replace("--no-sandbox", ""):
            detail = "Chromium's sandbox can't start here. The owner can install the system's own Chromium"
        else:
            detail = f"no browser could be started. {HOW_TO_ADD}"
        raise FetchError(Failure.NEEDS_JAVASCRIPT, detail) from error


async def _process_of(browser: Browser) -> psutil.Process:
    listed = await (await browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
    return psutil.Process(next(one["id"] for one in listed["processInfo"] if one["type"] == "browser"))


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [*process.children(recursive=True), process]
    except psutil.Error:
        return []


def _memory(process: psutil.Process) -> int:
    total = 0
    for one in _family(process):
        with suppress(psutil.Error):
            total += one.memory_info().rss
    return total


async def _guard_memory(process: psutil.Process) -> str:
    most = _memory(process) + MAX_MEMORY
    while _memory(process) <= most:
        await asyncio.sleep(0.1)
    raise FetchError(Failure.TOO_LARGE, "the page's scripts take too much memory")


class _Tab:
    page: Page

    def __init__(self, relay: Relay, senders: ThreadPoolExecutor) -> None:
        self._relay, self._senders = relay, senders
        self._pending = 0
        self._active_at = time.monotonic()

    async def read(self, browser: Browser, has_content: Callable[[str], bool]) -> str:
        context = await browser.new_context(
            user_agent=HEADERS["User-Agent"], accept_downloads=False, service_workers="block"
        )
        await context.route("**/*", self._carry)
        self.page = await context.new_page()
        with suppress(PlaywrightError):  # The relay knows why.
            await self.page.goto(self._relay.url, wait_until="commit")
        last, ready_at = "", None
        while not self._relay.failure:
            await asyncio.sleep(QUIET_SECONDS)
            html, now = await self._html(), time.monotonic()
            quiet = 0 if self._pending else now - self._active_at
            is_ready = await asyncio.to_thread(has_content, html) if html else False
            if is_ready:
                ready_at = ready_at or now
                if (html == last and quiet >= QUIET_SECONDS) or now - ready_at >= PATIENCE_SECONDS * (
                    3 if self._pending else 1
                ):
                    return html
            elif html and quiet >= PATIENCE_SECONDS:
                return html
            last = html
        raise self._relay.failure

    async def _html(self) -> str:
        """Returns the page as it stands, or "" while it is loading. Its scripts can't touch this reading."""
        session = await self.page.context.new_cdp_session(self.page)
        with suppress(PlaywrightError):  # It has just gone to another address.
            frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
            world = (await session.send("Page.createIsolatedWorld", {"frameId": frame}))["executionContextId"]
            found = await session.send("Runtime.evaluate", {"expression": _HTML, "contextId": world})
            return str(found["result"].get("value", ""))
        return ""

    async def _carry(self, route: Route) -> None:
        request = route.request
        self._pending += 1
        try:
            is_frame = request.is_navigation_request() and request.frame != self.page.main_frame
            kind = "frame" if is_frame else request.resource_type
            asked = Asked(
                kind, request.method, request.url, await request.all_headers(), request.post_data_buffer
            )
            if reply := await asyncio.wrap_future(self._senders.submit(self._relay.reply_to, asked)):
                self._active_at = time.monotonic()
                await route.fulfill(status=reply.status, headers=reply.headers, body=reply.body)
            else:
                await route.abort()
        except PlaywrightError:
            pass  # It is a pop-up's, or the page has gone.
        finally:
            self._pending -= 1
